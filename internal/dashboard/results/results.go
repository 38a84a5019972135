// Package results turns a report into the tables and plots that the dashboard's templates show.
//
// The report is the authority for every number. This package only picks, formats and places them.
package results

import (
	"slices"

	"temper/internal/analysis"
	"temper/internal/experiment"
	"temper/internal/storage/experiments"
)

// View holds a report's tables and plots.
type View struct {
	Primary    metricView
	Arms       []armRow
	Secondary  []metricView
	BySegment  []attributeView
	DailyLifts []dailyPlot
	LeftOut    []leftOutRow
	// Each of these is nil where it has nothing to show.
	Posteriors *posteriorPlots
	Curve      *curveView
	Stage      *stageView
	History    *historyPlots
}

// Past holds what the plots over time show before the report, oldest first.
type Past struct {
	ImportedDays []analysis.HistoryEntry
	Stored       []experiments.HistoryEntry
}

// Draw lays out a report, and lists at most mostArms of its arms.
func Draw(e experiment.Experiment, report analysis.Report, past Past, mostArms int) (v View) {
	metric, labels, listed := e.Metrics()[0], labelArms(report), foremost(report, mostArms)
	primary := analysis.PrimaryMetric(metric, report.Arms)
	primary.Preparation, v.Stage = report.Preparation, viewStage(e, report.Rollout)
	v.Primary = viewMetric(primary, labels, listed)
	for row, k := range listed {
		arm := report.Arms[k]
		v.Arms = append(v.Arms, armRow{v.Primary.Rows[row], arm.Share, arm.Pending, arm.ProbabilityBest, arm.ExpectedLoss})
	}
	v.DailyLifts, v.BySegment = plotDailyLifts(report, labels), viewSegments(report, metric, labels, listed)
	for _, secondary := range report.Secondary {
		v.Secondary = append(v.Secondary, viewMetric(secondary, labels, listed))
	}
	v.LeftOut = slices.Concat(listLeftOut("event", report.LeftOut.Events), listLeftOut("unit", report.LeftOut.Units), listLeftOut("request", report.LeftOut.Requests))
	v.History = plotHistory(past.until(report), labels, v.Primary.Notation)
	if report.CurveReport != nil {
		v.Curve = viewCurve(report, v.Primary)
	} else {
		v.Posteriors = plotPosteriors(v.Primary)
	}
	return v
}

type armRow struct {
	resultRow
	Share                         float64
	Pending                       int64
	ProbabilityBest, ExpectedLoss *float64
}
