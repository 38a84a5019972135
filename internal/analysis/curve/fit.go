// Package curve is the model for linear and logistic experiments, whose arms are points of numeric factors.
// The coefficients are those of the chosen terms. All that ranks points also allows for the terms missing the shape.
package curve

import (
	"cmp"
	"math"
	"slices"

	"temper/internal/analysis/model"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed"
	"temper/internal/robustbed/departure"
	"temper/internal/robustbed/linear"
)

// family is all that differs between a curve of values and a curve of conversions.
type family interface {
	// likelihood is nil while the data determine no fit.
	likelihood(shape *departure.Shape, data departure.Data) *departure.Likelihood
	// measureAlpha gives the α that the data call for, and why. discount is the part of it that the likelihood does not already allow for.
	measureAlpha() (alpha, discount float64, reason string)
	// plain is the posterior of the terms alone, or nil while there is none.
	plain(alpha float64) *linear.Posterior
	// probes tries each of the next terms.
	probes() []linear.Probe
	// unitPrecision is that of one unit at a point, on the model's scale.
	unitPrecision(point int) float64
}

// fit is what the tallies say about one metric along the factors.
type fit struct {
	model.Input
	family
	metric experiment.Metric
	// settings is the experiment's model as it applies to this metric.
	settings experiment.Model
	// points holds the experiment's own, and then the imported ones. active lists the own ones that are not retired.
	points [][]float64
	own    int
	active []int
	// control is −1 where there is none.
	control int
	span    model.Span
	// payoff is what the outcome is multiplied by at a point, and payoffs that at each own point.
	payoff  func(point []float64) float64
	payoffs []float64

	// tallies holds the outcomes by period and point. observed holds each point's as they were before any adjustment.
	tallies  []linear.PointTally
	observed []counting.Moments
	all      counting.Moments
	// adjustment is what the covariates did to the tallies, or nil.
	adjustment *model.Adjustment
	// seen holds the lowest and the highest value of each factor in tallies.
	seen [][2]float64
	// solved is the least squares fit of the terms, which also tells whether the points can determine them.
	solved *linear.Fit

	alpha       float64
	alphaReason string
	// judged is not tempered, since the fit of the lasting lead allows for the days itself. Both are nil while there is no fit.
	judged, tempered *view
	calendar         departure.Calendar
	// wander is the evidence of wandering among all points. It is nil where they are too few or too many.
	wander *robustbed.WanderEvidence
	pairs  map[[2]int]*pair
	// asked counts the pairs that have been measured with each own point, as their first and as their second.
	asked [][2]int
}

// view is a belief, and what it says about each own point.
type view struct {
	*departure.Belief
	estimates []departure.Estimate
}

// Fit is the model.Model for a curve. A conversion metric gets a logistic one, and any other a linear one.
func Fit(in model.Input, metric int) (model.Fit, error) {
	e := in.Experiment
	f := &fit{Input: in, metric: e.Metrics()[metric], settings: e.Model, points: e.Points(), control: e.ControlArm(), pairs: map[[2]int]*pair{}}
	f.own, f.active, f.adjustment = len(f.points), experiment.ActiveArms(e.ServedArms()), in.Adjustment(metric)
	f.family, f.settings.Type = &linearFamily{fit: f}, experiment.Linear
	if f.metric.Type == experiment.Conversion {
		f.family, f.settings.Type = &logisticFamily{f, map[float64]*linear.Posterior{}}, experiment.Logistic
	}
	if metric > 0 {
		f.settings.Prior, f.settings.NoiseSD, f.settings.Payoff = nil, nil, ""
	}
	var err error
	if f.payoff, err = f.settings.PayoffFunc(); err != nil {
		return nil, err
	}
	for _, point := range f.points {
		f.payoffs = append(f.payoffs, f.payoff(point))
	}
	f.points, f.asked = append(f.points, in.ImportedPoints...), make([][2]int, f.own)
	f.tabulate(metric)
	// The input's tallies may be a copy that was made for this fit alone.
	f.span, f.Tallies = in.Span(), nil
	f.solved = f.settings.LinearModel().Fit(f.tallies)
	if err := f.giveAlpha(); err != nil {
		return nil, err
	}
	f.believe()
	return f, nil
}

func (f *fit) believe() {
	var likelihood *departure.Likelihood
	if len(f.tallies) > 0 {
		shape := departure.NewShape(f.solved, f.levels(), f.bumpedPoints())
		likelihood = f.likelihood(shape, f.data(shape))
	}
	if f.judged = f.viewAt(likelihood, 1); f.judged != nil {
		if f.calendar = f.judged.Calendar(); len(f.active) > 2 && f.own <= experiment.MaxArms {
			f.wander = new(f.calendar.Wander(f.own, f.linkLevel()))
		}
	}
	discount := f.alpha
	if f.alpha == 0 {
		f.alpha, discount, f.alphaReason = f.measureAlpha()
	}
	if f.tempered = f.judged; f.judged != nil && discount < 1 {
		f.tempered = f.viewAt(likelihood, discount)
	}
	switch {
	case f.tempered == nil || f.settings.Type == experiment.Linear && f.plain(f.alpha) == nil:
		f.judged, f.tempered = nil, nil
	case f.solved.Pooled && f.settings.AlphaFromData():
		// No day holds a comparison of its own, so only α can allow for the noise between days.
		f.judged, f.calendar = f.tempered, departure.Calendar{}
		clear(f.pairs)
	}
}

