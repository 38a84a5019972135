package results

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/analysis/model"
)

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
	reach = reach.padded(0.15).clipped(v.Notation)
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
func density(p *model.Posterior, within extent) (curve []point) {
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
