package results

import (
	"cmp"
	"slices"

	"temper/internal/analysis"
	"temper/internal/experiment"
)

// metricView is the arms' results on one metric.
type metricView struct {
	analysis.MetricReport
	Notation notation
	// Ranked writes what the arms are ranked by, which is their payoff if Paid.
	Ranked notation
	Paid   bool
	Rows   []resultRow
	// Control is nil for a curve that names none.
	Control *resultRow
	// Gaps writes the rows' Gap, on GapAxis. It is a lift unless Absolute, since a control near zero has none.
	Gaps       notation
	GapAxis    axis
	Absolute   bool
	Comparable bool
}

type resultRow struct {
	Arm armLabel
	analysis.Result
	Observed *float64
	Gap      *analysis.Estimate
	GapPlot  chart
}

func viewMetric(metric analysis.MetricReport, labels []armLabel, listed []int) metricView {
	v := metricView{MetricReport: metric, Gaps: liftNotation}
	var intervals, payoffs [][2]float64
	for _, k := range listed {
		arm := metric.Arms[k]
		v.Rows = append(v.Rows, resultRow{Arm: labels[k], Result: arm.Result, Observed: cmp.Or(arm.ObservedRate, arm.ObservedMean), Gap: arm.Lift})
		v.Absolute = v.Absolute || arm.Lift == nil && arm.Difference != nil
		if arm.Posterior != nil {
			intervals = append(intervals, arm.Posterior.Interval)
		}
		if arm.Payoff != nil {
			payoffs = append(payoffs, arm.Payoff.Interval)
		}
	}
	v.Notation = notationFor(narrowest(intervals...), metric.Type == experiment.Conversion)
	if v.Ranked, v.Paid = v.Notation, payoffs != nil; v.Paid {
		v.Ranked = notationFor(narrowest(payoffs...), false)
	}
	if at := slices.IndexFunc(v.Rows, func(row resultRow) bool { return row.Arm.Control }); at >= 0 {
		v.Control = &v.Rows[at]
	}
	if v.Absolute {
		v.Gaps = v.Ranked
		v.Gaps.signed = true
		for k := range v.Rows {
			v.Rows[k].Gap = v.Rows[k].Difference
		}
	}
	v.plotGaps()
	return v
}

// Measure says what the metric's figures are.
func (v metricView) Measure() string {
	switch {
	case v.Type == experiment.Conversion:
		return "Rate"
	case slices.ContainsFunc(v.Rows, func(row resultRow) bool { return row.PerEvents != nil }):
		return "Ratio of two totals"
	}
	return "Mean " + string(v.Type) + " per unit"
}

func (v *metricView) plotGaps() {
	var reach extent
	reach.add(0)
	for _, row := range v.Rows {
		if row.Gap != nil {
			v.Comparable = true
			reach.add(row.Gap.Interval[:]...)
		}
	}
	v.GapAxis = numberAxis(reach.padded(0.06), v.Gaps)
	for k := range v.Rows {
		row := &v.Rows[k]
		row.GapPlot = chart{X: v.GapAxis, Y: axis{low: -1, high: 1}}
		if row.Gap != nil {
			row.GapPlot.line("interval "+row.Arm.Colour, "", point{row.Gap.Interval[0], 0}, point{row.Gap.Interval[1], 0})
			row.GapPlot.dot(row.Arm.Colour, v.Gaps.Of(row.Gap.Estimate), point{row.Gap.Estimate, 0})
		}
	}
}
