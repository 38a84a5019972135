package arms

import (
	"slices"

	"temper/internal/analysis/model"
	"temper/internal/experiment"
)

func (f *fit) Estimates() []model.ArmEstimate {
	nominal, estimates := f.beliefsAt(1), make([]model.ArmEstimate, len(f.totals))
	for arm, units := range f.adjusted.Units {
		if f.measured(arm) {
			estimates[arm].Posterior, estimates[arm].Nominal = model.PosteriorOf(f.beliefs[arm]), model.PosteriorOf(nominal[arm])
		}
		if f.sample(arm) > 0 {
			estimates[arm].EffectiveUnits, estimates[arm].Adjusted = &units, new(f.adjusted.Sums[arm]/units)
		}
	}
	return estimates
}

func (f *fit) Describe(p model.Proposal, _ []float64) model.Section {
	rankings, rho := make([]model.Ranking, len(f.totals)), f.Experiment.Rho
	if f.rankable() && !slices.ContainsFunc(f.active, func(arm int) bool { return !f.measured(arm) }) {
		probability, expectedLoss := f.ranking(f.active, f.beliefs)
		for i, arm := range f.active {
			rankings[arm] = model.Ranking{ProbabilityBest: &probability[i], ExpectedLoss: &expectedLoss[i]}
		}
	}
	if rho == nil {
		rho = new(rhoAt(f.Experiment.Definition, f.alpha))
	}
	return model.Section{
		AlphaReason: f.alphaReason(), Rho: rho, Information: f.informationReport(p), Rankings: rankings,
		Reason: f.reason(p, rankings), Inputs: f.inputs(p),
	}
}

func (f *fit) informationReport(p model.Proposal) model.Information {
	var expected, realized float64
	for _, arm := range f.active {
		if f.beliefs[arm] == nil {
			return model.Information{}
		}
		expected += f.information(arm, p.Split[arm]*p.Horizon)
	}
	if f.metric.Type != experiment.Conversion {
		return model.Information{Expected: &expected}
	}
	for arm, prior := range f.priors {
		realized += prior.RealizedInformation(f.adjusted.Sums[arm], f.adjusted.Units[arm], f.alpha)
	}
	return model.Information{Expected: &expected, Realized: &realized}
}
