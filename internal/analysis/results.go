package analysis

import (
	"math"
	"slices"

	"temper/internal/allocation"
	"temper/internal/analysis/model"
	"temper/internal/counting"
	"temper/internal/experiment"
)

// report takes the split that the goal calls for, and the policy that will be in force.
func (a *analysis) report(section model.Section, proposed []float64, inForce allocation.Policy) (Report, error) {
	retired, err := a.retiredArms()
	if err != nil {
		return Report{}, err
	}
	r := Report{
		Experiment: a.Experiment.Key, Type: a.Experiment.Type, AsOf: a.Now, PolicyVersion: inForce.Version,
		Alpha: a.primary.Alpha(), AlphaReason: section.AlphaReason, Rho: section.Rho, Information: section.Information,
		CurveReport: section.Curve, Preparation: a.preparation(a.primary),
		Arms: a.placed(a.results(a.primary, retired), inForce.Split, section.Rankings),
	}
	for _, tally := range a.Tallies {
		r.Pending += tally.Pending
		if len(tally.Metrics) > 0 {
			r.Units += tally.Metrics[0].Units
		}
	}
	for _, f := range a.metrics[1:] {
		metric := MetricReport{
			Metric: f.Event, Name: f.Title(), Type: f.Type, Direction: f.Direction, Guardrail: f.Guardrail,
			Alpha: f.Alpha(), Preparation: a.preparation(f),
		}
		for k, arm := range a.results(f, retired) {
			metric.Arms = append(metric.Arms, ArmResult{a.key(k), arm.Result, a.versusControl(f, k).harmed})
		}
		r.Secondary = append(r.Secondary, metric)
	}
	var losses []segmentLoss
	r.Segments, losses = a.bySegment(inForce)
	r.Health = slices.Concat([]Check{a.sampleRatioCheck()}, section.Checks, a.capChecks(), a.guardrailChecks(r))
	r.Verdict = a.verdict(proposed, r, losses)
	r.Withhold(Doubts{})
	return r, nil
}

// placed gives each arm's results its name, its traffic and its rank.
func (a *analysis) placed(arms []ArmReport, shares []float64, rankings []model.Ranking) []ArmReport {
	for k := range arms {
		arm := &arms[k]
		arm.Key, arm.Retired = a.key(k), a.arms[k].Retired
		arm.Share, arm.Ranking = shares[k], rankings[k]
	}
	return arms
}

// results gives every arm's on one metric. A retired arm's come from its own analysis, where it has one.
func (a *analysis) results(f *metricFit, retired map[int]*analysis) []ArmReport {
	results := make([]ArmReport, len(a.arms))
	totals, estimates := armTotals(f, len(a.arms)), f.Estimates()
	for k := range results {
		then := retired[k]
		if then == nil {
			results[k] = result(f, totals[k], estimates[k], a.versusControl(f, k))
			continue
		}
		own := then.metrics[f.index]
		results[k] = result(f, totals[k], own.Estimates()[retiredArm], then.versusControl(own, retiredArm))
	}
	return results
}

// armTotal is what one arm's units did on one metric.
type armTotal struct {
	counting.Moments
	capping counting.Capping
	pending int64
}

// armTotals leaves out a curve's imported points, which follow the arms.
func armTotals(f *metricFit, arms int) []armTotal {
	totals := make([]armTotal, arms)
	for i := range f.cells {
		cell := &f.cells[i]
		if int(cell.Arm) >= arms {
			continue
		}
		total := &totals[cell.Arm]
		total.pending += cell.Pending
		if f.index < len(cell.Metrics) {
			capping := cell.Capping(f.index)
			total.Moments = total.Plus(model.Plain(cell.Metrics[f.index]))
			total.capping.Units += capping.Units
			total.capping.Uncapped = total.capping.Uncapped.Plus(capping.Uncapped)
		}
	}
	return totals
}

// result puts together what an arm's units did, what the fit makes of that, and how it stands against the control.
func result(f *metricFit, total armTotal, estimate model.ArmEstimate, c comparison) ArmReport {
	r := ArmReport{Pending: total.pending, Result: Result{
		Units: total.Units, EffectiveUnits: estimate.EffectiveUnits,
		Posterior: estimate.Posterior, Nominal: estimate.Nominal, Payoff: estimate.Payoff,
	}}
	observed := total.Observed(f.Metric)
	r.Payoff.Observe(observed)
	if f.Per != "" {
		r.PerEvents = &total.Per
	}
	if f.Type == experiment.Conversion {
		r.Conversions = new(int64(math.Round(total.Sum)))
		r.ObservedRate, r.AdjustedRate = observed, estimate.Adjusted
	} else {
		r.ObservedMean, r.AdjustedMean = observed, estimate.Adjusted
		r.UncappedMean, r.CappedUnits = total.capping.Uncapped.Observed(f.Metric), &total.capping.Units
	}
	if !c.Held() {
		return r
	}
	r.VersusControl = new(c.standing)
	r.Difference, r.Lift = c.estimates()
	if r.Lift != nil && c.Lasting != nil && !c.Thin {
		r.LastingLift = c.lastingLift()
	}
	if r.LastingLift != nil && f.index == 0 {
		r.LiftPattern, r.DailyLift = liftPattern(c.Lasting), c.dailyLift()
	}
	return r
}
