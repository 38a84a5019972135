package analysis

import (
	"cmp"
	"slices"

	"temper/internal/analysis/model"
	"temper/internal/analysis/segments"
	"temper/internal/experiment"
)

// propose gives each arm that is starting an even share, and leaves the rest to the goal.
func (a *analysis) propose() (model.Proposal, segments.Plan) {
	harmful, starting := a.harmfulArms(), a.starting()
	p := a.primary.Propose(slices.Concat(harmful, starting))
	even := 1 / float64(len(a.active))
	kept := 1 - float64(len(starting))*even
	// Only what lies above min_share shrinks.
	others := float64(len(a.active) - len(starting))
	scale := (kept - others*p.MinShare) / cmp.Or(1-float64(len(a.active))*p.MinShare, 1)
	makeRoom := func(split []float64) {
		if len(starting) == 0 {
			return
		}
		for _, arm := range a.active {
			split[arm] = p.MinShare + (split[arm]-p.MinShare)*scale
		}
		for _, arm := range starting {
			split[arm] = even
		}
	}
	makeRoom(p.Split)
	plan := a.plan(p, makeRoom)
	p.Split, p.Harmful = plan.Split, harmful
	return p, plan
}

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
		return arm != a.control && (!a.versusControl(a.primary, arm).Solid() || a.heldBack(arm))
	})
	if rest = experiment.ArmIndex(a.arms, a.Experiment.ShippedArm); rest < 0 && slices.Contains(open, a.status.Leader) {
		rest = a.status.Leader
	}
	return open, max(rest, a.control)
}
