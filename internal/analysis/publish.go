package analysis

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/experiment"
)

// Short periods waste data, so a new version waits until the split has moved
// this far in total variation and the current version has enough units.
const (
	smallestMove     = 0.01
	periodUnitsAnArm = 50
	mostPeriodUnits  = 5000
)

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
	current := a.Policy()
	var units int64
	for _, tally := range slices.Backward(a.Tallies) {
		if tally.Period < current.Version {
			break
		}
		units += tally.Entered
	}
	return units == 0 || units >= min(periodUnitsAnArm*int64(len(current.Split)), mostPeriodUnits)
}

func (a *analysis) worthPublishing(split []float64) bool {
	return a.mustPublish() || floats.Distance(split, a.Policy().Split, 1)/2 >= smallestMove
}
