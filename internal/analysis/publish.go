package analysis

import (
	"slices"

	"temper/internal/analysis/model"
	"temper/internal/experiment"
)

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
	if a.mustPublish() || move < smallestMove || len(a.Attributes) == 0 {
		return a.mustPublish() || move >= smallestMove
	}
	units, harming := a.unitsSince(a.Policy().Version), func(arm int) bool { return a.Policy().Split[arm] > p.MinShare+smallestMove }
	return units == 0 || move >= largeMove || float64(units) >= periodShare*float64(a.unitsSince(1)) || slices.ContainsFunc(p.Harmful, harming)
}
