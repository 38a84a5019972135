package segments

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"temper/internal/analysis/model"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// Fit is the whole experiment's fit, with one segment's estimates and contests in place of its own.
type Fit struct {
	model.Fit
	study *Study
	at    int
}

// Fit gives that of the segment at an index.
func (s *Study) Fit(whole model.Fit, segment int) Fit { return Fit{whole, s, segment} }

// belief is in the metric's own units. ok is false for an arm that has no units in the segment, or nothing to be compared with.
func (f Fit) belief(arm int) (mean, variance float64, ok bool) {
	g, b := &f.study.segments[f.at], f.study.beliefs[f.at*f.study.arms+arm]
	if g.level == 0 || g.totals[arm].Units == 0 || math.IsInf(b.Variance, 1) {
		return 0, 0, false
	}
	if mean = b.Mean * g.level; f.study.metric.Type == experiment.Conversion {
		edge := 0.5 / g.units
		mean = min(max(mean, edge), 1-edge)
	}
	return mean, b.Variance * g.level * g.level, true
}

// Estimates gives posteriors that borrow from the other segments, beside adjusted figures that do not.
func (f Fit) Estimates() []model.ArmEstimate {
	g, estimates := &f.study.segments[f.at], make([]model.ArmEstimate, f.study.arms)
	for arm, units := range g.adjusted.Units {
		if units > 0 {
			estimates[arm].EffectiveUnits, estimates[arm].Adjusted = &units, new(g.adjusted.Sums[arm]/units)
		}
		mean, variance, ok := f.belief(arm)
		if !ok {
			continue
		}
		// The segment's own level is uncertain too, though it cancels between its arms.
		variance += g.variance / g.units
		var belief robustbed.Belief = robustbed.Normal{Centre: mean, SD: math.Sqrt(variance)}
		if f.study.metric.Type == experiment.Conversion {
			size := max(mean*(1-mean)/variance-1, 0.5/min(mean, 1-mean))
			belief = robustbed.Beta{A: mean * size, B: (1 - mean) * size}
		}
		if estimates[arm].Posterior = model.PosteriorOf(belief); f.study.payoffs != nil {
			estimates[arm].Payoff = model.PayoffOf(f.study.payoffs[arm], estimates[arm].Posterior)
		}
	}
	return estimates
}

// Compare sets two arms against each other within the segment.
func (f Fit) Compare(arm, rival int) (c model.Contest) {
	g := &f.study.segments[f.at]
	for i, k := range [...]int{arm, rival} {
		mean, variance, ok := f.worth(k)
		if !ok {
			return model.Contest{Missing: model.NoData}
		}
		c.Means[i], c.Variances[i] = mean, variance
		c.Thin = c.Thin || g.totals[k].Sample(f.study.metric) < model.LeastUnits
	}
	c.Lead, c.Variance, c.Level = f.study.metric.Direction.Sign()*(c.Means[0]-c.Means[1]), c.Variances[0]+c.Variances[1], g.level
	if c.Paid = f.study.payoffs != nil; c.Paid {
		c.Level *= floats.Norm(f.study.payoffs, math.Inf(1))
	} else {
		// A season moves two rates alike, and so would move unlike payoffs apart.
		c.Season = g.adjusted.Season(arm, rival)
	}
	return c
}

// Rank ranks those of the active arms that have a belief. leader is −1 if under two do.
func (f Fit) Rank(active []int) (rankings []model.Ranking, leader int) {
	var beliefs []robustbed.Belief
	var merits []float64
	rankings = make([]model.Ranking, f.study.arms)
	measured := slices.DeleteFunc(slices.Clone(active), func(arm int) bool {
		mean, variance, ok := f.worth(arm)
		if merit := f.study.metric.Direction.Sign() * mean; ok {
			beliefs, merits = append(beliefs, robustbed.Normal{Centre: merit, SD: math.Sqrt(variance)}), append(merits, merit)
		}
		return !ok
	})
	if len(measured) < 2 {
		return rankings, -1
	}
	if len(measured) == len(active) {
		probability, expectedLoss := robustbed.ProbabilityBest(beliefs)
		for i, arm := range measured {
			rankings[arm] = model.Ranking{ProbabilityBest: &probability[i], ExpectedLoss: &expectedLoss[i]}
		}
	}
	return rankings, measured[floats.MaxIdx(merits)]
}

// A payoff is the same in every segment. So a study is of conversions, and a payoff enters only where arms are compared.

// worth is an arm's belief in the units by which arms are ranked.
func (f Fit) worth(arm int) (mean, variance float64, ok bool) {
	mean, variance, ok = f.belief(arm)
	if !ok || f.study.payoffs == nil {
		return mean, variance, ok
	}
	// Doubt about the segment's level cancels between two arms only as far as their payoffs are alike.
	// Twice the square of each one's distance from the mean payoff covers that of any pair.
	g, each := &f.study.segments[f.at], f.study.payoffs[arm]
	apart := each - stat.Mean(f.study.payoffs, nil)
	const leastVariance = 1e-100 // a payoff of 0 leaves no doubt at all
	return each * mean, max(each*each*variance+2*apart*apart*g.variance/g.units, leastVariance), true
}
