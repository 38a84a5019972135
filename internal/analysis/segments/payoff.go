package segments

import "gonum.org/v1/gonum/stat"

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
	return each * mean, max(each*each*variance+2*apart*apart*g.variance/float64(g.units()), leastVariance), true
}
