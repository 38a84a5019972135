package curve

import (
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
