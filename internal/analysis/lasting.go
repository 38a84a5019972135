package analysis

import (
	"math"
	"slices"
	"time"

	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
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

// controlAt is the control's mean, had the arms' difference been another. The control takes a share of the change.
func controlAt(difference, share float64, c model.Contest) float64 {
	return c.Means[1] - share*(difference-(c.Means[0]-c.Means[1]))
}

// lastingLift turns the lasting gap of a contest with the control into a fraction of the control's mean.
// It is nil where the interval is unbounded.
func lastingLift(c model.Contest, direction experiment.Direction) *Estimate {
	interval := c.Lasting.Interval()
	lifts := [...]float64{c.Lasting.Mean(), interval[0], interval[1]}
	for i, gap := range lifts {
		difference := direction.Sign() * gap * c.Lasting.Level
		control := controlAt(difference, c.Variances[1]/(c.Variances[0]+c.Variances[1]), c)
		if !(control/c.Means[1] > 0) {
			return nil
		}
		lifts[i] = difference / math.Abs(control)
	}
	return &Estimate{lifts[0], Interval{min(lifts[1], lifts[2]), max(lifts[1], lifts[2])}}
}

// liftOf gives the gap of some days as a fraction of the control's mean on those days.
func liftOf(gap robustbed.Gap, c model.Contest, metric experiment.Metric) Estimate {
	difference := metric.Direction.Sign() * gap.Estimate * c.Lasting.Level
	// The floor keeps a day on which the control happened to have nothing from an endless lift.
	control := math.Abs(c.Means[1]) * max(controlAt(difference, c.Lasting.Shares[0], c)/c.Means[1], 0.5)
	lift, radius := difference/control, robustbed.Z95*c.Lasting.Level/control/math.Sqrt(gap.Precision)
	least := math.Inf(-1)
	if metric.Type == experiment.Conversion || metric.Type == experiment.Count {
		least = -1 // a rate or a count cannot fall below zero
	}
	lift = max(lift, least)
	return Estimate{lift, Interval{max(lift-radius, least), lift + radius}}
}

func dailyLift(c model.Contest, metric experiment.Metric) (lifts []DailyLift) {
	days := c.Lasting.Gaps.Days
	for group := range slices.Chunk(days, max((len(days)+mostDailyLifts-1)/mostDailyLifts, 1)) {
		first := time.Unix(int64(group[0].Day)*int64(experiment.OneDay/time.Second), 0).UTC()
		lifts = append(lifts, DailyLift{
			Day: first.Format(time.DateOnly), Days: group[len(group)-1].Day - group[0].Day + 1,
			Estimate: liftOf(robustbed.Gaps{Days: group}.Average(), c, metric),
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

func (a *analysis) liftSentence(leader ArmReport) string {
	if leader.LastingLift == nil {
		return ""
	}
	return prose.Sprintf(" Against %s, its lasting lift in %s is %s.", a.key(a.control), a.subject(), leader.LastingLift.text())
}

func (e Estimate) text() string {
	return prose.Sprintf("%+.1f%% (95%% interval %+.1f%% to %+.1f%%)", 100*e.Estimate, 100*e.Interval[0], 100*e.Interval[1])
}

// basisSentence says what the data behind a verdict could not check.
func (a *analysis) basisSentence() string {
	for _, rival := range a.rivals() {
		switch c, _ := a.primary.Compare(a.status.Leader, rival); {
		case c.Lasting == nil:
		case c.Lasting.Basis == model.Undated:
			return " The units came without times, so drift over the days could not be checked."
		case c.Lasting.Basis == model.Brief:
			return " Under a week of data cannot show whether that will fade."
		}
	}
	return ""
}

// patternSentence describes the leader's lift if it is not steady. When the control leads, it takes the first such arm.
func (a *analysis) patternSentence(arms []ArmReport) string {
	candidates := []int{a.status.Leader}
	if a.status.Leader == a.control {
		candidates = a.rivals()
	}
	for _, k := range candidates {
		switch arm := arms[k]; {
		case arm.LiftPattern == nil || *arm.LiftPattern == Steady:
		case *arm.LiftPattern == Wandering:
			return prose.Sprintf(" The lift of %s wanders from day to day by more than chance explains, so more days say more than more units.", arm.Key)
		default:
			c, _ := a.againstControl(a.primary, k)
			early := liftOf(c.Lasting.Gaps.Early(earlyDays), c, a.primary.Metric)
			return prose.Sprintf(" The lift of %s is %s: it was %+.0f%% in the first days, and is heading for %s.",
				arm.Key, *arm.LiftPattern, 100*early.Estimate, arm.LastingLift.text())
		}
	}
	return ""
}
