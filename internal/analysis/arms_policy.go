package analysis

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"temper/internal/experiment"
	"temper/internal/robustbed"
)

const (
	// policySteps is how finely a design shares out traffic.
	policySteps = 100
	// defaultArmsLambda follows the information closely, yet keeps the split smooth.
	defaultArmsLambda = 200.0
	// defaultMinShare keeps every arm in every period, so that it can recover from bad luck.
	defaultMinShare = 0.01
	// earnPower sharpens probability best into the goal earn's relevance.
	// In simulation, higher powers locked onto a wrong arm too often.
	earnPower = 1.5
	// earnForesight multiplies earn's default horizon. Over a short one the split
	// lurches to make up for past shares, and lopsided periods compare arms badly.
	earnForesight = 4
)

// proposal is the split that the goal calls for now, and what led to it.
// Only split has an entry for a retired arm.
type proposal struct {
	split                     []float64
	horizon, lambda, minShare float64
	// weights is nil when the arms have none.
	weights []float64
	// relevance multiplies each arm's information. It is nil when all count alike.
	relevance []float64
}

func (a *armsAnalysis) propose() proposal {
	e, horizon := a.Experiment, a.units
	if e.Goal == experiment.Earn {
		horizon *= earnForesight
	}
	p := proposal{
		split:    make([]float64, len(e.Arms)),
		horizon:  float64(settingOr(e.Horizon, max(leastHorizon, horizon))),
		lambda:   settingOr(e.Lambda, defaultArmsLambda),
		minShare: settingOr(e.MinShare, defaultMinShare),
	}
	for _, arm := range a.active {
		p.split[arm] = settingOr(e.Arms[arm].Weight, 1)
		if e.Arms[arm].Weight != nil {
			p.weights = append(p.weights, p.split[arm])
		}
	}
	if e.Goal == experiment.Fixed {
		total := floats.Sum(p.split)
		for arm := range p.split {
			p.split[arm] /= total
		}
		return p
	}

	free := max(1-float64(len(a.active))*p.minShare, 0)
	p.relevance = a.relevance()
	information := make([][]float64, len(a.active))
	for i, arm := range a.active {
		information[i] = a.primary.informationCurve(arm, p.minShare*p.horizon, (p.minShare+free)*p.horizon, policySteps)
		if p.relevance != nil {
			floats.Scale(p.relevance[i], information[i])
		}
	}
	for i, share := range robustbed.NewGibbs(information, p.weights, p.lambda).MeanShare {
		p.split[a.active[i]] = p.minShare + free*share
	}
	return p
}

// informationCurve gives what evenly spaced numbers of further units would teach about an arm.
func (f *metricFit) informationCurve(arm int, least, most float64, steps int) []float64 {
	if belief, ok := f.beliefs[arm].(robustbed.Beta); ok {
		return belief.InformationCurve(least, most, steps, f.alpha)
	}
	curve := floats.Span(make([]float64, steps+1), least, most)
	for s, units := range curve {
		curve[s] = f.information(arm, units)
	}
	return curve
}

// information is what further units would teach about an arm.
func (f *metricFit) information(arm int, units float64) float64 {
	if belief, ok := f.beliefs[arm].(robustbed.Beta); ok {
		return belief.Information(units, f.alpha)
	}
	// For a mean, α and the variance cancel. An arm with no units counts as having one.
	return math.Log1p(units/max(f.adjusted.Units[arm], 1)) / 2
}

// rankable says whether the active arms' beliefs can be set against each other.
func (a *armsAnalysis) rankable() bool {
	first := -1
	for _, arm := range a.active {
		switch {
		case a.primary.beliefs[arm] == nil:
			return false
		case !a.primary.measured(arm):
		case first < 0:
			first = arm
		case !a.primary.adjusted.Connected(first, arm):
			return false
		}
	}
	return true
}

// ranking gives each active arm's probability best and expected loss. The arms must be rankable.
func (a *armsAnalysis) ranking(ofEveryArm []robustbed.Belief) (probability, expectedLoss []float64) {
	beliefs := make([]robustbed.Belief, len(a.active))
	for i, arm := range a.active {
		beliefs[i] = ofEveryArm[arm]
		if a.primary.Direction == experiment.Lower {
			beliefs[i] = beliefs[i].Mirror()
		}
	}
	return robustbed.ProbabilityBest(beliefs)
}

