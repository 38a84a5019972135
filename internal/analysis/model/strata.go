package model

import (
	"math"

	"temper/internal/counting"
	"temper/internal/experiment"
)

// borrowedUnits draws a small stratum's variance toward that of its whole day.
const borrowedUnits = 200

// Pooled joins the strata of each period and day, so that a model sees one split at a time. Each arm's cell then
// estimates what all of the day's units would have done on it, whichever segments the arm was mostly given to:
//
//	mean = Σ over strata of (N·m + (S − n·m)/p) / Σ N
//
// where N and m are the stratum's units and mean, n and S the arm's units and sum there, and p its share. That has no
// bias even where a stratum gave the arm no unit. The cell's Units are as many as would give that precision under one split.
func (in Input) Pooled() Input {
	if !in.Policies.Stratified() {
		return in
	}
	metrics, pooled := in.Experiment.Metrics(), make([]counting.Tally, 0, len(in.Tallies))
	for day := range Runs(in.Tallies, counting.Cell.SameDay) {
		policy := in.Policies.Of(day[0].Period)
		if len(policy.Strata) == 0 {
			pooled = append(pooled, day...)
			continue
		}
		arms := make([]counting.Tally, len(policy.Split))
		for k := range arms {
			arms[k] = counting.Tally{Cell: counting.Cell{Period: day[0].Period, Day: day[0].Day, Arm: int32(k)}, Metrics: make([]counting.Moments, len(metrics))}
		}
		for _, tally := range day {
			arms[tally.Arm].Entered += tally.Entered
			arms[tally.Arm].Pending += tally.Pending
		}
		for i, metric := range metrics {
			in.poolMetric(day, i, metric.Type, arms)
		}
		pooled = append(pooled, arms...)
	}
	in.Tallies = pooled
	return in
}

func total(tallies []counting.Tally, metric int) (all counting.Moments) {
	for i := range tallies {
		all = all.Plus(Plain(tallies[i].Metrics[metric]))
	}
	return all
}

func (in Input) poolMetric(day []counting.Tally, metric int, kind experiment.Type, arms []counting.Tally) {
	all := total(day, metric)
	if all.Units == 0 {
		return
	}
	units, policy := float64(all.Units), in.Policies.Of(day[0].Period)
	// cost is the variance of an arm's sum over that of one unit, and squares is that variance as its own units show it.
	sums := make([]struct{ sum, cost, squares float64 }, len(arms))
	for stratum := range Runs(day, func(a, b counting.Cell) bool { return a.Stratum == b.Stratum }) {
		own, split := total(stratum, metric), policy.SplitOf(stratum[0].Stratum)
		if own.Units == 0 {
			continue
		}
		n, relativeVariance := float64(own.Units), 1.0
		if all.Spread > 0 {
			relativeVariance = (own.Spread*units/all.Spread + borrowedUnits) / (n + borrowedUnits)
		}
		for k, share := range split {
			sums[k].sum, sums[k].cost = sums[k].sum+own.Sum, sums[k].cost+n*relativeVariance/share
		}
		for _, tally := range stratum {
			if m, share := tally.Metrics[metric], split[tally.Arm]; m.Units > 0 && share > 0 {
				excess, s := m.Sum-float64(m.Units)*own.Sum/n, &sums[tally.Arm]
				s.sum, s.squares = s.sum+excess/share, s.squares+(m.Spread+excess*excess/float64(m.Units))/(share*share)
				arms[tally.Arm].Metrics[metric].Per += m.Per
			}
		}
	}
	for k, s := range sums {
		m, effective := &arms[k].Metrics[metric], math.Round(units*units/s.cost)
		m.Units, m.Sum, m.Spread = int64(effective), effective*s.sum/units, effective*max(effective-1, 0)*s.squares/(units*units)
		if kind == experiment.Conversion {
			m.Spread = max(effective-1, 0) * all.Spread / units
		}
	}
}
