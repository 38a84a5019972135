package analysis

import (
	"cmp"

	"temper/internal/analysis/prose"
	"temper/internal/experiment"
)

// Reversal says why an arm's observed figure lies on one side of the control's, and its estimate on the other.
// It speaks of the leader if it can, and is empty where they agree for every arm.
func (r Report) Reversal(personalized bool) (sentence string) {
	if r.ControlArm() < 0 {
		return ""
	}
	control := r.Arms[r.ControlArm()]
	gap := func(own, other *float64) float64 {
		if own == nil || other == nil {
			return 0
		}
		return *own - *other
	}
	for _, arm := range r.Arms {
		if arm.Posterior == nil || control.Posterior == nil {
			continue
		}
		observed := gap(cmp.Or(arm.ObservedRate, arm.ObservedMean), cmp.Or(control.ObservedRate, control.ObservedMean))
		adjusted := gap(cmp.Or(arm.AdjustedRate, arm.AdjustedMean), cmp.Or(control.AdjustedRate, control.AdjustedMean))
		if observed*(arm.Posterior.Mean-control.Posterior.Mean) >= 0 || sentence != "" && arm.Key != experiment.SettingOr(r.Verdict.Leader, "") {
			continue
		}
		cause := "the arms got their units at different times, some better than others, and the estimate compares only units of the same period"
		switch {
		case r.Type.OnPoints():
			cause = "the estimate follows the curve through all points, and compares only units of the same period"
		case observed*adjusted > 0:
			cause = "with so few units, the estimate still leans on what was believed before them"
		case personalized:
			cause = "each segment has its own split, so the arms got different kinds of units, and the estimate compares only units of the same kind"
		case experiment.SettingOr(r.VarianceLeft, 1) < 1:
			cause = "the estimate allows for what the units were like before they got their arms, and compares only units of the same period"
		}
		seen, estimated := "above", "below"
		if observed < 0 {
			seen, estimated = estimated, seen
		}
		sentence = prose.Sprintf("The observed figure of %s is %s that of %s, yet its estimate is %s. That is because %s. Go by the estimate.",
			arm.Key, seen, control.Key, estimated, cause)
	}
	return sentence
}
