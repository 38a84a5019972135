package analysis

import (
	"math"
	"slices"

	"temper/internal/analysis/model"
	"temper/internal/counting"
	"temper/internal/experiment"
)

// report takes the split that the goal calls for, and the one that is in force.
func (a *analysis) report(section model.Section, proposed, inForce []float64) Report {
	r := Report{
		Experiment: a.Experiment.Key, Type: a.Experiment.Type, AsOf: a.Now,
		Alpha: a.primary.Alpha(), AlphaReason: section.AlphaReason, Rho: section.Rho, Information: section.Information, CurveReport: section.Curve,
		Preparation: a.preparation(a.primary),
	}
	state, ratio := a.state(), a.sampleRatio()
	for k, result := range a.results(a.primary) {
		// A winner has beaten every arm at once, which needs no further correction.
		if state == Winner && result.VersusControl != nil && !a.arms[k].Retired {
			switch a.status.Leader {
			case k:
				*result.VersusControl = Beats
			case a.control:
				*result.VersusControl = Loses
			}
		}
		if ratio.mismatched() && result.VersusControl != nil {
			*result.VersusControl = Undecided
		}
		r.Arms = append(r.Arms, ArmReport{Key: a.key(k), Retired: a.arms[k].Retired, Share: inForce[k], Result: result, Ranking: section.Rankings[k]})
		if result.LastingLift != nil {
			c, _ := a.againstControl(a.primary, k)
			r.Arms[k].LiftPattern, r.Arms[k].DailyLift = liftPattern(c.Lasting), dailyLift(c, a.primary.Metric)
		}
	}
	for _, tally := range a.Tallies {
		if r.Pending += tally.Pending; int(tally.Arm) < len(r.Arms) {
			r.Arms[tally.Arm].Pending += tally.Pending
		}
		if len(tally.Metrics) > 0 {
			r.Units += tally.Metrics[0].Units
		}
	}
	for _, fit := range a.secondary {
		metric := MetricReport{Metric: fit.Event, Name: fit.Title(), Type: fit.Type, Direction: fit.Direction, Guardrail: fit.Guardrail, Alpha: fit.Alpha(), Preparation: a.preparation(fit)}
		for k, result := range a.results(fit) {
			metric.Arms = append(metric.Arms, ArmResult{Key: a.key(k), Result: result, Harmed: a.harms(k, fit)})
		}
		r.Secondary = append(r.Secondary, metric)
	}

	r.Health = slices.Concat([]Check{ratio.check(r.Arms)}, section.Checks, a.capChecks(), a.guardrailChecks(r, a.primaryState().Ships()))
	r.Verdict = a.verdict(state, proposed, r)
	if ratio.mismatched() {
		r.Verdict = Verdict{State: Unhealthy, Leader: r.Verdict.Leader, Summary: "Do not act on these results. " + r.Health[0].Detail}
	}
	return r
}

// results gives every arm's result on one metric.
func (a *analysis) results(f metricFit) []Result {
	totals, results := make([]counting.Moments, len(a.arms)), make([]Result, len(a.arms))
	capped := make([]counting.Capping, len(a.arms))
	for _, tally := range a.Tallies {
		if int(tally.Arm) < len(totals) && f.index < len(tally.Metrics) {
			moments, capping, own := tally.Metrics[f.index], tally.Capping(f.index), &capped[tally.Arm]
			moments.Covariates, capping.Uncapped.Covariates = nil, nil
			totals[tally.Arm], own.Units, own.Uncapped = totals[tally.Arm].Plus(moments), own.Units+capping.Units, own.Uncapped.Plus(capping.Uncapped)
		}
	}
	for arm, estimate := range f.Estimates() {
		r, total := &results[arm], totals[arm]
		r.Units, r.EffectiveUnits, r.Posterior, r.Nominal = total.Units, estimate.EffectiveUnits, estimate.Posterior, estimate.Nominal
		r.Payoff = estimate.Payoff
		observed := total.Observed(f.Metric)
		if f.Per != "" {
			r.PerEvents = &total.Per
		}
		if f.Type == experiment.Conversion {
			r.Conversions, r.ObservedRate, r.AdjustedRate = new(int64(math.Round(total.Sum))), observed, estimate.Adjusted
		} else {
			r.ObservedMean, r.AdjustedMean, r.CappedUnits = observed, estimate.Adjusted, &capped[arm].Units
			r.UncappedMean = capped[arm].Uncapped.Observed(f.Metric)
		}

		c, ok := a.againstControl(f, arm)
		if !ok {
			continue
		}
		standing := a.heedUncapped(f, arm, a.standing(f, c))
		// A few days cannot show how noisy the days are. Only a harmed guardrail is too urgent to wait.
		if a.tooYoung(arm) && (!f.Guardrail || standing != Loses) {
			standing = Undecided
		}
		r.VersusControl = &standing
		if r.Difference, r.Lift = estimates(c, f.Type); r.Lift != nil && c.Lasting != nil && !c.Thin {
			r.LastingLift = lastingLift(c, f.Direction)
		}
	}
	return results
}

func (a *analysis) againstControl(f metricFit, arm int) (c model.Contest, ok bool) {
	if a.control < 0 || arm == a.control {
		return c, false
	}
	return f.Compare(arm, a.control)
}

// standing reads a contest with the control, by a bar that rises with the number of arms and is never below the verdict's.
func (a *analysis) standing(f metricFit, c model.Contest) Standing {
	comparisons, harmBar := float64(len(a.arms)-1), averageEvidence
	if a.Experiment.Goal == experiment.Earn {
		harmBar = earnEvidence
	}
	switch behind := c.Mirror(); {
	case c.Thin:
		return Undecided
	// Harm to a guardrail counts whether or not it will last.
	case f.Guardrail && behind.Proves(0, harmBar*comparisons), proves(behind, 0, 2*comparisons):
		return Loses
	case proves(c, 0, 2*comparisons):
		return Beats
	}
	return Undecided
}
