package curve

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/analysis/model"
	"temper/internal/robustbed"
	"temper/internal/robustbed/departure"
	"temper/internal/robustbed/linear"
)

const (
	intervalMass = 0.95
	// mostImportedPoints bounds the list of them in a report.
	mostImportedPoints = 100
)

func (f *fit) Estimates() []model.ArmEstimate {
	estimates := make([]model.ArmEstimate, f.own)
	if f.tempered == nil {
		return estimates
	}
	nominal := f.plainPosteriors(f.plain(1), f.points[:f.own])
	for _, j := range f.active {
		posterior := f.posteriorOf(f.tempered.Estimates[j], robustbed.Z95)
		payoff := f.payoffOf(f.points[j], posterior)
		estimates[j] = model.ArmEstimate{Posterior: posterior, Nominal: nominal[j], Payoff: payoff}
	}
	return estimates
}

// posteriorOf takes the ends of its interval from the model's scale, so a rate's lie within 0 and 1.
func (f *fit) posteriorOf(e departure.Estimate, reach float64) *model.Posterior {
	ends := e.Link.Interval(reach)
	return &model.Posterior{Mean: e.Mean, SD: e.SD, Interval: model.Interval{min(f.tempered.Mean(ends[0]), e.Mean), max(f.tempered.Mean(ends[1]), e.Mean)}}
}

func (f *fit) posteriorAt(point []float64) *model.Posterior {
	return f.posteriorOf(f.tempered.Estimate(f.tempered.Row(point)), robustbed.Z95)
}

// plainPosteriors gives what the terms alone say about each point. All are nil if plain is.
func (f *fit) plainPosteriors(plain *linear.Posterior, points [][]float64) []*model.Posterior {
	posteriors := make([]*model.Posterior, len(points))
	if plain != nil {
		reach := plain.Reach(intervalMass)
		for j, link := range plain.Predict(points) {
			posteriors[j] = f.posteriorOf(f.tempered.FromLink(link), reach)
		}
	}
	return posteriors
}

// payoffOf is nil without a payoff, and at a point between or beyond the levels at which it is undefined.
func (f *fit) payoffOf(point []float64, rate *model.Posterior) *model.Payoff {
	each := f.payoff(point)
	if f.settings.Payoff == "" || rate == nil || math.IsNaN(each) {
		return nil
	}
	return model.PayoffOf(each, rate)
}

func (f *fit) Describe(p model.Proposal, inForce []float64) model.Section {
	plain, nominal, rankings := f.plain(f.alpha), f.plain(1), f.rankings()
	report := &model.CurveReport{Coefficients: f.coefficients(plain, nominal), LackOfFit: f.checkShape(), ImportedPoints: f.importedPoints()}
	if f.control >= 0 {
		report.Control = new(f.key(f.control))
	}
	if sd, ok := f.solved.ResidualSD(); ok && !f.settings.Type.Converts() {
		report.ResidualSD = &sd
	}
	var best []float64
	if f.tempered != nil {
		best = f.bestValue(plain, report.LackOfFit.MissingTerm == nil)
		report.BestPoint = f.bestPoint(best, rankings)
	}
	report.Curve = f.curves(best, nominal, inForce, func([]float64) float64 { return 1 })
	if best != nil && f.settings.Payoff != "" {
		report.PayoffCurve = f.curves(best, nominal, inForce, f.payoff)
	}
	return model.Section{
		AlphaReason: f.alphaReason, Rho: f.rho(nominal), Information: f.information(plain, nominal, p), Checks: f.checks(report.LackOfFit), Rankings: rankings,
		Curve: report, Reason: f.reason(p), Inputs: splitInputs{
			f.Experiment.Goal, f.alpha, p.Lambda, p.Horizon, p.MinShare, f.all.Units, p.Gap, f.doubt(), p.Relevance, p.Harmful, report.Coefficients,
		},
	}
}

// information is undefined under a flat prior, against which any data teaches infinitely much.
func (f *fit) information(plain, nominal *linear.Posterior, p model.Proposal) (information model.Information) {
	if f.settings.Prior == nil || plain == nil || nominal == nil {
		return information
	}
	information.Expected = plain.Information(f.points[:f.own], floats.ScaleTo(make([]float64, f.own), p.Horizon, p.Split))
	if realized, ok := nominal.RealizedInformation(f.alpha); ok {
		information.Realized = &realized
	}
	return information
}

func (f *fit) coefficients(plain, nominal *linear.Posterior) []model.Coefficient {
	var coefficients []model.Coefficient
	for _, name := range f.settings.TermNames() {
		coefficients = append(coefficients, model.Coefficient{Term: name})
	}
	if plain != nil {
		reach := plain.Reach(intervalMass)
		for i, estimate := range plain.Coefficients() {
			c := &coefficients[i]
			c.Mean, c.StandardError, c.Interval = &estimate.Mean, &estimate.Scale, new(estimate.Interval(reach))
		}
	}
	if nominal != nil {
		reach := nominal.Reach(intervalMass)
		for i, estimate := range nominal.Coefficients() {
			c := &coefficients[i]
			c.NominalMean, c.NominalStandardError, c.NominalInterval = &estimate.Mean, &estimate.Scale, new(estimate.Interval(reach))
		}
	}
	return coefficients
}

// importedPoints lists those with the most units, in the order of their factors.
func (f *fit) importedPoints() (listed []model.ImportedPoint) {
	var filled []int
	for j := f.own; j < len(f.points); j++ {
		if f.observed[j].Units > 0 {
			filled = append(filled, j)
		}
	}
	filled = foremost(filled, mostImportedPoints, func(j int) float64 { return float64(f.observed[j].Units) })
	slices.SortFunc(filled, func(i, j int) int { return slices.Compare(f.points[i], f.points[j]) })
	for _, j := range filled {
		arm := f.settings.PointArm(f.points[j])
		point := model.ImportedPoint{Key: arm.Key, Value: arm.Value, Units: f.observed[j].Units}
		point.ObservedMean = f.observed[j].Sum / float64(point.Units)
		if f.tempered != nil {
			point.Posterior = f.posteriorAt(f.points[j])
			point.Payoff = f.payoffOf(f.points[j], point.Posterior)
			point.Payoff.Observe(&point.ObservedMean)
		}
		listed = append(listed, point)
	}
	return listed
}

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
			level := model.CurveLevel{X: sums.x, Units: int64(sums.units), Share: sums.share}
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
	for j, point := range f.observed {
		if x := f.points[j][factor]; point.Units > 0 {
			level := sums[x]
			level.x, level.units, level.observed = x, level.units+float64(point.Units), level.observed+point.Sum
			sums[x] = level
		}
	}
	for t, tally := range f.tallies {
		level, units := sums[tally.Point[factor]], tally.Units/f.adjustment.Worth(tally.Index)
		level.adjusted, level.fitted = level.adjusted+units*tally.Mean, level.fitted+units*fitted[t]
		sums[level.x] = level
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
