package analysis

import (
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
	"temper/internal/analysis/segments"
	"temper/internal/experiment"
)

// plan says what the segments make of the split that the goal calls for. finish has the last word on each of their splits.
func (a *analysis) plan(proposal model.Proposal, finish func(split []float64)) segments.Plan {
	plan := segments.Plan{Split: proposal.Split, Move: model.Move(a.Policy().Split, proposal.Split)}
	switch stopped := a.Experiment.State == experiment.Stopped; {
	case stopped && a.Experiment.ShipBySegment:
		open, rest := a.shippable()
		plan.Strata = segments.Leaders(a.studies, len(a.arms), open, rest)
	case !stopped && a.Experiment.Personalize:
		plan = segments.Personalize(a.Input, a.studies, proposal, finish)
	}
	return plan
}

// shippable lists the arms that a segment may be given for good, and names the one for units in no segment.
func (a *analysis) shippable() (open []int, rest int) {
	open = slices.DeleteFunc(slices.Clone(a.active), func(arm int) bool {
		c, compared := a.againstControl(a.primary, arm)
		return arm != a.control && (!compared || c.Thin || len(a.harmedBy(arm)) > 0 || slices.ContainsFunc(a.guardrails(arm), guardrail.holdsBack))
	})
	if rest = experiment.ArmIndex(a.arms, a.Experiment.ShippedArm); rest < 0 && slices.Contains(open, a.status.Leader) {
		rest = a.status.Leader
	}
	return open, max(rest, a.control)
}

// describePlan says what the strata are, where there are any.
func (a *analysis) describePlan(section model.Section, plan segments.Plan) model.Section {
	if len(plan.Strata) == 0 {
		if len(a.Policy().Strata) > 0 {
			section.Reason = "All segments now share one split. " + section.Reason
		}
		return section
	}
	var parts []string
	for _, stratum := range plan.Strata {
		var places []string
		for _, segment := range stratum.Segments {
			if len(segment) > 0 {
				places = append(places, "where "+segment.String())
			} else {
				places = append(places, "elsewhere")
			}
		}
		top := floats.MaxIdx(stratum.Split)
		parts = append(parts, prose.Sprintf("%s gets %.0f%% %s", a.key(top), 100*stratum.Split[top], someOf(places)))
	}
	section.Reason = "The split goes by segment: " + strings.Join(parts, "; ") + "."
	section.Inputs = map[string]any{"whole": section.Inputs, "strata": plan.Inputs}
	return section
}
