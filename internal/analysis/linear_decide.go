package analysis

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// linearAnalysis is the state of knowledge from which the policy, the verdict
// and the report of a linear experiment all follow.
type linearAnalysis struct {
	Situation
	points [][]float64
	// tallies holds the outcomes by period and point, and arms the report on each of the points.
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
	a.fit = s.Experiment.LinearModel().Fit(a.tallies)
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
	span := s.runSpan()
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

func (a *linearAnalysis) tabulate() {
	a.arms = make([]ArmReport, len(a.points))
	a.seen = slices.Repeat([][2]float64{{math.Inf(1), math.Inf(-1)}}, len(a.Experiment.Factors))
	sums := make([]float64, len(a.points))
	for _, tally := range a.Tallies {
		var outcome counting.Moments
		if len(tally.Metrics) > 0 {
			outcome = tally.Metrics[0]
		}
		a.units, a.pending = a.units+outcome.Units, a.pending+tally.Pending
		if j := int(tally.Arm); j < len(a.points) {
			a.arms[j].Units, a.arms[j].Pending, sums[j] = a.arms[j].Units+outcome.Units, a.arms[j].Pending+tally.Pending, sums[j]+outcome.Sum
		}
	}
	a.tallies = pointTallies(a.Tallies, slices.Concat(a.points, a.ImportedPoints))
	for _, tally := range a.tallies {
		for i, x := range tally.Point {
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

// pointTallies merges the days of each period and point, so that the cost of a
// fit does not grow with them. Each day of a dated import is a period of its own.
func pointTallies(tallies []counting.Tally, points [][]float64) []robustbed.PointTally {
	var merged []robustbed.PointTally
	var totals []counting.Moments
	var current counting.Cell
	// places holds one more than the index in merged of each point's latest tally.
	period, places := 0, make([]int, len(points))
	for _, tally := range tallies {
		if len(tally.Metrics) == 0 || tally.Metrics[0].Units == 0 {
			continue
		}
		if tally.Period != current.Period || tally.Period == counting.DatedImport && tally.Day != current.Day {
			period, current = period+1, tally.Cell
		}
		i := places[tally.Arm] - 1
		if i < 0 || merged[i].Period != period {
			i, places[tally.Arm] = len(merged), len(merged)+1
			merged, totals = append(merged, robustbed.PointTally{Period: period, Point: points[tally.Arm]}), append(totals, counting.Moments{})
		}
		outcome := tally.Metrics[0]
		outcome.Spread = max(outcome.Spread, 0)
		totals[i] = totals[i].Plus(outcome)
		if units := float64(outcome.Units); tally.Period >= counting.DatedImport {
			merged[i].Days = append(merged[i].Days, robustbed.DayTally{Day: tally.Day, Units: units, Mean: outcome.Sum / units, Spread: outcome.Spread})
		}
	}
	for i, total := range totals {
		units := float64(total.Units)
		merged[i].Units, merged[i].Mean, merged[i].Spread = units, total.Sum/units, total.Spread
	}
	return merged
}

// temper settles α and why, and gives the ρ that goes with it.
func (a *linearAnalysis) temper() (rho *float64, err error) {
	m := a.Experiment.Model
	horizon := float64(settingOr(a.Experiment.Horizon, leastHorizon))
	if m.Prior != nil && m.NoiseSD == nil {
		if m.Rho != nil {
			return nil, experiment.Invalid("rho", "with a prior, what rho means depends on the noise; give noise_sd too, or alpha instead")
		}
		a.chooseAlpha()
		// The estimate stands in for the noise sd, where there is one to compute with.
		if nominal := a.fit.Posterior(1); nominal != nil {
			m.NoiseSD = &nominal.NoiseSD
			if rhoAt, err := linearRho(m, a.points, horizon); err == nil {
				rho = new(rhoAt(a.alpha))
			}
		}
		return rho, nil
	}
	rhoAt, err := linearRho(m, a.points, horizon)
	if err != nil {
		return nil, err
	}
	if m.Rho == nil {
		a.chooseAlpha()
		return new(rhoAt(a.alpha)), nil
	}
	a.alpha, err = plannedAlpha(m, rhoAt)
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
	a.alpha = max(measured*a.fit.Noise.Discount(), robustbed.MinAlpha)
	switch {
	case !ok:
		a.alpha, a.alphaReason = startingAlpha, "α is 0.5, the cautious start: it takes a fit to measure how uneven the noise around it is."
	case a.fit.Noise.Freedom > 0:
		a.alphaReason = dailyAlphaReason(a.alpha, measured, a.fit.Noise)
	case measured > 0.985:
		a.alphaReason = fmt.Sprintf("α is %.2g: the noise is nowhere larger than the model assumes, so the data count in full.", a.alpha)
	default:
		a.alphaReason = fmt.Sprintf("α is %.2g: where the model understates the noise most, its sd is %.2f times what is assumed, so the data count for less.",
			a.alpha, 1/math.Sqrt(measured))
	}
}

// dailyAlphaReason explains an α that is the product of the one for uneven noise and the days' discount.
func dailyAlphaReason(alpha, uneven float64, noise robustbed.Noise) string {
	finding := "no more from day to day than chance explains"
	switch {
	case noise.Dispersion >= 1.15:
		finding = prose.Sprintf("%.1f times as much from day to day as chance explains", math.Sqrt(noise.Dispersion))
	case noise.Discount() <= 0.985:
		finding += ", though it takes more days to confirm that"
	}
	if uneven <= 0.985 {
		finding += prose.Sprintf(". Where the model understates the noise between units most, its sd is %.2f times what is assumed", 1/math.Sqrt(uneven))
	}
	effect := "The data count in full"
	if alpha <= 0.985 {
		effect = "So the data count for less"
	}
	return fmt.Sprintf("α is %.2g: over %d days the shape of the curve has moved %s. %s.", alpha, noise.Days, finding, effect)
}

// linearInputs is what a split was computed from.
type linearInputs struct {
	Goal     experiment.Goal `json:"goal"`
	Alpha    float64         `json:"alpha"`
	Lambda   float64         `json:"lambda"`
	Horizon  float64         `json:"horizon"`
	MinShare float64         `json:"min_share"`
	Units    int64           `json:"units"`
	// Gap bounds, in nats, how far the split's objective is from the best.
	Gap          *float64      `json:"gap"`
	Coefficients []Coefficient `json:"coefficients"`
}

func (a *linearAnalysis) propose() ([]float64, linearInputs) {
	e := a.Experiment
	inputs := linearInputs{
		Goal: e.Goal, Alpha: a.alpha, Lambda: pointLambda(e.Model), MinShare: settingOr(e.MinShare, 0), Units: a.units,
		Horizon: float64(settingOr(e.Horizon, max(leastHorizon, a.units))),
	}
	if e.Goal == experiment.Fixed || a.posterior == nil {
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
	case a.Experiment.Goal == experiment.Fixed:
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

// pointLambda defaults to 10/p. The information grows with the p terms, so that gives much the same split for any p.
func pointLambda(m experiment.Model) float64 { return settingOr(m.Lambda, 10/float64(len(m.Basis()))) }
