package arms

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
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
		AlphaReason: f.alphaReason, Rho: rho, Information: f.informationReport(p), Rankings: rankings,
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

// reason says in words why the split in force gives way to the proposal.
func (f *fit) reason(p model.Proposal, rankings []model.Ranking) string {
	goal, arms, before := f.Experiment.Goal, f.Experiment.Arms, f.Policy().Split
	if goal == experiment.Fixed {
		if arms[0].Weight == nil {
			return "The goal is fixed, so the arms share traffic evenly."
		}
		return "The goal is fixed, so the split follows the arms' weights."
	}
	if len(before) != len(p.Split) {
		return prose.Sprintf("The split starts from the arms' priors and weights, for the goal %s.", goal)
	}
	change := floats.SubTo(make([]float64, len(before)), p.Split, before)
	up, down := floats.MaxIdx(change), floats.MinIdx(change)
	if change[up] < 0.001 {
		return "The split stays as it was."
	}

	cause := "more units now teach more about " + arms[up].Key
	switch {
	case arms[down].Retired:
		cause = arms[down].Key + " is retired"
	case slices.Contains(p.Harmful, down):
		cause = arms[down].Key + " harms a guardrail"
	case rankings[up].ProbabilityBest == nil:
		// Until every arm has data, the probabilities come from priors and are not quoted.
	case p.Relevance != nil && goal == experiment.PickWinner:
		cause = "more units for " + arms[up].Key + " now do more to show which arm is best"
	case p.Relevance != nil && *rankings[up].ProbabilityBest > *rankings[down].ProbabilityBest:
		cause = prose.Sprintf("they are now %s and %s likely to be best",
			prose.Likelihood(*rankings[up].ProbabilityBest), prose.Likelihood(*rankings[down].ProbabilityBest))
	case p.Relevance != nil:
		cause = prose.Sprintf("%s is %s likely to be best, and has had few units for that chance", arms[up].Key, prose.Likelihood(*rankings[up].ProbabilityBest))
	}
	return prose.Sprintf("The share of %s rose from %.1f%% to %.1f%% and that of %s fell from %.1f%% to %.1f%%, because %s.",
		arms[up].Key, 100*before[up], 100*p.Split[up], arms[down].Key, 100*before[down], 100*p.Split[down], cause)
}
