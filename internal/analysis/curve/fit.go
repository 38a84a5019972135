// Package curve is the model for linear experiments: a polynomial in the factors, whose arms are points.
package curve

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"temper/internal/analysis/model"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// fit is what the tallies say about one metric along the factors.
type fit struct {
	model.Input
	metric experiment.Metric
	points [][]float64
	// tallies holds the outcomes by period and point, imported points included.
	tallies []robustbed.PointTally
	// observed is the same before the adjustment by covariates.
	observed []robustbed.PointTally
	units    int64
	// seen holds the lowest and the highest value of each factor in tallies.
	seen [][2]float64

	solved      *robustbed.LinearFit
	alpha       float64
	alphaReason string
	rho         *float64
	// posterior and nominal are nil until the data determine them.
	posterior, nominal *robustbed.LinearPosterior

	lackOfFit model.LackOfFit
	// miss is the typical size of what the terms miss, once that is proven.
	miss float64
	// The rest is set once there is a posterior from data.
	optimum     *robustbed.Optimum
	predictions robustbed.Predictions
	// level is the size of the outcome, and widening makes a normal's 95% interval as wide as the posterior's t.
	level, widening float64
}

// Fit is the model.Model for a linear experiment.
func Fit(in model.Input, metric int) (model.Fit, error) {
	e := in.Experiment
	f := &fit{Input: in, metric: e.Metrics()[metric], points: e.Points()}
	f.tallies = pointTallies(in.Tallies, metric, slices.Concat(f.points, in.ImportedPoints))
	if f.observed = f.tallies; in.Adjustment(metric) != nil {
		f.observed = pointTallies(in.Observed(), metric, slices.Concat(f.points, in.ImportedPoints))
	}
	f.seen = slices.Repeat([][2]float64{{math.Inf(1), math.Inf(-1)}}, len(e.Factors))
	for _, tally := range f.tallies {
		f.units += int64(tally.Units)
		for i, x := range tally.Point {
			f.seen[i] = [2]float64{min(f.seen[i][0], x), max(f.seen[i][1], x)}
		}
	}
	f.solved = e.LinearModel().Fit(f.tallies)
	var err error
	if f.rho, err = f.temper(); err != nil {
		return nil, err
	}
	f.posterior, f.nominal = f.solved.Posterior(f.alpha), f.solved.Posterior(1)
	f.lackOfFit, f.miss = f.checkShape()
	if f.posterior != nil && f.units > 0 {
		f.optimum, f.predictions = new(f.posterior.Optimum(f.points, f.metric.Direction.Sign())), f.posterior.Predict(f.points)
		f.level = max(math.Abs(stat.Mean(f.predictions.Means, nil)), f.posterior.NoiseSD/10)
		f.widening = f.posterior.Reach(intervalMass) / robustbed.Z95
	}
	return f, nil
}

func (f *fit) Alpha() float64 { return f.alpha }

func (f *fit) key(point int) string { return f.Experiment.PointArm(f.points[point]).Key }

// pointTallies merges the days of each period and point, so that the cost of a
// fit does not grow with them. Each day of a dated import is a period of its own.
func pointTallies(tallies []counting.Tally, metric int, points [][]float64) []robustbed.PointTally {
	var merged []robustbed.PointTally
	var totals []counting.Moments
	var current counting.Cell
	// places holds one more than the index in merged of each point's latest tally.
	period, places := 0, make([]int, len(points))
	for _, tally := range tallies {
		if metric >= len(tally.Metrics) || tally.Metrics[metric].Units == 0 {
			continue
		}
		if tally.Period != current.Period || tally.Period == counting.DatedImport && tally.Day != current.Day {
			period, current = period+1, tally.Cell
		}
		i := places[tally.Arm] - 1
		if i < 0 || merged[i].Period != period {
			i, places[tally.Arm] = len(merged), len(merged)+1
			merged, totals = append(merged, robustbed.PointTally{Period: period, Point: points[tally.Arm]}), append(totals, counting.Moments{})
		}
		outcome := tally.Metrics[metric]
		outcome.Spread = max(outcome.Spread, 0)
		totals[i] = totals[i].Plus(outcome)
		if units := float64(outcome.Units); tally.Period >= counting.DatedImport {
			merged[i].Days = append(merged[i].Days, robustbed.DayTally{Day: tally.Day, Units: units, Mean: outcome.Sum / units, Spread: outcome.Spread})
		}
	}
	for i, total := range totals {
		units := float64(total.Units)
		merged[i].Units, merged[i].Mean, merged[i].Spread = units, total.Sum/units, total.Spread
	}
	return merged
}
