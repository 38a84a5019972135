package robustbed

import (
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Noise says how far the differences between arms move from day to day.
type Noise struct {
	// Dispersion is their variance over what chance alone explains, so 1 on clean traffic.
	Dispersion float64
	// Freedom is the degrees of freedom behind Dispersion, and 0 while nothing is known.
	Freedom float64
	Days    int
}

// MeasureNoise sums the residuals of Compare by day and arm. No period may span
// two days. variance gives that of one unit's outcome, for an arm and its fitted mean.
func MeasureNoise(periods []Period, arms int, variance func(arm int, fitted float64) float64) Noise {
	fit := Compare(periods, arms)
	days := make([]int32, len(periods))
	for t, period := range periods {
		days[t] = period.Day
	}
	slices.Sort(days)
	days = slices.Compact(days)

	residuals, variances := make([]float64, len(days)*arms), make([]float64, len(days)*arms)
	armVariance := make([]float64, arms)
	for _, period := range periods {
		var units, sumAsAnchor float64
		for k, n := range period.Units {
			units, sumAsAnchor = units+n, sumAsAnchor+period.Sums[k]-n*fit.effect[k]
		}
		day, _ := slices.BinarySearch(days, period.Day)
		for k, n := range period.Units {
			if n == 0 {
				continue
			}
			fitted := sumAsAnchor/units + fit.effect[k]
			v := n * variance(k, fitted) * (1 - n/units)
			residuals[day*arms+k] += period.Sums[k] - n*fitted
			variances[day*arms+k] += v
			armVariance[k] += v
		}
	}

	var largest, seen float64
	for k, v := range armVariance {
		largest = max(largest, v)
		if fit.Units[k] > 0 {
			seen++
		}
	}
	var observed, expected, total, squares float64
	for i, v := range variances {
		observed += residuals[i] * residuals[i]
		if v > 0 {
			expected += v * (1 - v/armVariance[i%arms])
			scaled := v / largest // so that its square cannot underflow
			total, squares = total+scaled, squares+scaled*scaled
		}
	}
	if expected <= 0 {
		return Noise{Days: len(days)}
	}
	freedom := min(float64(len(days)-1)*(seen-1), total*total/squares*(seen-1)/seen)
	return Noise{Dispersion: observed / expected, Freedom: freedom, Days: len(days)}
}

// Alpha is the power that widens the posterior enough for this noise. It starts
// sceptical, as if two degrees of freedom had shown twice the variance.
func (n Noise) Alpha() float64 {
	if n.Freedom == 0 {
		return 0.5
	}
	const priorFreedom, priorDispersion = 2, 2
	freedom := priorFreedom + n.Freedom
	dispersion := (priorFreedom*priorDispersion + n.Freedom*n.Dispersion) / freedom
	return max(1/(1+max(dispersion-1, 0)*StudentWidening(freedom)), MinAlpha)
}

// StudentWidening multiplies an estimated variance, so that a normal 95% interval is as wide as Student's.
func StudentWidening(freedom float64) float64 {
	ratio := distuv.StudentsT{Sigma: 1, Nu: min(freedom, 1e6)}.Quantile(0.975) / 1.96
	return ratio * ratio
}