// relevance weighs the active arms for the goal, averaging 1, or gives nil when all count alike.
func (a *armsAnalysis) relevance() []float64 {
	if a.Experiment.Goal == experiment.Learn || len(a.active) == 1 || !a.rankable() {
		return nil
	}
	for _, arm := range a.active {
		// With no prior, a few values say too little to move traffic on.
		if a.primary.Type == experiment.Value && a.primary.totals[arm].Units < leastArmUnits {
			return nil
		}
	}
	beliefs := a.primary.beliefs
	if a.Experiment.Goal == experiment.Earn && a.primary.Type == experiment.Conversion && a.alphaFromData() {
		// More units on one day do not average that day's noise away, so exploring
		// more on account of it only costs conversions.
		beliefs = a.primary.beliefsAt(1)
	}
	relevance, _ := a.ranking(beliefs)
	switch best := floats.MaxIdx(relevance); {
	case a.Experiment.Goal == experiment.Earn:
		for i, p := range relevance {
			relevance[i] = math.Pow(p, earnPower)
		}
	case relevance[best] < 1-1e-4:
		for i, p := range relevance {
			relevance[i] = p * (1 - p)
		}
	default:
		relevance = a.challengers(best)
	}
	floats.Scale(float64(len(relevance))/floats.Sum(relevance), relevance)
	return relevance
}

// challengers is p(1 − p) up to a factor, for when the best arm's p rounds to 1.
// Its 1 − p is then the sum of the others' p, and each of those is a normal tail.
func (a *armsAnalysis) challengers(best int) []float64 {
	f, leader := a.primary, a.active[best]
	relevance := make([]float64, len(a.active))
	for i, arm := range a.active {
		sd := math.Sqrt(f.beliefs[arm].Variance() + f.beliefs[leader].Variance())
		relevance[i] = robustbed.LogNormalCDF((f.merit(arm) - f.merit(leader)) / sd)
	}
	relevance[best] = math.Inf(-1)
	logTotal := floats.LogSumExp(relevance)
	for i, logChance := range relevance {
		relevance[i] = math.Exp(logChance - logTotal)
	}
	relevance[best] = 1
	return relevance
}

// reason says in words why the split in force gives way to the proposal.
func (a *armsAnalysis) reason(p proposal, arms []ArmReport) string {
	goal, before := a.Experiment.Goal, a.policy().Split
	if goal == experiment.Fixed {
		if p.weights == nil {
			return "The goal is fixed, so the arms share traffic evenly."
		}
		return "The goal is fixed, so the split follows the arms' weights."
	}
	if len(before) != len(p.split) {
		return prose.Sprintf("The split starts from the arms' priors and weights, for the goal %s.", goal)
	}
	change := floats.SubTo(make([]float64, len(before)), p.split, before)
	up, down := floats.MaxIdx(change), floats.MinIdx(change)
	if change[up] < 0.001 {
		return "The split stays as it was."
	}

	cause := "more units now teach more about " + arms[up].Key
	switch {
	case arms[down].Retired:
		cause = arms[down].Key + " is retired"
	case p.relevance != nil && goal == experiment.PickWinner:
		cause = "more units for " + arms[up].Key + " now do more to settle which arm is best"
	case p.relevance != nil && *arms[up].ProbabilityBest > *arms[down].ProbabilityBest:
		cause = prose.Sprintf("they are now %s and %s likely to be best",
			likelihoodText(*arms[up].ProbabilityBest), likelihoodText(*arms[down].ProbabilityBest))
	case p.relevance != nil:
		cause = prose.Sprintf("%s is %s likely to be best, and has had few units for that chance", arms[up].Key, likelihoodText(*arms[up].ProbabilityBest))
	}
	return prose.Sprintf("The share of %s rose from %.1f%% to %.1f%% and that of %s fell from %.1f%% to %.1f%%, because %s.",
		arms[up].Key, 100*before[up], 100*p.split[up], arms[down].Key, 100*before[down], 100*p.split[down], cause)
}

// armsInputs is enough to compute a split again.
type armsInputs struct {
	Goal     experiment.Goal `json:"goal"`
	Alpha    float64         `json:"alpha"`
	Lambda   float64         `json:"lambda"`
	Horizon  float64         `json:"horizon"`
	MinShare float64         `json:"min_share"`
	Arms     []armInput      `json:"arms"`
}

type armInput struct {
	Key            string     `json:"key"`
	EffectiveUnits float64    `json:"effective_units"`
	Posterior      *Posterior `json:"posterior"`
	Relevance      float64    `json:"relevance"`
	Weight         *float64   `json:"weight,omitzero"`
}

func (a *armsAnalysis) inputs(p proposal, arms []ArmReport) armsInputs {
	inputs := armsInputs{Goal: a.Experiment.Goal, Alpha: a.primary.alpha, Lambda: p.lambda, Horizon: p.horizon, MinShare: p.minShare}
	for i, arm := range a.active {
		input := armInput{a.key(arm), a.primary.adjusted.Units[arm], arms[arm].Posterior, 1, a.Experiment.Arms[arm].Weight}
		if p.relevance != nil {
			input.Relevance = p.relevance[i]
		}
		inputs.Arms = append(inputs.Arms, input)
	}
	return inputs
}
