package results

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
	Pattern analysis.LiftPattern
	Plot    chart
}

// plotDailyLifts draws the most promising arms that have two days or more, on shared axes.
func plotDailyLifts(report analysis.Report, labels []armLabel) (plots []dailyPlot) {
	var shown []int
	daily := map[int][]analysis.DailyLift{}
	for _, k := range foremost(report, mostDailyPlots+1) {
		if daily[k] = withoutThinDays(report.Arms[k].DailyLift); len(daily[k]) > 1 && report.Arms[k].LastingLift != nil {
			shown = append(shown, k)
		}
	}
	if len(shown) == 0 {
		return nil
	}
	var days, lifts extent
	lifts.add(0)
	for _, k := range shown {
		for _, day := range daily[k] {
			days.add(middleOf(day))
			lifts.add(day.Interval[:]...)
		}
		lifts.add(report.Arms[k].LastingLift.Estimate)
	}
	x := timeAxis(time.Unix(int64(days.low), 0), time.Unix(int64(days.high), 0), experiment.OneDay)
	y := numberAxis(lifts.padded(0.05), liftNotation).flipped()
	for _, k := range shown {
		arm, label := report.Arms[k], labels[k]
		var middle, low, high []point
		for _, day := range daily[k] {
			at := middleOf(day)
			middle, low, high = append(middle, point{at, day.Estimate.Estimate}), append(low, point{at, day.Interval[0]}), append(high, point{at, day.Interval[1]})
		}
		plot := chart{Label: "The lift of " + arm.Key + " by day", X: x, Y: y}
		plot.area("robust "+label.Colour, "", high, low)
		plot.line("nominal", "Lasting lift", point{days.low, arm.LastingLift.Estimate}, point{days.high, arm.LastingLift.Estimate})
		plot.line(label.Colour, arm.Key, middle...)
		plots = append(plots, dailyPlot{label, arm.LastingLift, experiment.SettingOr(arm.LiftPattern, ""), plot})
	}
	return plots
}

// withoutThinDays leaves out the days with far fewer units than most, such as one that has just begun. Their bands would flatten the rest.
func withoutThinDays(days []analysis.DailyLift) []analysis.DailyLift {
	const widest = 2.5
	width := func(day analysis.DailyLift) float64 { return day.Interval[1] - day.Interval[0] }
	sorted := slices.SortedFunc(slices.Values(days), func(a, b analysis.DailyLift) int { return cmp.Compare(width(a), width(b)) })
	return slices.DeleteFunc(slices.Clone(days), func(day analysis.DailyLift) bool { return width(day) > widest*width(sorted[(len(days)-1)/2]) })
}

// middleOf places a run of days, in seconds. One day stands at its own start, where its tick is.
func middleOf(lift analysis.DailyLift) float64 {
	first, _ := time.Parse(time.DateOnly, lift.Day) // the report writes it in this form
	return seconds(first) + float64(lift.Days-1)*experiment.OneDay.Seconds()/2
}
