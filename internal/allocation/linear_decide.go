package allocation

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/robustbed"
)

// linearAnalysis is the state of knowledge from which the policy, the verdict
// and the report of a linear experiment all follow.
type linearAnalysis struct {
	Situation
	points [][]float64
	// tallies holds the cells that have outcomes, and arms the report on each of the points.
	tallies        []robustbed.PointTally
	arms           []ArmReport
	units, pending int64
	// seen holds the lowest and the highest value of each factor in tallies.
	seen [][2]float64

	fit         *robustbed.LinearFit
	alpha       float64
	alphaReason string
	// posterior and nominal are nil until the data determines them.
	posterior, nominal *robustbed.LinearPosterior
}

// decideLinear proposes a split over a linear experiment's points, and writes its report.
func decideLinear(s Situation) (Decision, error) {
	a := &linearAnalysis{Situation: s, points: s.Experiment.Points()}
	a.tabulate()
	a.fit = s.Experiment.linearModel().Fit(a.tallies)
	rho, err := a.temper()
	if err != nil {
		return Decision{}, err
	}
	a.posterior, a.nominal = a.fit.Posterior(a.alpha), a.fit.Posterior(1)

	split, inputs := a.propose()
	inForce := s.policy().Split
	if s.mayPublish() && s.worthPublishing(split) {
		inForce = split
	}
	lackOfFit, miss := a.lackOfFit()
	linear := &LinearReport{Coefficients: a.coefficients(), Curve: a.curves(inForce), LackOfFit: lackOfFit}
	if sd, ok := a.fit.ResidualSD(); ok {
		linear.ResidualSD = &sd
	}
	inputs.Coefficients = linear.Coefficients
	span := s.linearSpan()
	verdict := a.conclude(linear, miss, span)
	report := Report{
		Units:        a.units,
		Pending:      a.pending,
		Alpha:        a.alpha,
		AlphaReason:  a.alphaReason,
		Rho:          rho,
		Information:  a.information(split, inputs.Horizon),
		Verdict:      verdict,
		Health:       a.checks(lackOfFit),
		Arms:         a.arms,
		LinearReport: linear,
	}
	return Decision{Split: split, Reason: a.reason(split), Inputs: inputs, Report: report, ReviewAt: span.ripeAt}, nil
}

// linearSpan is runSpan for tallies that carry no days: live units date from
// the experiment's start, and imported ones have no date to wait on.
func (s Situation) linearSpan() runSpan {
	live := Tally{Cell: Cell{Period: 1, Day: DayOf(settingOr(s.Experiment.StartedAt, s.Now))}}
	imported := Tally{Cell: Cell{Period: -1}}
	for _, tally := range s.Tallies {
		if tally.Period > DatedImport {
			live.Entered += tally.Entered
		} else {
			imported.Entered += tally.Entered
		}
	}
	s.Tallies = []Tally{imported, live}
	return s.runSpan()
}

func (a *linearAnalysis) tabulate() {
	a.arms = make([]ArmReport, len(a.points))
	a.seen = slices.Repeat([][2]float64{{math.Inf(1), math.Inf(-1)}}, len(a.Experiment.Factors))
	sums, all := make([]float64, len(a.points)), slices.Concat(a.points, a.ImportedPoints)
	for _, tally := range a.Tallies {
		var outcome Moments
		if len(tally.Metrics) > 0 {
			outcome = tally.Metrics[0]
		}
		a.units, a.pending = a.units+outcome.Units, a.pending+tally.Pending
		if j := int(tally.Arm); j < len(a.points) {
			a.arms[j].Units, a.arms[j].Pending, sums[j] = a.arms[j].Units+outcome.Units, a.arms[j].Pending+tally.Pending, sums[j]+outcome.Sum
		}
		if outcome.Units == 0 {
			continue
		}
		units, point := float64(outcome.Units), all[tally.Arm]
		a.tallies = append(a.tallies, robustbed.PointTally{
			Period: int(tally.Period), Point: point, Units: units, Mean: outcome.Sum / units, Spread: max(outcome.Spread, 0),
		})
		for i, x := range point {
			a.seen[i] = [2]float64{min(a.seen[i][0], x), max(a.seen[i][1], x)}
		}
	}
	for j, point := range a.points {
		a.arms[j].Key = a.Experiment.PointArm(point).Key
		if units := a.arms[j].Units; units > 0 {
			a.arms[j].ObservedMean = new(sums[j] / float64(units))
		}
	}
}

