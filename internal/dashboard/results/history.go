package results

import (
	"cmp"
	"slices"
	"time"

	"temper/internal/analysis"
	"temper/internal/analysis/model"
	"temper/internal/experiment"
	"temper/internal/storage/experiments"
)

// historyPlots shows an experiment over time. A plot is nil where it would say nothing.
type historyPlots struct {
	Split, Estimates *chart
	Alpha            chart
	// Legend lists the arms with a colour, and Uncoloured counts the rest.
	Legend     []armLabel
	Uncoloured int
}

// Timeline lists, oldest first, the days of imported units, then the stored history, and then the report.
func Timeline(imported []analysis.HistoryEntry, stored []experiments.HistoryEntry, report analysis.Report) (entries []analysis.HistoryEntry) {
	// With nothing but a file, the time since it ended would squeeze its days into a corner.
	if n := len(imported); n > 1 && imported[n-1].Units == report.Units && len(imported[n-1].Arms) == len(report.Arms) {
		return imported
	}
	for _, entry := range stored {
		if entry.AsOf.Before(report.AsOf) && (entry.Units > 0 || len(imported) == 0) {
			entries = append(entries, entry.HistoryEntry)
		}
	}
	entries = append(entries, report.HistoryEntry())
	return append(slices.DeleteFunc(imported, func(day analysis.HistoryEntry) bool { return !day.AsOf.Before(entries[0].AsOf) }), entries...)
}

// plotHistory takes entries oldest first, and is nil until they span some time.
func plotHistory(entries []analysis.HistoryEntry, labels []armLabel, estimates notation) *historyPlots {
	// A draft's arms may have been others. An arm that was added later had no share and no units.
	entries = slices.DeleteFunc(entries, func(entry analysis.HistoryEntry) bool {
		return !slices.EqualFunc(entry.Arms, labels[:min(len(entry.Arms), len(labels))], func(arm analysis.HistoryArm, label armLabel) bool { return arm.Key == label.Key })
	})
	for i, entry := range entries {
		entries[i].Arms = slices.Concat(entry.Arms, make([]analysis.HistoryArm, len(labels)-len(entry.Arms)))
	}
	if len(entries) == 0 {
		return nil
	}
	first, last := entries[0], entries[len(entries)-1]
	if last.Units == 0 || last.AsOf.Sub(first.AsOf).Seconds() < 1 {
		return nil
	}
	times := timeAxis(first.AsOf, last.AsOf, time.Second)
	plots := &historyPlots{Alpha: chart{Label: "α over time, now " + figure(last.Alpha), X: times, Y: numberAxis(extent{0, 1.02, true}, notation{}).flipped()}}
	var alphas []point
	for _, entry := range entries {
		alphas = append(alphas, point{seconds(entry.AsOf), entry.Alpha})
	}
	plots.Alpha.line("ink", "", alphas...)
	if len(labels) > experiment.MaxArms {
		return plots
	}
	plots.Legend = slices.DeleteFunc(slices.Clone(labels), func(label armLabel) bool { return label.Colour == "other" })
	plots.Uncoloured = len(labels) - len(plots.Legend)
	plots.Split = plotSplit(entries, labels, times)
	plots.Estimates = plotEstimates(entries, labels, times, estimates)
	return plots
}

// plotSplit stacks the shares, the first arm on top, in steps: a split holds until the next.
func plotSplit(entries []analysis.HistoryEntry, labels []armLabel, times axis) *chart {
	plot := &chart{Label: "Each arm's share of new units over time", X: times, Y: numberAxis(extent{0, 1, true}, notation{percent: true}).flipped()}
	heights := slices.Repeat([]float64{1}, len(entries))
	edge := func() (steps []point) {
		for i, entry := range entries {
			if i > 0 && (heights[i] != heights[i-1] || i == len(entries)-1) {
				steps = append(steps, point{seconds(entry.AsOf), heights[i-1]})
			}
			if i == 0 || heights[i] != heights[i-1] {
				steps = append(steps, point{seconds(entry.AsOf), heights[i]})
			}
		}
		return steps
	}
	for k, label := range labels {
		upper := edge()
		for i, entry := range entries {
			heights[i] -= entry.Arms[k].Share
		}
		now := entries[len(entries)-1].Arms[k].Share
		plot.area("share "+label.Colour, label.Key+": now "+share(now), upper, edge())
		// Among many arms, the tags of slivers would push the others off their bands.
		if label.Colour != "other" && (len(labels) <= colours || now >= 0.04) {
			plot.tag(label, heights[len(entries)-1]+now/2)
		}
	}
	plot.spreadTags()
	return plot
}

