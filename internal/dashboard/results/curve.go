package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"temper/internal/analysis"
	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
	"temper/internal/experiment"
)

// mostTickedLevels is how many levels can each have a label on a phone.
const mostTickedLevels = 7

type curveView struct {
	*model.CurveReport
	Factors []factorView
}

// factorView is one factor's curve, over the traffic at its levels.
type factorView struct {
	Name string
	// Curve is nil until a level has an outcome, and Payoff also where the experiment has none.
	Curve, Payoff *chart
	Traffic       chart
}

// Notation writes a coefficient and its intervals.
func (curveView) Notation(c model.Coefficient) notation {
	if c.Interval != nil {
		return notationFor(narrowest(*c.Interval)/10, false)
	}
	return notationFor(math.Abs(experiment.SettingOr(c.Mean, 0))/100, false)
}

func viewCurve(report analysis.Report, primary metricView) *curveView {
	v := &curveView{CurveReport: report.CurveReport}
	for i, curve := range report.Curve {
		var reach extent
		for _, level := range curve.Levels {
			reach.add(level.X)
		}
		for _, fitted := range curve.Fitted {
			reach.add(fitted.X)
		}
		along := tickLevels(numberAxis(reach.padded(0.05), notation{}), curve.Levels)
		factor := factorView{Name: curve.Factor, Curve: plotCurve(primary.Metric, curve, along, primary.Notation), Traffic: plotTraffic(curve, along)}
		if i < len(report.PayoffCurve) {
			factor.Payoff = plotCurve("payoff", report.PayoffCurve[i], along, primary.Ranked)
		}
		if ranked := cmp.Or(factor.Payoff, factor.Curve); ranked != nil && report.BestPoint != nil {
			markBest(ranked, report.BestPoint.Factors[i])
		}
		v.Factors = append(v.Factors, factor)
	}
	return v
}

// tickLevels puts the ticks at the levels, if they are few, short and apart.
func tickLevels(along axis, levels []model.CurveLevel) axis {
	var ticks []tick
	for i, level := range levels {
		t := tick{At: along.at(level.X), Label: strconv.FormatFloat(level.X, 'f', -1, 64)}
		if len(t.Label) > 5 || i > 0 && t.At-ticks[i-1].At < 100/mostTickedLevels {
			return along
		}
		ticks = append(ticks, t)
	}
	along.Ticks = ticks
	return along
}

func plotCurve(metric string, curve model.FactorCurve, along axis, outcome notation) *chart {
	var reach extent
	var mean []point
	var robust, nominal band
	for _, p := range curve.Fitted {
		mean = append(mean, point{p.X, p.Mean})
		reach.add(p.Mean)
		if p.Interval != nil {
			robust.add(p.X, *p.Interval)
			reach.add(p.Interval[:]...)
		}
		if p.NominalInterval != nil {
			nominal.add(p.X, *p.NominalInterval)
		}
	}
	measured := slices.DeleteFunc(slices.Clone(curve.Levels), func(level model.CurveLevel) bool { return level.AdjustedMean == nil })
	for _, level := range measured {
		reach.add(*level.AdjustedMean)
	}
	if !reach.any {
		return nil
	}
	reach = reach.padded(0.1).clipped(outcome)
	plot := &chart{Label: "The fitted " + metric + " along " + curve.Factor + ", over the observed means", X: along, Y: numberAxis(reach, outcome).flipped()}
	plot.area("robust colour1", "", robust.high, robust.low)
	plot.line("nominal", "", nominal.low...)
	plot.line("nominal", "", nominal.high...)
	plot.line("colour1", "", mean...)
	for _, level := range measured {
		title := prose.Sprintf("%s %s: %s from %d units", curve.Factor, figure(level.X), outcome.Of(*level.AdjustedMean), level.Units)
		plot.dot("ink", title, point{level.X, *level.AdjustedMean})
	}
	return plot
}

// markBest draws the factor's best value as an upright line, with its interval along the foot.
func markBest(plot *chart, best model.BestFactor) {
	top, foot := plot.Y.low, plot.Y.high
	raised := foot + (top-foot)/50
	title := fmt.Sprintf("Best %s: %s", best.Name, figure(best.Value))
	plot.line("best colour2", title, point{best.Value, top}, point{best.Value, foot})
	plot.line("interval colour2", title, point{best.Interval[0], raised}, point{best.Interval[1], raised})
}

func plotTraffic(curve model.FactorCurve, along axis) chart {
	served := slices.DeleteFunc(slices.Clone(curve.Levels), func(level model.CurveLevel) bool { return level.Share == 0 })
	reach := extent{any: true}
	for _, level := range served {
		reach.add(1.1 * level.Share)
	}
	plot := chart{Label: "The share of new units at each level of " + curve.Factor, X: along, Y: numberAxis(reach.padded(0), notation{percent: true}).flipped()}
	half := (along.high - along.low) * min(0.03, 0.35/float64(max(len(served), 1)))
	for _, level := range served {
		left, right := level.X-half, level.X+half
		title := fmt.Sprintf("%s %s: %s", curve.Factor, figure(level.X), share(level.Share))
		plot.area("share colour0", title, []point{{left, level.Share}, {right, level.Share}}, []point{{left, 0}, {right, 0}})
	}
	return plot
}
