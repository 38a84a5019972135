package analysis

import (
	"math"

	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// Normal approximations need this much data before they may decide anything.
const (
	leastArmUnits    = 100
	leastConversions = 25
)

// metricFit is what the tallies say about one metric on named arms.
type metricFit struct {
	experiment.Metric
	totals []counting.Moments
	// adjusted compares the arms within periods.
	adjusted robustbed.Comparison
	// seasons holds, for each arm, how much more outcomes varied while it was being compared than overall.
	seasons []float64
	// priors is for a conversion metric.
	priors []robustbed.Beta
	// unitVariance is for a value metric, and nil while its outcomes are all equal.
	unitVariance []float64

	alpha float64
	noise robustbed.Noise
	// beliefs are tempered by alpha. A value metric has none for an arm until it has data.
	beliefs []robustbed.Belief
}

// fitMetric fits the metric at an index of Definition.Metrics. A nil alpha comes from the data.
func fitMetric(s Situation, index int, metric experiment.Metric, alpha *float64) *metricFit {
	arms := s.Experiment.Arms
	periods, days, periodTotals, totals := tabulate(s.Tallies, index, len(arms))
	f := &metricFit{Metric: metric, totals: totals, adjusted: robustbed.Compare(periods, len(arms)), seasons: seasonFactors(periods, periodTotals, len(arms))}

	variance := func(_ int, rate float64) float64 { return max(rate*(1-rate), 0) }
	if metric.Type == experiment.Conversion {
		f.priors = make([]robustbed.Beta, len(arms))
		for k, arm := range arms {
			f.adjusted.Sums[k] = min(max(f.adjusted.Sums[k], 0), f.adjusted.Units[k])
			f.priors[k] = robustbed.Beta{A: 1, B: 1}
			if index == 0 {
				f.priors[k] = robustbed.Beta(*arm.Prior)
			}
		}
	} else {
		f.unitVariance = unitVariances(totals)
		variance = func(arm int, _ float64) float64 { return f.unitVariance[arm] }
	}

	if alpha != nil {
		f.alpha = *alpha
	} else {
		if metric.Type == experiment.Conversion || f.unitVariance != nil {
			f.noise = robustbed.MeasureNoise(days, len(arms), variance)
		}
		f.alpha = f.noise.Alpha()
	}
	f.beliefs = f.beliefsAt(f.alpha)
	return f
}

// tabulate sums one metric's tallies by period, by period and day, over each period, and over each arm.
func tabulate(tallies []counting.Tally, metric, arms int) (periods, days []robustbed.Period, periodTotals, totals []counting.Moments) {
	var spare []float64
	newPeriod := func(day int32) robustbed.Period {
		if len(spare) == 0 {
			spare = make([]float64, 32*arms)
		}
		period := robustbed.Period{Day: day, Units: spare[:arms], Sums: spare[arms : 2*arms]}
		spare = spare[2*arms:]
		return period
	}
	periods = make([]robustbed.Period, 0, len(tallies)/arms+1)
	days = make([]robustbed.Period, 0, len(tallies)/arms+1)
	totals = make([]counting.Moments, arms)
	var last counting.Cell
	for i := range tallies {
		tally := &tallies[i]
		if metric >= len(tally.Metrics) || tally.Metrics[metric].Units == 0 {
			continue
		}
		newVersion := len(days) == 0 || tally.Period != last.Period
		if newVersion || tally.Day != last.Day {
			days = append(days, newPeriod(tally.Day))
			if newVersion || tally.Period == counting.DatedImport {
				periods, periodTotals = append(periods, newPeriod(tally.Day)), append(periodTotals, counting.Moments{})
			}
		}
		last = tally.Cell
		moments := tally.Metrics[metric]
		for _, row := range [...]*robustbed.Period{&periods[len(periods)-1], &days[len(days)-1]} {
			row.Units[tally.Arm] += float64(moments.Units)
			row.Sums[tally.Arm] += moments.Sum
		}
		totals[tally.Arm] = totals[tally.Arm].Plus(moments)
		periodTotals[len(periods)-1] = periodTotals[len(periods)-1].Plus(moments)
	}
	return periods, days, periodTotals, totals
}

// seasonFactors weighs each period's variance by how much it says about an arm,
// over the same weighed by units. Where the even periods fell in a high season
// and the lopsided ones in a low, the overall variance would be too small.
// Under a constant split each factor is 1.
func seasonFactors(periods []robustbed.Period, periodTotals []counting.Moments, arms int) []float64 {
	weights, factors := make([]float64, arms), make([]float64, arms)
	var units, spread float64
	for t, period := range periods {
		n := float64(periodTotals[t].Units)
		units, spread = units+n, spread+periodTotals[t].Spread
		for k, own := range period.Units {
			weight := own * (1 - own/n)
			weights[k] += weight
			factors[k] += weight * periodTotals[t].Spread / n
		}
	}
	for k, weight := range weights {
		if weight > 0 && spread > 0 {
			factors[k] /= weight * spread / units
		}
	}
	return factors
}

// pairFactor is how much less well a pair's difference is known than the two beliefs suggest.
func (f *metricFit) pairFactor(arm, rival int) float64 {
	own, other := f.beliefs[arm].Variance(), f.beliefs[rival].Variance()
	return f.adjusted.PairFactor(arm, rival) * max(1, (own*f.seasons[arm]+other*f.seasons[rival])/(own+other))
}

// unitVariances estimates the variance of a unit's value on each arm, or gives
// nil while all values are equal.
//
// With skewed values, an arm that has missed the rare large ones looks both
// worse and surer than it is, and would be starved. So its variance is raised
// toward that of all arms, by as many units as hold borrowedOrders orders.
func unitVariances(totals []counting.Moments) []float64 {
	// A variance settles far more slowly than a mean. With 25, the intervals of starved arms covered 88%.
	const borrowedOrders = 400
	var all counting.Moments
	var within, freedom float64
	for _, arm := range totals {
		all = all.Plus(arm)
		within += arm.Spread
		freedom += float64(max(arm.Units-1, 0))
	}
	if all.Units < 2 {
		return nil
	}
	mean := all.Sum / float64(all.Units)
	rounding := max(1e-22*mean*mean, 1e-200)
	pooled := within / max(freedom, 1)
	if pooled <= rounding {
		// Each arm is constant, so only the gaps between them give a scale.
		pooled = all.Spread / float64(all.Units-1)
	}
	if pooled <= rounding {
		return nil
	}

	ordersPerUnit := mean * mean / (mean*mean + pooled)
	widening := robustbed.StudentWidening(max(freedom, 1))
	variances := make([]float64, len(totals))
	for k, arm := range totals {
		own := arm.Spread / float64(max(arm.Units-1, 1))
		borrowed := borrowedOrders / (borrowedOrders + ordersPerUnit*float64(arm.Units))
		variances[k] = widening * max(own, own+borrowed*(pooled-own))
	}
	return variances
}

func (f *metricFit) beliefsAt(alpha float64) []robustbed.Belief {
	beliefs := make([]robustbed.Belief, len(f.totals))
	units, sums := f.adjusted.Units, f.adjusted.Sums
	for k, prior := range f.priors {
		beliefs[k] = prior.Update(sums[k], units[k], alpha)
	}

	// Arms are compared on one scale, which floating point resolves only so finely.
	var scale float64
	for k, variance := range f.unitVariance {
		if units[k] > 0 {
			scale = max(scale, math.Abs(sums[k]/units[k]), math.Sqrt(variance/(alpha*units[k])))
		}
	}
	for k, variance := range f.unitVariance {
		if units[k] > 0 {
			beliefs[k] = robustbed.Normal{Centre: sums[k] / units[k], SD: max(math.Sqrt(variance/(alpha*units[k])), 1e-11*scale)}
		}
	}
	return beliefs
}

// measured says whether an arm has a belief that rests on data.
func (f *metricFit) measured(arm int) bool { return f.totals[arm].Units > 0 && f.beliefs[arm] != nil }

// merit is an arm's posterior mean, signed so that more is better.
func (f *metricFit) merit(arm int) float64 {
	if f.Direction == experiment.Lower {
		return -f.beliefs[arm].Mean()
	}
	return f.beliefs[arm].Mean()
}

// contest is how one arm stands against another.
type contest struct {
	// lead is the first arm's merit less the second's.
	lead, variance float64
	// level is the size of the outcome, of which effects are fractions.
	level float64
}

// contest compares two arms. ok is false when they cannot be compared.
func (f *metricFit) contest(arm, rival int) (c contest, ok bool) {
	if !f.measured(arm) || !f.measured(rival) || !f.adjusted.Connected(arm, rival) {
		return contest{}, false
	}
	c = contest{
		lead:     f.merit(arm) - f.merit(rival),
		variance: (f.beliefs[arm].Variance() + f.beliefs[rival].Variance()) * f.pairFactor(arm, rival),
		level:    math.Abs(f.merit(arm)+f.merit(rival)) / 2,
	}
	if f.Type == experiment.Value {
		c.level = max(c.level, math.Sqrt((f.unitVariance[arm]+f.unitVariance[rival])/2)/10)
	}
	return c, true
}

// proves says whether the evidence reaches a threshold that the first arm is
// ahead, once it is given a start of margin times the level.
func (c contest) proves(margin, threshold float64) bool {
	return robustbed.LogEvidence(c.lead+margin*c.level, c.variance, c.level) >= math.Log(threshold)
}

// standing compares an arm with the control. ok is false when that cannot be done.
func (f *metricFit) standing(arm int, evidence float64) (standing Standing, ok bool) {
	c, ok := f.contest(arm, 0)
	if !ok {
		return "", false
	}
	own, control := f.totals[arm], f.totals[0]
	if min(own.Units, control.Units) < leastArmUnits || f.Type == experiment.Conversion && max(own.Sum, control.Sum) < leastConversions {
		return Undecided, true
	}
	standing = Beats
	if c.lead < 0 {
		standing, c.lead = Loses, -c.lead
	}
	if !c.proves(0, evidence*float64(len(f.totals)-1)) {
		return Undecided, true
	}
	return standing, true
}
