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
// Outcomes are multiplied by their worth at each point, and the places at which that is undefined are left out.
func (f *fit) curves(best []float64, nominal *linear.Posterior, split []float64, worth func(point []float64) float64) (curves []model.FactorCurve) {
	v, fitted := f.tempered, make([]float64, len(f.tallies))
	if best != nil {
		fitted = v.Fitted()
	}
	for i, factor := range f.settings.Factors {
		at := func(x float64) []float64 { return slices.Replace(slices.Clone(best), i, i+1, x) }
		curve := model.FactorCurve{Factor: factor.Name}
		for _, sums := range f.levelSums(i, split, fitted) {
			observed := sums.observed / sums.units
			each, adjusted := 1.0, observed
			if best != nil {
				each = worth(at(sums.x))
				// The level is as far from the slice as its units are from what was fitted to them.
				link := v.Link(v.Centre().Draw(v.Row(at(sums.x)), nil)) + v.Link(sums.adjusted/sums.units) - v.Link(sums.fitted/sums.units)
				if !math.IsNaN(link) {
					adjusted = v.Mean(link)
				}
			}
			level := model.CurveLevel{X: sums.x, Units: int64(math.Round(sums.units)), Share: sums.share}
			if sums.units > 0 {
				level.ObservedMean, level.AdjustedMean = new(each*observed), new(each*adjusted)
			}
			if !math.IsNaN(each) {
				curve.Levels = append(curve.Levels, level)
			}
		}
		if best != nil {
			curve.Fitted = f.slice(i, at, nominal, worth)
		}
		curves = append(curves, curve)
	}
	return curves
}

func (f *fit) slice(factor int, at func(x float64) []float64, nominal *linear.Posterior, worth func([]float64) float64) (curve []model.CurvePoint) {
	span, seen := f.settings.Factors[factor], f.solved.Seen[factor]
	var points [][]float64
	for _, x := range floats.Span(make([]float64, curvePoints), min(span.Min, seen[0]), max(span.Max, seen[1])) {
		points = append(points, at(x))
	}
	for k, plain := range f.plainPosteriors(nominal, points) {
		each := worth(points[k])
		if math.IsNaN(each) {
			continue
		}
		earned := model.PayoffOf(each, f.posteriorAt(points[k]))
		entry := model.CurvePoint{X: points[k][factor], Mean: earned.Mean, Interval: (*[2]float64)(&earned.Interval)}
		if plain != nil {
			entry.NominalInterval = (*[2]float64)(&model.PayoffOf(each, plain).Interval)
		}
		curve = append(curve, entry)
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

// levelSums sums the tallies, which fitted follows, by one factor's value, in rising order.
func (f *fit) levelSums(factor int, split, fitted []float64) []levelSums {
	sums := map[float64]levelSums{}
	for j, point := range f.points[:f.own] {
		x := point[factor]
		sums[x] = levelSums{own: true, x: x, share: sums[x].share + split[j]}
	}
	ownLevels := len(sums)
	for t, tally := range f.tallies {
		x, units, point := tally.Point[factor], tally.Units/f.adjustment.Worth(tally.Index), f.observed[tally.Index]
		level := sums[x]
		level.x = x
		level.absorb(levelSums{x: x, units: units, observed: units / float64(point.Units) * point.Sum, adjusted: units * tally.Mean, fitted: units * fitted[t]})
		sums[x] = level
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
