package analysis

import (
	"cmp"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/robustbed"
)

const (
	intervalMass = 0.95
	curvePoints  = 61
	// mostImportedLevels is how many entries a factor's imported values may add to its own levels.
	mostImportedLevels = 30
)

func (a *linearAnalysis) coefficients() []Coefficient {
	var coefficients []Coefficient
	for _, name := range a.Experiment.TermNames() {
		coefficients = append(coefficients, Coefficient{Term: name})
	}
	if a.posterior != nil {
		reach := a.posterior.Reach(intervalMass)
		for i, estimate := range a.posterior.Coefficients() {
			c := &coefficients[i]
			c.Mean, c.StandardError, c.Interval = &estimate.Mean, &estimate.Scale, new(estimate.Interval(reach))
		}
	}
	if a.nominal != nil {
		reach := a.nominal.Reach(intervalMass)
		for i, estimate := range a.nominal.Coefficients() {
			c := &coefficients[i]
			c.NominalMean, c.NominalStandardError, c.NominalInterval = &estimate.Mean, &estimate.Scale, new(estimate.Interval(reach))
		}
	}
	return coefficients
}

// pointPosteriors gives the belief about each point's mean outcome.
func pointPosteriors(belief *robustbed.LinearPosterior, predictions robustbed.Predictions) []Posterior {
	var posteriors []Posterior
	reach := belief.Reach(intervalMass)
	for _, estimate := range predictions.Estimates() {
		posteriors = append(posteriors, Posterior{Mean: estimate.Mean, SD: estimate.Scale, Interval: estimate.Interval(reach)})
	}
	return posteriors
}

func (a *linearAnalysis) curves(split []float64) []FactorCurve {
	observed := make([]float64, len(a.tallies))
	for t, tally := range a.tallies {
		observed[t] = tally.Mean
	}
	adjusted := slices.Repeat([][]float64{observed}, len(a.Experiment.Factors))
	if a.posterior != nil {
		adjusted = a.posterior.PartialOutcomes()
	}
	var curves []FactorCurve
	for i, factor := range a.Experiment.Factors {
		curves = append(curves, FactorCurve{Factor: factor.Name, Fitted: a.fitted(i), Levels: a.levels(i, split, adjusted[i])})
	}
	return curves
}

func (a *linearAnalysis) fitted(factor int) []CurvePoint {
	if a.posterior == nil {
		return nil
	}
	f, seen := a.Experiment.Factors[factor], a.seen[factor]
	xs := floats.Span(make([]float64, curvePoints), min(f.Min, seen[0]), max(f.Max, seen[1]))
	curve := make([]CurvePoint, len(xs))
	reach := a.posterior.Reach(intervalMass)
	for k, estimate := range a.posterior.Along(factor, xs) {
		curve[k] = CurvePoint{X: xs[k], Mean: estimate.Mean, Interval: new(estimate.Interval(reach))}
	}
	if a.nominal != nil {
		reach := a.nominal.Reach(intervalMass)
		for k, estimate := range a.nominal.Along(factor, xs) {
			curve[k].NominalInterval = new(estimate.Interval(reach))
		}
	}
	return curve
}

// levelSums adds up the units at one value of a factor, or at neighbouring values.
type levelSums struct {
	own                       bool
	x, share                  float64
	units, observed, adjusted float64
}

func (l *levelSums) absorb(other levelSums) {
	l.units, l.observed, l.adjusted = l.units+other.units, l.observed+other.observed, l.adjusted+other.adjusted
	l.x += (other.x - l.x) * other.units / l.units
}

// levels takes each tally's adjusted mean.
func (a *linearAnalysis) levels(factor int, split, adjusted []float64) []CurveLevel {
	sums := map[float64]levelSums{}
	for j, point := range a.points {
		x := point[factor]
		sums[x] = levelSums{own: true, x: x, share: sums[x].share + split[j]}
	}
	ownLevels := len(sums)
	for t, tally := range a.tallies {
		x := tally.Point[factor]
		level := sums[x]
		level.x = x
		level.absorb(levelSums{x: x, units: tally.Units, observed: tally.Units * tally.Mean, adjusted: tally.Units * adjusted[t]})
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

	var levels []CurveLevel
	for _, l := range slices.Concat(own, imported) {
		level := CurveLevel{X: l.x, Units: int64(l.units), Share: l.share}
		if l.units > 0 {
			level.ObservedMean, level.AdjustedMean = new(l.observed/l.units), new(l.adjusted/l.units)
		}
		levels = append(levels, level)
	}
	slices.SortStableFunc(levels, func(a, b CurveLevel) int { return cmp.Compare(a.X, b.X) })
	return levels
}
