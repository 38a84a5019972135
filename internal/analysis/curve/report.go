package curve

import (
	"cmp"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/analysis/model"
	"temper/internal/robustbed"
)

const (
	intervalMass = 0.95
	curvePoints  = 61
	// mostImportedLevels is how many entries a factor's imported values may add to its own levels.
	mostImportedLevels = 30
)

func (f *fit) Estimates() []model.ArmEstimate {
	estimates := make([]model.ArmEstimate, len(f.points))
	if f.optimum == nil {
		return estimates
	}
	for j, posterior := range pointPosteriors(f.posterior, f.predictions) {
		estimates[j].Posterior = &posterior
	}
	if f.nominal != nil {
		for j, posterior := range pointPosteriors(f.nominal, f.nominal.Predict(f.points)) {
			estimates[j].Nominal = &posterior
		}
	}
	return estimates
}

func (f *fit) Describe(p model.Proposal, inForce []float64) model.Section {
	curve := &model.LinearReport{Coefficients: f.coefficients(), Curve: f.curves(inForce), LackOfFit: f.lackOfFit}
	if sd, ok := f.solved.ResidualSD(); ok {
		curve.ResidualSD = &sd
	}
	rankings := make([]model.Ranking, len(f.points))
	if f.optimum != nil {
		curve.BestPoint = f.bestPoint()
		for j := range rankings {
			rankings[j] = model.Ranking{ProbabilityBest: &f.optimum.ProbabilityBest[j], ExpectedLoss: &f.optimum.ExpectedLoss[j]}
		}
	}
	return model.Section{
		AlphaReason: f.alphaReason, Rho: f.rho, Information: f.information(p.Split, p.Horizon), Checks: f.checks(), Rankings: rankings, Curve: curve,
		Reason: f.reason(p.Split), Inputs: splitInputs{f.Experiment.Goal, f.alpha, p.Lambda, p.Horizon, p.MinShare, f.units, p.Gap, curve.Coefficients},
	}
}

func (f *fit) coefficients() []model.Coefficient {
	var coefficients []model.Coefficient
	for _, name := range f.Experiment.TermNames() {
		coefficients = append(coefficients, model.Coefficient{Term: name})
	}
	if f.posterior != nil {
		reach := f.posterior.Reach(intervalMass)
		for i, estimate := range f.posterior.Coefficients() {
			c := &coefficients[i]
			c.Mean, c.StandardError, c.Interval = &estimate.Mean, &estimate.Scale, new(estimate.Interval(reach))
		}
	}
	if f.nominal != nil {
		reach := f.nominal.Reach(intervalMass)
		for i, estimate := range f.nominal.Coefficients() {
			c := &coefficients[i]
			c.NominalMean, c.NominalStandardError, c.NominalInterval = &estimate.Mean, &estimate.Scale, new(estimate.Interval(reach))
		}
	}
	return coefficients
}

// pointPosteriors gives the belief about each point's mean outcome.
func pointPosteriors(belief *robustbed.LinearPosterior, predictions robustbed.Predictions) []model.Posterior {
	var posteriors []model.Posterior
	reach := belief.Reach(intervalMass)
	for _, estimate := range predictions.Estimates() {
		posteriors = append(posteriors, model.Posterior{Mean: estimate.Mean, SD: estimate.Scale, Interval: estimate.Interval(reach)})
	}
	return posteriors
}

func (f *fit) curves(split []float64) []model.FactorCurve {
	observed := make([]float64, len(f.tallies))
	for t, tally := range f.tallies {
		observed[t] = tally.Mean
	}
	adjusted := slices.Repeat([][]float64{observed}, len(f.Experiment.Factors))
	if f.posterior != nil {
		adjusted = f.posterior.PartialOutcomes()
	}
	var curves []model.FactorCurve
	for i, factor := range f.Experiment.Factors {
		curves = append(curves, model.FactorCurve{Factor: factor.Name, Fitted: f.fitted(i), Levels: f.levels(i, split, adjusted[i])})
	}
	return curves
}

func (f *fit) fitted(factor int) []model.CurvePoint {
	if f.posterior == nil {
		return nil
	}
	span, seen := f.Experiment.Factors[factor], f.seen[factor]
	xs := floats.Span(make([]float64, curvePoints), min(span.Min, seen[0]), max(span.Max, seen[1]))
	curve := make([]model.CurvePoint, len(xs))
	reach := f.posterior.Reach(intervalMass)
	for k, estimate := range f.posterior.Along(factor, xs) {
		curve[k] = model.CurvePoint{X: xs[k], Mean: estimate.Mean, Interval: new(estimate.Interval(reach))}
	}
	if f.nominal != nil {
		reach := f.nominal.Reach(intervalMass)
		for k, estimate := range f.nominal.Along(factor, xs) {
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

// levels sums the tallies by one factor's value. adjusted holds each tally's mean without the other factors' effects.
func (f *fit) levels(factor int, split, adjusted []float64) []model.CurveLevel {
	sums := map[float64]levelSums{}
	for j, point := range f.points {
		x := point[factor]
		sums[x] = levelSums{own: true, x: x, share: sums[x].share + split[j]}
	}
	ownLevels := len(sums)
	for t, tally := range f.observed {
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

	var levels []model.CurveLevel
	for _, l := range slices.Concat(own, imported) {
		level := model.CurveLevel{X: l.x, Units: int64(l.units), Share: l.share}
		if l.units > 0 {
			level.ObservedMean, level.AdjustedMean = new(l.observed/l.units), new(l.adjusted/l.units)
		}
		levels = append(levels, level)
	}
	slices.SortStableFunc(levels, func(a, b model.CurveLevel) int { return cmp.Compare(a.X, b.X) })
	return levels
}
