package robustbed

import (
	"math"
	"slices"
)

// Information is the Sibson α-information that n more units are expected to give:
//
//	I(n) = α/(α−1) · log Σ_k C(n,k) · [B(a+αk, b+α(n−k)) / B(a,b)]^(1/α)
//
// At α = 1 it is Shannon's expected information gain. n need not be whole. The
// cost does not grow with n, and the error stays below 1e-6 + 1e-4·I.
func (b Beta) Information(n, alpha float64) float64 {
	if whole := math.Floor(n); n < fewUnits && whole != n {
		below, above := b.Information(whole, alpha), b.Information(whole+1, alpha)
		return below + (n-whole)*(above-below)
	}
	if n == 0 {
		return 0
	}
	return throughOne(alpha, func(alpha float64) float64 {
		return alpha / (alpha - 1) * newTempering(b, n, alpha).logSibsonSum()
	})
}

// RealizedInformation is what conversions among units have taught: the Rényi
// divergence of order α from the nominal posterior to this prior, KL at α = 1.
func (b Beta) RealizedInformation(conversions, units, alpha float64) float64 {
	if units == 0 {
		return 0
	}
	rest := units - conversions
	nominal := newTempering(b, units, 1).logMarginal(conversions, rest)
	return throughOne(alpha, func(alpha float64) float64 {
		return alpha * (newTempering(b, units, alpha).logMarginal(conversions, rest) - nominal) / (alpha - 1)
	})
}

// throughOne evaluates an information that is smooth in α but whose formula is 0/0 at α = 1.
func throughOne(alpha float64, formula func(alpha float64) float64) float64 {
	const gap = 5e-4
	if math.Abs(alpha-1) >= gap {
		return max(formula(alpha), 0)
	}
	below, above := formula(1-gap), formula(1+gap)
	return max(below+(above-below)*(alpha-1+gap)/(2*gap), 0)
}

// tempering is a belief about to see n units, with its likelihood raised to α.
type tempering struct{ a, b, n, alpha, priorRemainder float64 }

func newTempering(belief Beta, n, alpha float64) tempering {
	return tempering{belief.A, belief.B, n, alpha, betaRemainder(belief.A, belief.B)}
}

// logMarginal is log(B(a+αk, b+α·rest)/B(a,b))/α, less the largest log likelihood of k and rest.
func (t tempering) logMarginal(k, rest float64) float64 {
	a, b := t.a+t.alpha*k, t.b+t.alpha*rest
	scale := 1 / (a + b)
	p, q, excess := a*scale, b*scale, (k*t.b-rest*t.a)*scale
	fromData := deviance(k, t.n*p, -excess) + deviance(rest, t.n*q, excess)
	fromPrior := deviance(t.a, (t.a+t.b)*p, t.alpha*excess) + deviance(t.b, (t.a+t.b)*q, -t.alpha*excess)
	return (betaRemainder(a, b)-t.priorRemainder-fromPrior)/t.alpha - fromData
}

// logTerm is the log of the sum's term for k conversions and rest others.
func (t tempering) logTerm(k, rest float64) float64 {
	if k == 0 || rest == 0 {
		return t.logMarginal(k, rest)
	}
	return t.logMarginal(k, rest) - betaRemainder(k, rest) + math.Log(1/k+1/rest)
}

// The terms are smooth in k except near 0 and n. So the sum hands over, by a
// normal step in log k, from adding single terms near each end to an integral.
const (
	handoverAt    = 13.0
	handoverWidth = 0.22
	// fewUnits is where the handover is complete, and below which every term is added.
	fewUnits = 56
	// negligible is how far below the largest a log term stops mattering.
	negligible = 25.0
)

// integralShare is how much of the term at a distance from an end belongs to the integral.
func integralShare(distance float64) float64 {
	if distance >= fewUnits {
		return 1
	}
	return normalCDF(math.Log(distance/handoverAt) / handoverWidth)
}

