package dashboard

import (
	"cmp"
	"slices"
	"time"

	"temper/internal/analysis"
	"temper/internal/experiment"
)

// mostDailyPlots is how many arms get a plot of their lift by day, beside the control.
const mostDailyPlots = 4

// dailyPlot is one arm's lift over the control, day by day.
type dailyPlot struct {
	Arm     armLabel
	Lasting *analysis.Estimate
	Pattern *analysis.LiftPattern
	Plot    chart
}

// plotDailyLifts draws the most promising arms that have two days or more, on shared axes.
func plotDailyLifts(report analysis.Report, labels []armLabel) (plots []dailyPlot) {
	shown := slices.DeleteFunc(foremost(report, mostDailyPlots+1), func(k int) bool {
		return len(report.Arms[k].DailyLift) < 2 || report.Arms[k].LastingLift == nil
	})
	if len(shown) == 0 {
		return nil
	}
	var days, lifts extent
	lifts.add(0)
	for _, k := range shown {
		daily := slices.Clone(report.Arms[k].DailyLift)
		for _, day := range daily {
			days.add(middleOf(day))
		}
		// The days with the fewest units may leave the plot, or they would flatten the rest.
		width := func(day analysis.DailyLift) float64 { return day.Interval[1] - day.Interval[0] }
		slices.SortFunc(daily, func(a, b analysis.DailyLift) int { return cmp.Compare(width(a), width(b)) })
		for _, day := range daily {
			if width(day) <= 2*width(daily[(len(daily)-1)/2]) {
				lifts.add(day.Interval[:]...)
			}
		}
		lifts.add(report.Arms[k].LastingLift.Estimate)
	}
	x := timeAxis(time.Unix(int64(days.low), 0), time.Unix(int64(days.high), 0), experiment.OneDay)
	y := numberAxis(lifts.padded(0.05), liftNotation).flipped()
	for _, k := range shown {
		arm, label := report.Arms[k], labels[k]
		var middle, low, high []point
		for _, day := range arm.DailyLift {
			at := middleOf(day)
			middle, low, high = append(middle, point{at, day.Estimate.Estimate}), append(low, point{at, day.Interval[0]}), append(high, point{at, day.Interval[1]})
		}
		plot := chart{Label: "The lift of " + arm.Key + " by day", X: x, Y: y}
		plot.area("robust "+label.Colour, "", high, low)
		plot.line("nominal", "Lasting lift", point{days.low, arm.LastingLift.Estimate}, point{days.high, arm.LastingLift.Estimate})
		plot.line(label.Colour, arm.Key, middle...)
		plots = append(plots, dailyPlot{label, arm.LastingLift, arm.LiftPattern, plot})
	}
	return plots
}

// middleOf places a run of days, in seconds. One day stands at its own start, where its tick is.
func middleOf(lift analysis.DailyLift) float64 {
	first, _ := time.Parse(time.DateOnly, lift.Day) // the report writes it in this form
	return seconds(first) + float64(lift.Days-1)*experiment.OneDay.Seconds()/2
}
