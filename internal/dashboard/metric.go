package dashboard

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/analysis"
	"temper/internal/experiment"
)

// colours is how many arms the stylesheet can tell apart.
const colours = 7

// armLabel names an arm in tables and plots. Its number does what its colour does, for any reader.
type armLabel struct {
	Key    string
	Number int
	// Colour is a class, which is "other" for the arms that get none.
	Colour                   string
	Control, Leader, Retired bool
}

func labelArms(report analysis.Report) []armLabel {
	labels := make([]armLabel, len(report.Arms))
	for k, arm := range report.Arms {
		labels[k] = armLabel{arm.Key, k + 1, "other", isControl(report, k), isLeader(report, k), arm.Retired}
	}
	for colour, k := range foremost(report, colours) {
		labels[k].Colour = fmt.Sprint("colour", colour)
	}
	return labels
}

func isControl(report analysis.Report, k int) bool {
	return k == report.ControlArm()
}

func isLeader(report analysis.Report, k int) bool {
	return report.Verdict.Leader != nil && *report.Verdict.Leader == report.Arms[k].Key
}

// foremost picks the control, the leader, those that harm a guardrail and then the arms with the least expected loss, and lists them in their own order.
func foremost(report analysis.Report, most int) []int {
	harms := report.Harms()
	ranked, losses := make([]int, len(report.Arms)), make([]float64, len(report.Arms))
	for k, arm := range report.Arms {
		ranked[k], losses[k] = k, math.Inf(1)
		if isControl(report, k) || isLeader(report, k) {
			losses[k] = math.Inf(-1)
		} else if slices.ContainsFunc(harms, func(harm analysis.Harm) bool { return harm.Arm == arm.Key }) {
			losses[k] = -math.MaxFloat64
		} else if arm.ExpectedLoss != nil && report.Units > 0 {
			losses[k] = *arm.ExpectedLoss
		}
	}
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(losses[a], losses[b]) })
	return slices.Sorted(slices.Values(ranked[:min(most, len(ranked))]))
}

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

// posteriorPlots draws each arm's two posteriors on one axis.
type posteriorPlots struct {
	Axis axis
	Rows []chart
}

// densityReach is how many sd from its mean a density is drawn.
const densityReach = 5

// plotPosteriors is nil while no arm has a posterior from data.
func plotPosteriors(v metricView) *posteriorPlots {
	var reach extent
	for _, row := range v.Rows {
		if row.Units > 0 && row.Posterior != nil {
			reach.add(row.Posterior.Interval[:]...)
		}
	}
	if !reach.any {
		return nil
	}
	if reach = reach.padded(0.15); v.Notation.percent {
		reach.low, reach.high = max(reach.low, 0), min(reach.high, 1)
	}
	plots := &posteriorPlots{Axis: numberAxis(reach, v.Notation)}
	for _, row := range v.Rows {
		robust, nominal := density(row.Posterior, reach), density(row.Nominal, reach)
		plot, peak := chart{X: plots.Axis}, 0.0
		for _, p := range slices.Concat(robust, nominal) {
			peak = max(peak, p.y)
		}
		if peak > 0 {
			plot.Y = axis{low: 1.06 * peak, high: 0}
			if len(robust) > 0 {
				plot.area("robust "+row.Arm.Colour, "", robust, []point{{robust[0].x, 0}, {robust[len(robust)-1].x, 0}})
			}
			plot.line("nominal", "", nominal...)
			plot.line(row.Arm.Colour, "", robust...)
		}
		plots.Rows = append(plots.Rows, plot)
	}
	return plots
}

// density samples around the posterior's own mean, so that a narrow one is not missed.
func density(p *analysis.Posterior, within extent) (curve []point) {
	if p == nil {
		return nil
	}
	height := distuv.Normal{Mu: p.Mean, Sigma: p.SD}.Prob
	if p.A != nil {
		height = distuv.Beta{Alpha: *p.A, Beta: *p.B}.Prob
	}
	const samples = 81
	low, high := max(p.Mean-densityReach*p.SD, within.low), min(p.Mean+densityReach*p.SD, within.high)
	for i := 0; i < samples && low < high; i++ {
		// Midpoints keep clear of 0 and 1, where a Beta may be infinite.
		x := low + (high-low)*(float64(i)+0.5)/samples
		if y := height(x); y < math.Inf(1) {
			curve = append(curve, point{x, y})
		}
	}
	return curve
}

// primaryOf puts the arms' results on the primary metric in the shape of any other metric's.
func primaryOf(metric experiment.Metric, arms []analysis.ArmReport) analysis.MetricReport {
	primary := analysis.MetricReport{Name: metric.Title(), Metric: metric.Name, Type: metric.Type, Direction: metric.Direction}
	for _, arm := range arms {
		primary.Arms = append(primary.Arms, analysis.ArmResult{Key: arm.Key, Result: arm.Result})
	}
	return primary
}
