package curve

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/analysis/model"
	"temper/internal/robustbed/linear"
)

const (
	curvePoints = 61
	// mostImportedLevels is how many entries a factor's imported values may add to its own levels.
	mostImportedLevels = 30
)

// curves slices the fit along each factor, through the best point, which is nil while there is no fit.
func (f *fit) curves(best []float64, nominal *linear.Posterior, split []float64) (outcome, payoff []model.FactorCurve) {
	var fitted []float64
	if best != nil {
		fitted = f.tempered.Fitted()
	}
	points := f.pointSums(fitted)
	for i, factor := range f.settings.Factors {
		at := func(x float64) []float64 { return slices.Replace(slices.Clone(best), i, i+1, x) }
		curve := model.FactorCurve{Factor: factor.Name}
		for _, sums := range f.levelSums(i, split, points) {
			level := model.CurveLevel{X: sums.x, Units: int64(sums.units), Share: sums.share}
			if sums.units > 0 {
				level.ObservedMean, level.AdjustedMean = new(sums.observed/sums.units), new(sums.observed/sums.units)
			}
			if v := f.tempered; sums.units > 0 && best != nil {
				// The level is as far from the slice as its units are from what was fitted to them.
				link := v.Link(v.Centre().Draw(v.Row(at(sums.x)), nil)) + v.Link(sums.adjusted/sums.units) - v.Link(sums.fitted/sums.units)
				if !math.IsNaN(link) {
					level.AdjustedMean = new(v.Mean(link))
				}
			}
			curve.Levels = append(curve.Levels, level)
		}
		if best != nil {
			curve.Fitted = f.slice(i, at, nominal)
		}
		if outcome = append(outcome, curve); best != nil && f.settings.Payoff != "" {
			payoff = append(payoff, f.timesPayoff(curve, at))
		}
	}
	return outcome, payoff
}

func (f *fit) slice(factor int, at func(x float64) []float64, nominal *linear.Posterior) (curve []model.CurvePoint) {
	span, seen := f.settings.Factors[factor], f.solved.Seen[factor]
	var points [][]float64
	for _, x := range floats.Span(make([]float64, curvePoints), min(span.Min, seen[0]), max(span.Max, seen[1])) {
		points = append(points, at(x))
	}
	for k, plain := range f.plainPosteriors(nominal, points) {
		posterior := f.posteriorAt(points[k])
		curve = append(curve, model.CurvePoint{X: points[k][factor], Mean: posterior.Mean, Interval: (*[2]float64)(&posterior.Interval)})
		if plain != nil {
			curve[k].NominalInterval = (*[2]float64)(&plain.Interval)
		}
	}
	return curve
}

// timesPayoff leaves out the places at which the payoff is undefined.
func (f *fit) timesPayoff(rates model.FactorCurve, at func(x float64) []float64) model.FactorCurve {
	curve := model.FactorCurve{Factor: rates.Factor}
	for _, p := range rates.Fitted {
		if each := f.payoff(at(p.X)); !math.IsNaN(each) {
			curve.Fitted = append(curve.Fitted, model.CurvePoint{
				X: p.X, Mean: each * p.Mean, Interval: timesInterval(each, p.Interval), NominalInterval: timesInterval(each, p.NominalInterval),
			})
		}
	}
	for _, level := range rates.Levels {
		if each := f.payoff(at(level.X)); !math.IsNaN(each) {
			level.ObservedMean, level.AdjustedMean = times(each, level.ObservedMean), times(each, level.AdjustedMean)
			curve.Levels = append(curve.Levels, level)
		}
	}
	return curve
}

// levelSums adds up the units at one value of a factor, or at neighbouring values.
type levelSums struct {
	own             bool
	x, share, units float64
	// These sum the outcomes as they were, as the fit read them, and as it expected them.
	observed, adjusted, fitted float64
}

func (l *levelSums) absorb(other levelSums) {
	l.units, l.observed, l.adjusted, l.fitted = l.units+other.units, l.observed+other.observed, l.adjusted+other.adjusted, l.fitted+other.fitted
	l.x += (other.x - l.x) * other.units / l.units
}

// pointSums sums the tallies by point. fitted follows them, or is nil.
func (f *fit) pointSums(fitted []float64) []levelSums {
	points := make([]levelSums, len(f.points))
	for t, tally := range f.tallies {
		point := &points[tally.Index]
		if point.units, point.adjusted = point.units+tally.Units, point.adjusted+tally.Units*tally.Mean; fitted != nil {
			point.fitted += tally.Units * fitted[t]
		}
	}
	return points
}

// levelSums sums the points by one factor's value, in rising order.
func (f *fit) levelSums(factor int, split []float64, points []levelSums) []levelSums {
	sums := map[float64]levelSums{}
	for j, point := range f.points[:f.own] {
		x := point[factor]
		sums[x] = levelSums{own: true, x: x, share: sums[x].share + split[j]}
	}
	ownLevels := len(sums)
	for j, point := range points {
		if x, units := f.points[j][factor], float64(f.observed[j].Units); units > 0 {
			level, scale := sums[x], units/point.units
			level.x = x
			level.absorb(levelSums{x: x, units: units, observed: f.observed[j].Sum, adjusted: scale * point.adjusted, fitted: scale * point.fitted})
			sums[x] = level
		}
	}

	var own, imported []levelSums
	perEntry, taken := (len(sums)-ownLevels+mostImportedLevels-1)/mostImportedLevels, 0
	for _, x := range slices.Sorted(maps.Keys(sums)) {
		switch {
		case sums[x].own:
			own = append(own, sums[x])
			continue
		case taken%perEntry == 0:
			imported = append(imported, sums[x])
		default:
			imported[len(imported)-1].absorb(sums[x])
		}
		taken++
	}
	return slices.SortedStableFunc(slices.Values(slices.Concat(own, imported)), func(a, b levelSums) int { return cmp.Compare(a.x, b.x) })
}