// plotEstimates draws each arm's posterior mean, and the intervals of the control and the leader.
// It is nil for a curve, whose history keeps none.
func plotEstimates(entries []analysis.HistoryEntry, labels []armLabel, times axis, n notation) *chart {
	means, bands := make([][]point, len(labels)), make([]band, len(labels))
	var reach extent
	for k, label := range labels {
		var latest model.Interval
		for _, entry := range entries {
			if arm := entry.Arms[k]; arm.Units > 0 && arm.Posterior != nil {
				latest = arm.Posterior.Interval
				means[k] = append(means[k], point{seconds(entry.AsOf), arm.Posterior.Mean})
				bands[k].add(seconds(entry.AsOf), latest)
			}
		}
		if len(means[k]) < 2 {
			continue
		}
		// The wild first estimates may leave the plot, or they would flatten the rest.
		for _, p := range means[k][len(means[k])/10:] {
			reach.add(p.y)
		}
		if label.Control || label.Leader {
			reach.add(latest[:]...)
		}
	}
	if !reach.any {
		return nil
	}
	plot := &chart{Label: "Each arm's estimate over time", X: times, Y: numberAxis(reach.padded(0.15).clipped(n), n).flipped()}
	for k, label := range labels {
		if label.Control || label.Leader {
			plot.area("band "+label.Colour, "", bands[k].high, bands[k].low)
		} else if label.Colour == "other" {
			plot.line("other", label.Key, means[k]...)
		}
	}
	for k, label := range labels {
		if mean := means[k]; label.Colour != "other" && len(mean) > 1 {
			plot.line("patterned "+label.Colour, label.Key, mean...)
			plot.tag(label, mean[len(mean)-1].y)
		}
	}
	plot.spreadTags()
	return plot
}

// mostDailyPlots is how many arms get a plot of their lift by day, beside the control.
const mostDailyPlots = 4

// dailyPlot is one arm's lift over the control, day by day.
type dailyPlot struct {
	Arm armLabel
	analysis.ArmReport
	Plot chart
}

// plotDailyLifts draws the most promising arms that have two days or more, on shared axes.
func plotDailyLifts(report analysis.Report, labels []armLabel) (plots []dailyPlot) {
	days, lifts := extent{}, extent{any: true}
	for _, label := range foremost(report, labels, mostDailyPlots+1) {
		arm := report.Arms[label.index()]
		arm.DailyLift = withoutThinDays(arm.DailyLift)
		if len(arm.DailyLift) < 2 || arm.LastingLift == nil {
			continue
		}
		for _, day := range arm.DailyLift {
			days.add(middleOf(day))
			lifts.add(day.Interval[:]...)
		}
		lifts.add(arm.LastingLift.Estimate)
		plots = append(plots, dailyPlot{Arm: label, ArmReport: arm})
	}
	x := timeAxis(time.Unix(int64(days.low), 0), time.Unix(int64(days.high), 0), experiment.OneDay)
	y := numberAxis(lifts.padded(0.05), liftNotation).flipped()
	for i, p := range plots {
		var middle []point
		var robust band
		for _, day := range p.DailyLift {
			middle = append(middle, point{middleOf(day), day.Estimate.Estimate})
			robust.add(middleOf(day), day.Interval)
		}
		plot := chart{Label: "The lift of " + p.Key + " by day", X: x, Y: y}
		plot.area("robust "+p.Arm.Colour, "", robust.high, robust.low)
		plot.line("nominal", "Lasting lift", point{days.low, p.LastingLift.Estimate}, point{days.high, p.LastingLift.Estimate})
		plot.line(p.Arm.Colour, p.Key, middle...)
		plots[i].Plot = plot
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
