package analysis

import (
	"slices"

	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
	"temper/internal/counting"
)

// A cap can hide a real gain or harm in the largest values. So a metric that has capped units
// is fitted a second time without its cap, and nothing is concluded against what that fit proves.

// fitUncapped is nil unless the cap has touched a unit.
func fitUncapped(in Input, metric int) (model.Fit, error) {
	if !slices.ContainsFunc(in.Tallies, func(t counting.Tally) bool { return t.Capped != nil && t.Capped[metric].Units > 0 }) {
		return nil, nil
	}
	in.Tallies = slices.Clone(in.Tallies)
	for i := range in.Tallies {
		if tally := &in.Tallies[i]; tally.Capped != nil {
			tally.Metrics = slices.Clone(tally.Metrics)
			tally.Metrics[metric] = tally.Capped[metric].Uncapped
		}
	}
	return models[in.Experiment.Type](in.Pooled(), metric)
}

// compareUncapped is Compare without the cap. ok is false too where the cap changes nothing.
func (f metricFit) compareUncapped(arm, rival int) (c model.Contest, ok bool) {
	if f.uncapped == nil {
		return c, false
	}
	return f.uncapped.Compare(arm, rival)
}

// uncappedBetter gives a rival that the uncapped values prove better than the leader, or −1.
func (a *analysis) uncappedBetter() int {
	if a.primary.uncapped == nil || a.status.Leader < 0 || a.span.Left > 0 || a.status.Lacking != "" {
		return -1
	}
	for _, rival := range a.rivals() {
		if c, ok := a.primary.compareUncapped(rival, a.status.Leader); ok && !c.Thin && proves(c, 0, 1) {
			return rival
		}
	}
	return -1
}

// heedUncapped takes back an arm's standing against the control where the uncapped values prove the opposite.
// Harm to a guardrail counts whichever of the two proves it.
func (a *analysis) heedUncapped(f metricFit, arm int, capped Standing) Standing {
	c, ok := f.compareUncapped(arm, a.control)
	if !ok {
		return capped
	}
	switch uncapped := a.standing(f, c); {
	case f.Guardrail && (uncapped == Loses || capped == Loses):
		return Loses
	case uncapped != Undecided && uncapped != capped:
		return Undecided
	}
	return capped
}

// capChecks has one check if the primary metric's cap has touched a unit.
func (a *analysis) capChecks() []Check {
	switch {
	case a.primary.uncapped == nil:
		return nil
	case a.uncappedBetter() < 0:
		return []Check{{Check: "cap", OK: true, Detail: "Without the cap, no " + a.status.Noun + " is shown to beat the leader."}}
	}
	return []Check{{Check: "cap", Detail: a.capFault()}}
}

func (a *analysis) capFault() string {
	return prose.Sprintf("Under the cap %s leads on %s, but without it %s is proven better. If the largest values are real, raise the cap. If not, erase their units.",
		a.key(a.status.Leader), a.primary.Title(), a.key(a.uncappedBetter()))
}
