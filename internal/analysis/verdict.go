package analysis

import (
	"math"
	"slices"
	"time"

	"temper/internal/analysis/model"
	"temper/internal/experiment"
)

const (
	// averageEvidence is the bar for a lead on average so far. If the model holds, two equal arms
	// reach it in at most 1 in 20 tests, 1 in 40 for each, however long and closely they are watched.
	averageEvidence = 40.0
	// earnEvidence is higher. Under earn, the first few days have an even split and carry
	// most of the comparison, and the uneven days after them cannot show how noisy those were.
	earnEvidence = 80.0
	// overtakingChance is how likely an arm must be to stay ahead of the one with the best mean, to lead in its place.
	// Where the lead is clearly not steady, the mean says little, and an even chance will do.
	overtakingChance = 0.9
	// DefaultMinEffect is the relative gap that is too small to care about.
	DefaultMinEffect = 0.02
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
	case a.span.Left > 0 || a.status.Lacking != "":
		return TooEarly
	case a.uncappedBetter() >= 0:
		return Unhealthy
	case len(a.active) > 1 && a.provenAgainstAll(0):
		return Winner
	case a.provenAgainstAll(a.minEffect()):
		return SafeToShip
	}
	return Continue
}

func (a *analysis) minEffect() float64 {
	return experiment.SettingOr(a.Experiment.MinEffect, DefaultMinEffect)
}

// proves says whether the first arm of a contest is shown to be ahead, once it is given a start of
// margin times the level. It reads the lasting lead where the model gives one. strictness multiplies the bar.
func proves(c model.Contest, margin, strictness float64) bool {
	if c.Lasting == nil {
		return c.Proves(margin, strictness*averageEvidence)
	}
	return c.Lasting.Proves(margin, strictness*c.Lasting.Bar)
}

// lastingLeader is the arm with the best mean, unless its lead came early and another will stay ahead of it.
func (a *analysis) lastingLeader() int {
	leader := a.status.Leader
	if leader < 0 || a.span.Left > 0 {
		return leader
	}
	for _, rival := range a.rivals() {
		c, ok := a.primary.Compare(leader, rival)
		if !ok || c.Thin || c.Lasting == nil {
			continue
		}
		if behind := c.Lasting.ChanceBehind(); behind > overtakingChance || behind > 0.5 && c.Lasting.Unsteady() {
			leader = rival
		}
	}
	return leader
}

// rivals lists the arms that the leader has to beat.
func (a *analysis) rivals() []int {
	return slices.DeleteFunc(slices.Clone(a.active), func(arm int) bool { return arm == a.status.Leader })
}

func (a *analysis) provenAgainstAll(margin float64) bool {
	return !slices.ContainsFunc(a.rivals(), func(rival int) bool {
		c, ok := a.primary.Compare(a.status.Leader, rival)
		return !ok || !proves(c, margin, 1)
	})
}

// unitsNeeded estimates the further units, under a split, after which a lead
// that stays as it is gives a verdict. It also names the rival that takes the
// longest. units is +Inf when no number is enough.
func (a *analysis) unitsNeeded(split []float64) (units float64, slowest int) {
	const most = 1e15
	pace := a.unitsADay()
	for _, rival := range a.rivals() {
		now, ok := a.primary.Compare(a.status.Leader, rival)
		enough := func(more float64) bool {
			later, shrinkage := now, a.primary.Shrinkage(a.status.Leader, rival, more, split)
			if later.Variance *= shrinkage; now.Lasting != nil {
				later.Lasting = now.Lasting.After(more/pace, shrinkage)
			}
			return proves(later, a.minEffect(), 1)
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

// unitsADay is the pace of live traffic, or without any that of dated imports. It is +Inf when no unit has a time.
func (a *analysis) unitsADay() float64 {
	var live, imported float64
	importedDays := map[int32]bool{}
	for _, tally := range a.Tallies {
		switch {
		case tally.Live():
			live += float64(tally.Entered)
		case tally.Dated():
			imported, importedDays[tally.Day] = imported+float64(tally.Entered), true
		}
	}
	switch {
	case live > 0 && (a.span.Live >= experiment.OneDay || imported == 0):
		return live * float64(experiment.OneDay) / float64(max(a.span.Live, time.Hour))
	case imported > 0:
		return imported / float64(len(importedDays))
	}
	return math.Inf(1)
}
