package analysis

import (
	"cmp"
	"maps"
	"slices"

	"temper/internal/allocation"
	"temper/internal/analysis/model"
	"temper/internal/analysis/segments"
	"temper/internal/experiment"
)

// propose gives each arm that is starting an even share, and leaves the rest to the goal and the segments.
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
	plan := segments.Plan{Split: p.Split, Move: model.Move(a.Policy().Split, p.Split)}
	switch stopped := a.Experiment.State == experiment.Stopped; {
	case stopped && a.Experiment.ShipBySegment:
		plan.Strata = a.shippedStrata()
	case !stopped && a.Experiment.Personalize:
		plan = segments.Personalize(a.Input, a.studies, p, makeRoom)
	}
	p.Split, p.Harmful = plan.Split, harmful
	return p, plan
}

// shippedStrata gives each segment its best arm among those that may be shipped. Units in no segment get the arm rest.
func (a *analysis) shippedStrata() allocation.Strata {
	open := slices.DeleteFunc(slices.Clone(a.active), func(arm int) bool {
		return arm != a.control && (!a.versusControl(a.primary, arm).Solid() || a.heldBack(arm))
	})
	rest := experiment.ArmIndex(a.arms, a.Experiment.ShippedArm)
	if rest < 0 && slices.Contains(open, a.status.Leader) {
		rest = a.status.Leader
	}
	return segments.Leaders(a.studies, len(a.arms), open, max(rest, a.control))
}

// starting lists the newcomers that get an even share. Left to the goal, one could be starved for
// an unlucky first hour, or take nearly all traffic and so have no arm beside it to be compared with.
func (a *analysis) starting() (arms []int) {
	for _, arm := range slices.Sorted(maps.Keys(a.newcomers)) {
		if a.Experiment.Goal != experiment.Fixed && !slices.Contains(a.harmfulArms(), arm) {
			arms = append(arms, arm)
		}
	}
	return arms
}

// Short periods waste data, so a new version waits until the split has moved
// this far in total variation and the current version has enough units.
const (
	smallestMove     = 0.01
	periodUnitsAnArm = 50
	mostPeriodUnits  = 5000
)

// Each period has tallies for every segment. To keep them few, only a large
// move then ends a period before it has this share of all live units.
const largeMove, periodShare = 0.25, 0.1

func (a *analysis) mustPublish() bool { return len(a.Policies) == 0 || a.Change != "" }

// mayPublish says whether the current period may end. One with no units wastes
// nothing, which lets an import move the split before any live unit comes.
func (a *analysis) mayPublish() bool {
	if a.mustPublish() {
		return true
	}
	if a.Experiment.State == experiment.Stopped {
		return false
	}
	units := a.unitsSince(a.Policy().Version)
	return units == 0 || units >= min(periodUnitsAnArm*int64(len(a.Policy().Split)), mostPeriodUnits)
}

func (a *analysis) unitsSince(version int32) (units int64) {
	for _, tally := range slices.Backward(a.Tallies) {
		if tally.Period < version {
			break
		}
		units += tally.Entered
	}
	return units
}

func (a *analysis) worthPublishing(p model.Proposal, move float64) bool {
	if a.mustPublish() || move < smallestMove {
		return a.mustPublish()
	}
	units := a.unitsSince(a.Policy().Version)
	harming := func(arm int) bool { return a.Policy().Split[arm] > p.MinShare+smallestMove }
	urgent := move >= largeMove || slices.ContainsFunc(p.Harmful, harming)
	return len(a.Attributes) == 0 || urgent || units == 0 || float64(units) >= periodShare*float64(a.unitsSince(1))
}
