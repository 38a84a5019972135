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

// atGap gives the arms' difference and the control's mean, had the gap between them been another.
// The control takes a share of the change.
func (c comparison) atGap(gap, share float64) (difference, control float64) {
	difference = c.metric.Direction.Sign() * gap * c.Lasting.Level
	return difference, c.Means[1] - share*(difference-(c.Means[0]-c.Means[1]))
}

// lastingLift turns the lasting gap into a fraction of the control's mean. It is nil where the interval is unbounded.
func (c comparison) lastingLift() *Estimate {
	interval := c.Lasting.Interval()
	lifts := [...]float64{c.Lasting.Mean(), interval[0], interval[1]}
	for i, gap := range lifts {
		difference, control := c.atGap(gap, c.Variances[1]/(c.Variances[0]+c.Variances[1]))
		if !(control/c.Means[1] > 0) {
			return nil
		}
		lifts[i] = difference / math.Abs(control)
	}
	return &Estimate{lifts[0], Interval{min(lifts[1], lifts[2]), max(lifts[1], lifts[2])}}
}

// liftOf gives the gap of some days as a fraction of the control's mean on those days.
func (c comparison) liftOf(gap robustbed.Gap) Estimate {
	difference, control := c.atGap(gap.Estimate, c.Lasting.Shares[0])
	// The floor keeps a day on which the control happened to have nothing from an endless lift.
	control = math.Abs(c.Means[1]) * max(control/c.Means[1], 0.5)
	lift, radius := difference/control, robustbed.Z95*c.Lasting.Level/control/math.Sqrt(gap.Precision)
	least := math.Inf(-1)
	if c.metric.Type == experiment.Conversion || c.metric.Type == experiment.Count {
		least = -1 // a rate or a count cannot fall below zero
	}
	lift = max(lift, least)
	return Estimate{lift, Interval{max(lift-radius, least), lift + radius}}
}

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
