package study

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const informationRuns = 4000

// gain is what one run's data is said to have taught, and the log of how much
// more density its posterior gives the truth than the prior did. Under a right
// model and α = 1 the two have the same mean, the expected information.
type gain struct{ realized, atTruth float64 }

func informationStudy(r *runner) {
	runs := max(r.runs(informationRuns), 1)
	table := Table{
		Title: fmt.Sprintf("Information in nats under a wrong model, %d runs", runs),
		Rows:  [][]string{{"model", "alpha", "expected", "realized", "10%", "90%", "gain at the truth"}},
	}
	for _, model := range []struct {
		name    string
		alpha   float64
		prepare func(r *runner, alpha float64) (expected float64, run func() gain)
	}{{"Arms, overdispersed counts", robustAlpha, armGains}, {"Line, " + unevenNoise.name, lineAlpha, lineGains}} {
		panel := Panel{Title: model.name, XLabel: "quantile of the runs", YLabel: "nats"}
		for _, alpha := range []float64{1, model.alpha} {
			expected, run := model.prepare(r, alpha)
			var realized, atTruth []float64
			r.repeat(0.25, runs, func() {
				g := run()
				realized, atTruth = append(realized, g.realized), append(atTruth, g.atTruth)
			})
			if r.err != nil {
				return
			}
			s := spreadOf(realized)
			table.Rows = append(table.Rows, row("%.2f", model.name, fmt.Sprint(alpha), expected, s.mean, s.low, s.high, stat.Mean(atTruth, nil)))
			panel.Series = append(panel.Series,
				quantileSeries(fmt.Sprintf("α = %v, realized", alpha), realized), quantileSeries(fmt.Sprintf("α = %v, gain at the truth", alpha), atTruth))
		}
		r.Panels = append(r.Panels, panel)
	}
	r.Tables = append(r.Tables, table)
}

func quantileSeries(name string, values []float64) Series {
	slices.Sort(values)
	series := Series{Name: name, X: floats.Span(make([]float64, 19), 0.05, 0.95)}
	for _, p := range series.X {
		series.Y = append(series.Y, stat.Quantile(p, stat.Empirical, values, nil))
	}
	return series
}

func armGains(r *runner, alpha float64) (expected float64, run func() gain) {
	units, expected := r.bestUnits(assumedPriors, armUnits, alpha)
	return expected, func() (g gain) {
		for arm, prior := range assumedPriors {
			rate, conversions := drawArm(r.rng, arm, units[arm])
			posterior := prior.Update(conversions, units[arm], alpha)
			g.realized += prior.RealizedInformation(conversions, units[arm], alpha)
			g.atTruth += distuv.Beta{Alpha: posterior.A, Beta: posterior.B}.LogProb(rate) - distuv.Beta{Alpha: prior.A, Beta: prior.B}.LogProb(rate)
		}
		return g
	}
}

func lineGains(r *runner, alpha float64) (expected float64, run func() gain) {
	points, units := slices.Collect(slices.Chunk(lineLevels, 1)), slices.Repeat([]float64{unitsALevel}, len(lineLevels))
	return assumedLine.Fit(nil).Posterior(alpha).Gains(points, units).Information(alpha), func() (g gain) {
		truth, tallies := drawLine(r.rng, unevenNoise)
		fit := assumedLine.Fit(tallies)
		g.realized, _ = fit.Posterior(1).RealizedInformation(alpha)
		// On levels symmetric about zero the two coefficients are independent.
		for i, c := range fit.Posterior(alpha).Coefficients() {
			g.atTruth += distuv.Normal{Mu: c.Mean, Sigma: c.Scale}.LogProb(truth[i]) - distuv.UnitNormal.LogProb(truth[i])
		}
		return g
	}
}
