package robustbed

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// LogEvidence is the log Bayes factor for "the difference is positive" against
// "it is zero", from an estimate and its variance. The effects that it expects
// are half-normal, with scales of 3%, 10% and 30% of level. With no effect it
// ever reaches log c with probability at most 1/c, however often it is read.
func LogEvidence(difference, variance, level float64) float64 {
	scales := [...]float64{0.03, 0.1, 0.3}
	var mean logSum
	for _, scale := range scales {
		spread := scale * level * scale * level
		z := difference / math.Sqrt(variance) * math.Sqrt(spread/(variance+spread))
		mean.Add(z*z/2+LogNormalCDF(z), 2*math.Sqrt(variance/(variance+spread))/float64(len(scales)))
	}
	return mean.Log()
}

// Intake is how many units each arm got under one split, and the shares that it promised.
type Intake struct{ Units, Shares []float64 }

// Imbalance is the evidence that arms did not get their shares.
type Imbalance struct {
	// LogEvidence ever reaches log c with probability at most 1/c when they do.
	LogEvidence float64
	// Arm is the arm that most evidence is against, with the Units that it got and was Expected to.
	Arm             int
	Units, Expected float64
}

// MeasureImbalance averages, over arms and over sizes of bias, the likelihood
// ratio of "this arm's odds are biased" to the promised shares. Each ratio is a
// martingale even when later splits depend on earlier data.
func MeasureImbalance(intakes []Intake, arms int) Imbalance {
	totals := make([]float64, len(intakes))
	units, expected, variance := make([]float64, arms), make([]float64, arms), make([]float64, arms)
	for t, intake := range intakes {
		totals[t] = floats.Sum(intake.Units)
		for k, share := range intake.Shares {
			units[k] += intake.Units[k]
			expected[k] += totals[t] * share
			variance[k] += totals[t] * share * (1 - share)
		}
	}

	// Biases double from 0.05% to far beyond an arm that gets nothing.
	const smallestBias, biases = 1.0 / 2048, 14
	worst, worstLog := 0, math.Inf(-1)
	var mean logSum
	for k := range arms {
		// Ratios that cannot be large are left out, which only lowers the evidence.
		gap := units[k] - expected[k]
		if gap*gap <= 4*variance[k] {
			continue
		}
		var arm logSum
		for bias, i := math.Copysign(smallestBias, gap), 0; i < biases; bias, i = 2*bias, i+1 {
			logRatio, growth := bias*units[k], math.Expm1(bias)
			for t, intake := range intakes {
				logRatio -= totals[t] * math.Log1p(intake.Shares[k]*growth)
			}
			arm.Add(logRatio, 1.0/(2*biases))
		}
		mean.Add(arm.Log(), 1/float64(arms))
		// Two arms mirror each other, and the one that lacks units is the one to look at.
		if rank := arm.Log() * (1 - math.Copysign(1e-6, gap)); rank > worstLog {
			worst, worstLog = k, rank
		}
	}
	return Imbalance{LogEvidence: mean.Log(), Arm: worst, Units: units[worst], Expected: expected[worst]}
}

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
