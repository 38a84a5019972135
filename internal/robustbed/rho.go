package robustbed

import "math"

// MinAlpha is the smallest α for which this package's numerics are tested.
const MinAlpha = 0.001

// Rho is the KL radius that α guards against, ρ = (1 − α)² ∂I/∂α, for a design
// whose information is given as a function of α. It falls to zero at α = 1.
func Rho(alpha float64, information func(alpha float64) float64) float64 {
	step := min(1e-3*alpha, 1-alpha)
	if step <= 0 {
		return 0
	}
	slope := (information(alpha+step) - information(alpha-step)) / (2 * step)
	return (1 - alpha) * (1 - alpha) * max(slope, 0)
}

// AlphaForRho inverts rhoAt, which falls to zero at α = 1. ok is false when rho
// is beyond the largest, rhoAt(MinAlpha).
func AlphaForRho(rho float64, rhoAt func(alpha float64) float64) (alpha float64, ok bool) {
	// log ρ is nearly straight in logit α, so false position (Illinois) needs few steps.
	excess := func(logit float64) float64 {
		alpha, _ := Logistic(logit)
		return math.Log(max(rhoAt(alpha), 1e-300) / rho)
	}
	if rho == 0 {
		return 1, true
	}
	const tolerance = 1e-9
	far, near := math.Log(MinAlpha/(1-MinAlpha)), 12.0
	atFar, atNear := excess(far), excess(near)
	if atFar <= tolerance {
		return MinAlpha, atFar >= -tolerance
	}
	if atNear >= 0 {
		return 1, true
	}
	for range 100 {
		next := near - atNear*(near-far)/(atNear-atFar)
		atNext := excess(next)
		if atNext*atNear < 0 {
			far, atFar = near, atNear
		} else {
			atFar /= 2
		}
		near, atNear = next, atNext
		if math.Abs(atNear) < tolerance || math.Abs(near-far) < tolerance {
			break
		}
	}
	alpha, _ = Logistic(near)
	return alpha, true
}
