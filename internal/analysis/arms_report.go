package analysis

import (
	"math"
	"slices"
	"strings"

	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// decideArms proposes a split for an experiment on named arms, and writes its report.
func decideArms(s Situation) (Decision, error) {
	a, err := analyseArms(s)
	if err != nil {
		return Decision{}, err
	}
	p, found := a.propose(), a.judge()
	arms := a.armReports(found)
	report := Report{
		Units:       a.units,
		Alpha:       a.primary.alpha,
		AlphaReason: a.alphaReason(),
		Rho:         s.Experiment.Rho,
		Information: a.informationReport(p),
		Verdict:     a.verdict(found, p.split, arms),
		Health:      a.guardrailChecks(),
		Arms:        arms,
	}
	if report.Rho == nil {
		report.Rho = new(armsRho(s.Experiment.Definition, a.primary.alpha))
	}
	for _, tally := range s.Tallies {
		report.Pending += tally.Pending
		arms[tally.Arm].Pending += tally.Pending
	}
	for _, fit := range a.secondary {
		metric := MetricReport{Metric: fit.Name, Type: fit.Type, Direction: fit.Direction, Guardrail: fit.Guardrail, Alpha: fit.alpha}
		for arm, result := range a.results(fit) {
			metric.Arms = append(metric.Arms, ArmResult{a.key(arm), result})
		}
		report.Secondary = append(report.Secondary, metric)
	}
	return Decision{Split: p.split, Reason: a.reason(p, arms), Inputs: a.inputs(p, arms), Report: report, ReviewAt: a.span.ripeAt}, nil
}

func (a *armsAnalysis) armReports(found finding) []ArmReport {
	arms := make([]ArmReport, len(a.Experiment.Arms))
	for arm, result := range a.results(a.primary) {
		arms[arm] = ArmReport{Key: a.key(arm), Retired: a.Experiment.Arms[arm].Retired, Result: result}
	}
	if a.rankable() {
		probability, expectedLoss := a.ranking(a.primary.beliefs)
		for i, arm := range a.active {
			arms[arm].ProbabilityBest, arms[arm].ExpectedLoss = &probability[i], &expectedLoss[i]
		}
	}
	// A winner has beaten every arm at once, which needs no further correction.
	if found.state == Winner {
		for _, arm := range a.active[1:] {
			switch found.leader {
			case arm:
				arms[arm].VersusControl = new(Beats)
			case 0:
				arms[arm].VersusControl = new(Loses)
			}
		}
	}
	return arms
}

func (a *armsAnalysis) informationReport(p proposal) Information {
	f := a.primary
	var expected, realized float64
	for _, arm := range a.active {
		if f.beliefs[arm] == nil {
			return Information{}
		}
		expected += f.information(arm, p.split[arm]*p.horizon)
	}
	if f.Type == experiment.Value {
		return Information{Expected: &expected}
	}
	for arm, prior := range f.priors {
		realized += prior.RealizedInformation(f.adjusted.Sums[arm], f.adjusted.Units[arm], f.alpha)
	}
	return Information{Expected: &expected, Realized: &realized}
}

// guardrailChecks has one check if any metric is a guardrail.
func (a *armsAnalysis) guardrailChecks() []Check {
	if !slices.ContainsFunc(a.secondary, func(fit *metricFit) bool { return fit.Guardrail }) {
		return nil
	}
	var harms []string
	for _, arm := range a.active[1:] {
		if metrics := a.harmedBy(arm); len(metrics) > 0 {
			harms = append(harms, prose.Sprintf("The arm %s does worse than %s on %s.", a.key(arm), a.key(0), strings.Join(metrics, " and ")))
		}
	}
	if len(harms) == 0 {
		return []Check{{Check: "guardrails", OK: true, Detail: "No arm is shown to harm a guardrail."}}
	}
	return []Check{{Check: "guardrails", Detail: strings.Join(harms, " ") + " Retire an arm that must not get more traffic."}}
}

// results gives every arm's result on one metric.
func (a *armsAnalysis) results(f *metricFit) []Result {
	nominal := f.beliefsAt(1)
	results := make([]Result, len(f.totals))
	for arm, total := range f.totals {
		r := &results[arm]
		r.Units, r.Posterior, r.Nominal = total.Units, posteriorOf(f.beliefs[arm]), posteriorOf(nominal[arm])
		var observed, adjusted *float64
		if total.Units > 0 {
			r.EffectiveUnits = new(f.adjusted.Units[arm])
			observed, adjusted = new(total.Sum/float64(total.Units)), new(f.adjusted.Sums[arm] / *r.EffectiveUnits)
		}
		if f.Type == experiment.Conversion {
			r.Conversions, r.ObservedRate, r.AdjustedRate = new(int64(math.Round(total.Sum))), observed, adjusted
		} else {
			r.ObservedMean, r.AdjustedMean = observed, adjusted
		}

		if arm == 0 {
			continue
		}
		standing, ok := a.standing(f, arm)
		if !ok {
			continue
		}
		// A few days cannot show how noisy the days are. Only a harmed guardrail is too urgent to wait.
		if a.span.left > 0 && (!f.Guardrail || standing != Loses) {
			standing = Undecided
		}
		r.VersusControl = &standing
		r.Difference, r.Lift = f.againstControl(arm)
	}
	return results
}

func posteriorOf(belief robustbed.Belief) *Posterior {
	if belief == nil {
		return nil
	}
	posterior := &Posterior{Mean: belief.Mean(), SD: math.Sqrt(belief.Variance()), Interval: belief.Interval(0.95)}
	if beta, ok := belief.(robustbed.Beta); ok {
		posterior.A, posterior.B = &beta.A, &beta.B
	}
	return posterior
}

// againstControl estimates an arm's difference from the control, and its lift where that is bounded.
func (f *metricFit) againstControl(arm int) (difference, lift *Estimate) {
	mean, control := f.beliefs[arm].Mean(), f.beliefs[0].Mean()
	// Each margin is the square of half a 95% interval.
	scale := robustbed.Z95 * robustbed.Z95 * f.pairFactor(arm, 0)
	margin, controlMargin := scale*f.beliefs[arm].Variance(), scale*f.beliefs[0].Variance()
	gap, radius := mean-control, math.Sqrt(margin+controlMargin)
	difference = &Estimate{gap, Interval{gap - radius, gap + radius}}

	ratio, slack := mean/control, controlMargin/(control*control)
	if f.Type == experiment.Conversion {
		// The log of a ratio of rates is close to normal.
		spread := math.Exp(math.Sqrt(margin/(mean*mean) + slack))
		if spread > 1e100 {
			return difference, nil
		}
		return difference, &Estimate{ratio - 1, Interval{ratio/spread - 1, ratio*spread - 1}}
	}
	// Fieller's interval, which is unbounded when the control's mean may be zero.
	if slack >= 1 {
		return difference, nil
	}
	radius = math.Sqrt(ratio*ratio*slack+(1-slack)*margin/(control*control)) / (1 - slack)
	// Over a negative control, a rise is still a positive lift.
	sign := math.Copysign(1, control)
	centre := sign * (ratio/(1-slack) - 1)
	return difference, &Estimate{sign * (ratio - 1), Interval{centre - radius, centre + radius}}
}
