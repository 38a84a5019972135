package analysis

import (
	"math"
	"slices"

	"temper/internal/experiment"
)

const (
	// verdictEvidence names a false winner in at most 1 in 20 tests of two
	// equal arms, 1 in 40 for each, however long and closely they are watched.
	verdictEvidence = 40.0
	// cleanEvidence is enough on traffic that has shown no noise from day to day.
	// In simulation, noisy days use most of the 5% at verdictEvidence, and clean ones a tenth of it.
	cleanEvidence = 20.0
	// earnEvidence is higher. Under earn, the first few days have an even split and carry
	// most of the comparison, and the uneven days after them cannot show how noisy those were.
	earnEvidence = 80.0
	// defaultMinEffect is the relative gap that is too small to care about.
	defaultMinEffect = 0.02
)

// state gives the first state that applies. The caller checks the sample ratio.
func (a *analysis) state() VerdictState {
	if a.status.Leader < 0 {
		return TooEarly
	}
	state := a.primaryState()
	switch {
	case len(a.harmedBy(a.status.Leader)) > 0:
		return Unhealthy
	case state.Ships() && a.leaderHeldBack():
		return Continue
	}
	return state
}

// primaryState is what the primary metric says on its own.
func (a *analysis) primaryState() VerdictState {
	switch {
	case a.status.Leader < 0:
		return TooEarly
	// In the first days, one day's luck cannot be told from a fault of the model.
	case a.margin() < 0 && a.span.Left == 0:
		return Unhealthy
	case a.span.Left > 0 || a.status.Lacking != "":
		return TooEarly
	case a.uncappedBetter() >= 0:
		return Unhealthy
	case len(a.active) > 1 && a.status.Bias == 0 && a.provenAgainstAll(0):
		return Winner
	case a.provenAgainstAll(a.margin()):
		return SafeToShip
	}
	return Continue
}

func (a *analysis) minEffect() float64 {
	return experiment.SettingOr(a.Experiment.MinEffect, defaultMinEffect)
}

// margin is the gap that does not matter, less what a fault of the model may have used up.
func (a *analysis) margin() float64 { return a.minEffect() - a.status.Bias }

func (a *analysis) evidenceWanted() float64 {
	switch {
	case !a.status.AlphaFromDays:
		return verdictEvidence
	case a.Experiment.Goal == experiment.Earn:
		return earnEvidence
	}
	return min(cleanEvidence/a.primary.Alpha(), verdictEvidence)
}

// rivals lists the arms that the leader has to beat.
func (a *analysis) rivals() []int {
	return slices.DeleteFunc(slices.Clone(a.active), func(arm int) bool { return arm == a.status.Leader })
}

func (a *analysis) provenAgainstAll(margin float64) bool {
	return !slices.ContainsFunc(a.rivals(), func(rival int) bool {
		c, ok := a.primary.Compare(a.status.Leader, rival)
		return !ok || !c.Proves(margin, a.evidenceWanted())
	})
}

// unitsNeeded estimates the further units, under a split, after which a lead
// that stays as it is gives a verdict. It also names the rival that takes the
// longest. units is +Inf when no number is enough.
func (a *analysis) unitsNeeded(split []float64) (units float64, slowest int) {
	const most = 1e15
	for _, rival := range a.rivals() {
		now, ok := a.primary.Compare(a.status.Leader, rival)
		enough := func(more float64) bool {
			later := now
			later.Variance *= a.primary.Shrinkage(a.status.Leader, rival, more, split)
			return later.Proves(a.margin(), a.evidenceWanted())
		}
		if !ok || !enough(most) {
			return math.Inf(1), rival
		}
		if enough(units) {
			continue
		}
		low, high := max(units, 1), most
		for high > 1.005*low {
			if middle := math.Sqrt(low * high); enough(middle) {
				high = middle
			} else {
				low = middle
			}
		}
		units, slowest = high, rival
	}
	return units, slowest
}
