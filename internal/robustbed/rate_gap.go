package robustbed

import "math"

// RateGapInterval is the 95% score interval for the first of two independent rates less the second.
//
// A rate that came out low by chance also has a low variance, so the estimate ± 1.96 sd is narrowest when it is
// furthest off. This interval tries each gap with the variance that the rates would have at that gap, which gives
// a quadratic. The less certain rate takes the larger share of the move.
func RateGapInterval(rates, variances [2]float64) [2]float64 {
	// inverse is one over the units that each rate is worth.
	var inverse [2]float64
	for k, rate := range rates {
		inverse[k] = variances[k] / max(rate*(1-rate), 1e-100)
	}
	// A gap that is e from the estimate has the variance constant + slope·e − bend·e².
	var constant, slope, bend float64
	for k, sign := range [...]float64{1, -1} {
		share := inverse[k] / (inverse[0] + inverse[1])
		constant, slope, bend = constant+variances[k], slope+sign*inverse[k]*share*(1-2*rates[k]), bend+inverse[k]*share*share
	}
	bend += 1 / (Z95 * Z95)
	centre, radius := rates[0]-rates[1]+slope/(2*bend), math.Sqrt(slope*slope+4*bend*constant)/(2*bend)
	return [2]float64{max(centre-radius, -1), min(centre+radius, 1)}
}