func (t tempering) logSibsonSum() float64 {
	var sum logSum
	if t.n < fewUnits {
		for k := 0.0; k <= t.n; k++ {
			sum.Add(t.logTerm(k, t.n-k), 1)
		}
		return sum.Log()
	}

	// The trapezoid rule in logit(k/n), marching out from the peak, converges
	// geometrically once its step is below the width of the peak and the handover.
	a, b := max(t.a, 1)-0.5, max(t.b, 1)-0.5
	p, q := a/(a+b), b/(a+b)
	precision := p * q / (1/t.n + t.alpha/(a+b))
	step := 0.85 / math.Sqrt(precision+1/(handoverWidth*handoverWidth))
	edge := math.Log(t.n/handoverAt - 1)
	start := min(max(math.Log(a/b), -edge), edge)
	onePeak := max(t.a, t.b) >= 1

	var reachedLow, reachedHigh bool
	for side, direction := range [2]float64{-1, 1} {
		for j := float64(side); ; j++ {
			p, q := Logistic(start + direction*j*step)
			k, rest := t.n*p, t.n*q
			if min(k, rest) < 3 {
				break
			}
			reachedLow, reachedHigh = reachedLow || k < fewUnits, reachedHigh || rest < fewUnits
			// dk = k·rest/n · du, which cancels a factor of logTerm.
			logDensity := t.logMarginal(k, rest) - betaRemainder(k, rest)
			sum.Add(logDensity, step*integralShare(k)*integralShare(rest))
			if onePeak && logDensity < sum.largest-negligible {
				break
			}
		}
	}
	for i := 0.0; i < fewUnits && (reachedLow || reachedHigh); i++ {
		share := 1 - integralShare(i)
		if reachedLow {
			sum.Add(t.logTerm(i, t.n-i), share)
		}
		if reachedHigh {
			sum.Add(t.logTerm(t.n-i, i), share*integralShare(t.n-i))
		}
	}
	return sum.Log()
}

// InformationCurve gives Information at steps+1 evenly spaced numbers of units,
// from least to most. It is as accurate, and interpolates between a few exact
// values: I is nearly proportional to log(1 + αn/(a+b)).
func (b Beta) InformationCurve(least, most float64, steps int, alpha float64) []float64 {
	scale := alpha / (b.A + b.B)
	// With two peaks and a small α, I has a knee where one takes over from the other.
	exactBelow := float64(fewUnits)
	if max(b.A, b.B) < 1 && alpha < 0.05 {
		exactBelow = math.Inf(1)
	}
	var slope func(float64) float64
	if most >= exactBelow {
		from, to := math.Log1p(scale*max(least, fewUnits)), math.Log1p(scale*most)
		// What bend there is falls as 1/min(a, b), and is within tolerance by 4,000.
		bend := min(max(1-math.Log(min(b.A, b.B))/math.Log(4000), 0), 1)
		slope = chebyshev(from, to, 1+int(math.Ceil(bend*(3+2*(to-from)))), func(x float64) float64 {
			return b.Information(math.Expm1(x)/scale, alpha) / x
		})
	}
	curve := make([]float64, steps+1)
	for s := range curve {
		if n := min(least+(most-least)*float64(s)/float64(steps), most); n < exactBelow {
			curve[s] = b.Information(n, alpha)
		} else {
			x := math.Log1p(scale * n)
			curve[s] = x * max(slope(x), 0)
		}
	}
	return curve
}

// chebyshev gives the polynomial through a function's values at Chebyshev's nodes. It is evaluated by Clenshaw's recurrence.
func chebyshev(from, to float64, nodes int, f func(float64) float64) func(float64) float64 {
	middle, radius, coefficients := (from+to)/2, max((to-from)/2, 1e-300), make([]float64, nodes)
	for i := range nodes {
		angle := math.Pi * (float64(i) + 0.5) / float64(nodes)
		value := 2 * f(middle+radius*math.Cos(angle)) / float64(nodes)
		for j := range coefficients {
			coefficients[j] += value * math.Cos(float64(j)*angle)
		}
	}
	return func(position float64) float64 {
		x := min(max((position-middle)/radius, -1), 1)
		var next, afterNext float64
		for _, coefficient := range slices.Backward(coefficients[1:]) {
			next, afterNext = 2*x*next-afterNext+coefficient, next
		}
		return x*next - afterNext + coefficients[0]/2
	}
}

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
	const rounding = 1e-9
	switch largest := rhoAt(MinAlpha); {
	case rho == 0:
		return 1, true
	case rho >= largest*(1-rounding):
		return MinAlpha, rho <= largest*(1+rounding)
	}
	return bisect(MinAlpha, 1, 34, func(alpha float64) bool { return rhoAt(alpha) > rho }), true
}

// EvenRho is Rho for an even split of some units among arms with these priors.
func EvenRho(priors []Beta, units, alpha float64) float64 {
	return Rho(alpha, func(alpha float64) (total float64) {
		var information float64
		for k, prior := range priors {
			if k == 0 || prior != priors[k-1] {
				information = prior.Information(units/float64(len(priors)), alpha)
			}
			total += information
		}
		return total
	})
}