// temper settles α and why, and gives the ρ that goes with it.
func (a *linearAnalysis) temper() (rho *float64, err error) {
	m := a.Experiment.Model
	horizon := float64(settingOr(a.Experiment.Horizon, leastHorizon))
	if m.Prior != nil && m.NoiseSD == nil {
		if m.Rho != nil {
			return nil, Invalid("rho", "with a prior, what rho means depends on the noise; give noise_sd too, or alpha instead")
		}
		a.chooseAlpha()
		// The estimate stands in for the noise sd, where there is one to compute with.
		if nominal := a.fit.Posterior(1); nominal != nil {
			m.NoiseSD = &nominal.NoiseSD
			if rhoAt, err := m.linearRho(a.points, horizon); err == nil {
				rho = new(rhoAt(a.alpha))
			}
		}
		return rho, nil
	}
	rhoAt, err := m.linearRho(a.points, horizon)
	if err != nil {
		return nil, err
	}
	if m.Rho == nil {
		a.chooseAlpha()
		return new(rhoAt(a.alpha)), nil
	}
	a.alpha, err = m.plannedAlpha(rhoAt)
	a.alphaReason = fmt.Sprintf("α is %.3g because the definition sets ρ to %.4g.", a.alpha, *m.Rho)
	return m.Rho, err
}

// chooseAlpha takes the definition's α, or else the data's.
func (a *linearAnalysis) chooseAlpha() {
	if given := a.Experiment.Alpha; given != nil {
		a.alpha, a.alphaReason = *given, fmt.Sprintf("α is %.3g because the definition sets it.", *given)
		return
	}
	measured, ok := a.fit.Alpha()
	a.alpha = max(measured, robustbed.MinAlpha)
	switch {
	case !ok:
		a.alpha, a.alphaReason = startingAlpha, "α is 0.5, the cautious start: it takes a fit to measure how uneven the noise around it is."
	case measured > 0.985:
		a.alphaReason = fmt.Sprintf("α is %.2g: the noise is nowhere larger than the model assumes, so the data count in full.", a.alpha)
	default:
		a.alphaReason = fmt.Sprintf("α is %.2g: where the model understates the noise most, its sd is %.2f times what is assumed, so the data count for less.",
			a.alpha, 1/math.Sqrt(measured))
	}
}

// linearInputs is what a split was computed from.
type linearInputs struct {
	Goal     Goal    `json:"goal"`
	Alpha    float64 `json:"alpha"`
	Lambda   float64 `json:"lambda"`
	Horizon  float64 `json:"horizon"`
	MinShare float64 `json:"min_share"`
	Units    int64   `json:"units"`
	// Gap bounds, in nats, how far the split's objective is from the best.
	Gap          *float64      `json:"gap"`
	Coefficients []Coefficient `json:"coefficients"`
}

func (a *linearAnalysis) propose() ([]float64, linearInputs) {
	e := a.Experiment
	inputs := linearInputs{
		Goal: e.Goal, Alpha: a.alpha, Lambda: e.pointLambda(), MinShare: settingOr(e.MinShare, 0), Units: a.units,
		Horizon: float64(settingOr(e.Horizon, max(leastHorizon, a.units))),
	}
	if e.Goal == Fixed || a.posterior == nil {
		return evenParts(1, len(a.points)), inputs
	}
	policy := a.posterior.Designs(a.points, inputs.Horizon).Policy(context.Background(), inputs.Lambda, inputs.MinShare)
	inputs.Gap = &policy.Gap
	return policy.Split, inputs
}

// reason says in words why the split in force gives way to the proposal.
func (a *linearAnalysis) reason(split []float64) string {
	before := a.policy().Split
	switch {
	case a.Experiment.Goal == Fixed:
		return "The goal is fixed, so the points share traffic evenly."
	case a.posterior == nil:
		return "The points share traffic evenly until there is a fit."
	case len(before) != len(split):
		return "The split starts from the prior, and favours the points that teach most about the coefficients."
	}
	change := floats.SubTo(make([]float64, len(split)), split, before)
	moved := floats.Norm(change, 1) / 2
	if moved < 0.001 {
		return "The split stays as it was."
	}
	up := floats.MaxIdx(change)
	return fmt.Sprintf("%.1f%% of traffic moved toward the points that now teach most about the coefficients; the share of %s rose most, from %.3g%% to %.3g%%.",
		100*moved, a.arms[up].Key, 100*before[up], 100*split[up])
}

// information is undefined under a flat prior, against which any data teaches infinitely much.
func (a *linearAnalysis) information(split []float64, horizon float64) (information Information) {
	if a.Experiment.Prior == nil || a.posterior == nil || a.nominal == nil {
		return information
	}
	information.Expected = pointInformation(a.posterior, a.alpha, a.points, floats.ScaleTo(make([]float64, len(split)), horizon, split))
	if realized, ok := a.nominal.RealizedInformation(a.alpha); ok {
		information.Realized = &realized
	}
	return information
}

func (a *linearAnalysis) checks(lackOfFit LackOfFit) []Check {
	checks := []Check{{Check: "lack_of_fit", OK: settingOr(lackOfFit.OK, true), Detail: lackOfFit.Detail}}
	if a.fit.Pooled {
		checks = append(checks, Check{Check: "periods", Detail: "No period or imported file holds enough different points to fit the terms, " +
			"so the fit compares points across them. Anything else that differed between them would pass for an effect of the factors."})
	}
	return checks
}
