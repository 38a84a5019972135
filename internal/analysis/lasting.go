package analysis

import (
	"math"
	"slices"
	"time"

	"temper/internal/analysis/model"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// LiftPattern says how an arm's lift has moved over the days.
type LiftPattern string

// A lift counts as steady until the days clearly show otherwise.
const (
	Steady    LiftPattern = "steady"
	Fading    LiftPattern = "fading"
	Growing   LiftPattern = "growing"
	Wandering LiftPattern = "wandering"
)

// DailyLift is the lift among the units of one UTC day, or of several in a long experiment. Its interval allows for sampling alone.
type DailyLift struct {
	// Day is the first of them, such as 2026-03-02.
	Day  string `json:"day"`
	Days int32  `json:"days"`
	Estimate
}

const (
	// mostDailyLifts keeps the report of a long experiment with many arms small.
	mostDailyLifts = 60
	// earlyDays is how many days stand for the start of an experiment.
	earlyDays = 3
)

func (c comparison) dailyLift() (lifts []DailyLift) {
	days := c.Lasting.Gaps.Days
	for group := range slices.Chunk(days, max((len(days)+mostDailyLifts-1)/mostDailyLifts, 1)) {
		first := time.Unix(int64(group[0].Day)*int64(experiment.OneDay/time.Second), 0).UTC()
		lifts = append(lifts, DailyLift{
			Day: first.Format(time.DateOnly), Days: group[len(group)-1].Day - group[0].Day + 1,
			Estimate: c.liftOf(robustbed.Gaps{Days: group}.Average()),
		})
	}
	return lifts
}

// liftPattern is nil where the days are too few to show one.
func liftPattern(l *model.Lasting) *LiftPattern {
	switch early := l.Gaps.Early(earlyDays).Estimate; {
	case l.Basis != model.Weeks || len(l.Gaps.Days) <= earlyDays:
		return nil
	case !l.Unsteady():
		return new(Steady)
	case l.Chance(robustbed.Wandering) > l.Chance(robustbed.Fading):
		return new(Wandering)
	case early*l.Mean() < early*early && math.Abs(l.Mean()) < 2*math.Abs(early):
		return new(Fading)
	}
	return new(Growing)
}