func (f *fit) viewAt(likelihood *departure.Likelihood, alpha float64) *view {
	if likelihood == nil {
		return nil
	}
	v := &view{Belief: likelihood.Posterior(alpha)}
	if v.Belief == nil {
		return nil
	}
	for _, row := range v.Rows {
		v.estimates = append(v.estimates, v.Estimate(row))
	}
	return v
}

func (f *fit) levels() (levels [][]float64) {
	for _, factor := range f.settings.Factors {
		levels = append(levels, factor.LevelValues())
	}
	return levels
}

// bumpedPoints gives the own points that get a departure of their own: all of them, or of too many those with the most units.
func (f *fit) bumpedPoints() (points [][]float64) {
	if f.own <= departure.MostBumps {
		return f.points[:f.own]
	}
	for _, j := range foremost(f.active, departure.MostBumps, func(j int) float64 { return float64(f.observed[j].Units) }) {
		if f.observed[j].Units > 0 {
			points = append(points, f.points[j])
		}
	}
	return points
}

// foremost keeps at most so many of some indexes, those with the highest scores, in rising order.
func foremost(indexes []int, most int, score func(int) float64) []int {
	ranked := slices.SortedStableFunc(slices.Values(indexes), func(i, j int) int { return cmp.Compare(score(j), score(i)) })
	return slices.Sorted(slices.Values(ranked[:min(most, len(ranked))]))
}

func (f *fit) data(shape *departure.Shape) departure.Data {
	data := departure.Data{Tallies: f.tallies, Points: f.points, Noiseless: f.Noiseless}
	for _, point := range f.points[:f.own] {
		data.Rows = append(data.Rows, shape.Row(point))
	}
	if f.solved.Pooled {
		data.Tallies = slices.Clone(f.tallies)
		for t := range data.Tallies {
			data.Tallies[t].Period = 0
		}
	}
	return data
}

func (f *fit) Alpha() float64 { return f.alpha }

func (f *fit) key(point int) string { return f.settings.PointArm(f.points[point]).Key }

// tabulate merges the days of each period and point, so that the cost of a
// fit does not grow with them. Each day of a dated import is a period of its own.
func (f *fit) tabulate(metric int) {
	var totals []counting.Moments
	var current counting.Cell
	adjustment := f.adjustment
	// places holds one more than the index in tallies of each point's latest.
	period, places := -1, make([]int, len(f.points))
	f.observed = make([]counting.Moments, len(f.points))
	// A point has no ratio until it has an event to divide by.
	sampled := make([]bool, len(f.points))
	for tally, outcome := range f.Outcomes(f.Tallies, metric) {
		sampled[tally.Arm] = sampled[tally.Arm] || outcome.Sample(f.metric) > 0
	}
	room := min(len(f.Tallies), len(f.points))
	f.tallies, totals = slices.Grow(f.tallies, room), slices.Grow(totals, room)
	for tally, outcome := range f.Outcomes(f.Tallies, metric) {
		if !sampled[tally.Arm] {
			continue
		}
		if period < 0 || !tally.SameSplit(current) {
			period, current = period+1, tally.Cell
		}
		i := places[tally.Arm] - 1
		if i < 0 || f.tallies[i].Period != period {
			i, places[tally.Arm] = len(f.tallies), len(f.tallies)+1
			f.tallies, totals = append(f.tallies, linear.PointTally{Period: period, Index: int(tally.Arm), Point: f.points[tally.Arm]}), append(totals, counting.Moments{})
		}
		outcome.Spread = max(outcome.Spread, 0)
		totals[i], f.observed[tally.Arm] = totals[i].Plus(outcome), f.observed[tally.Arm].Plus(outcome)
		if units := float64(outcome.Units); tally.Dated() {
			day := linear.DayTally{Day: tally.Day, Units: units * adjustment.Worth(int(tally.Arm)), Mean: outcome.Sum / units, Spread: outcome.Spread}
			f.tallies[i].Days = append(f.tallies[i].Days, day)
		}
	}
	f.seen = slices.Repeat([][2]float64{{math.Inf(1), math.Inf(-1)}}, len(f.settings.Factors))
	for t, total := range totals {
		tally, units := &f.tallies[t], float64(total.Units)
		tally.Units, tally.Mean, tally.Spread = units*adjustment.Worth(tally.Index), total.Sum/units, total.Spread
		if point := f.observed[tally.Index]; f.settings.Type == experiment.Logistic {
			// Adjustment can leave a point with fewer conversions than none, or more than all, which no rate fits.
			rate := point.Sum / float64(point.Units)
			tally.Mean += min(max(rate, 0), 1) - rate
		}
		for i, x := range tally.Point {
			f.seen[i] = [2]float64{min(f.seen[i][0], x), max(f.seen[i][1], x)}
		}
	}
	for j := range f.observed {
		if adjustment != nil && sampled[j] {
			f.observed[j] = adjustment.Observed[j]
		}
		f.all = f.all.Plus(f.observed[j])
	}
}
