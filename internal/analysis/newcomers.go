package analysis

import (
	"cmp"
	"slices"
	"time"

	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
	"temper/internal/analysis/segments"
	"temper/internal/experiment"
)

// newcomer is an arm that was added after the start, and has not yet had its own min_duration and enough units.
type newcomer struct {
	arm int
	model.Span
}

// findNewcomers also makes the verdict wait for them, since a leader has to beat every arm.
func (a *analysis) findNewcomers() {
	a.elders = a.span
	for _, arm := range a.active {
		if _, added := a.Experiment.AddedAt[int32(arm)]; !added {
			continue
		}
		span := a.SpanOf(arm)
		if span.Left == 0 && span.Units >= model.LeastUnits {
			continue
		}
		if a.newcomers = append(a.newcomers, newcomer{arm, span}); span.Left > a.span.Left {
			a.span.Left, a.span.EndsAt, a.awaited = span.Left, span.EndsAt, a.key(arm)
		}
	}
}

// tooYoung says whether an arm's standing against the control still waits for min_duration.
func (a *analysis) tooYoung(arm int) bool {
	return a.elders.Left > 0 || slices.ContainsFunc(a.newcomers, func(n newcomer) bool { return n.arm == arm && n.Left > 0 })
}

// reviewAt is when the next min_duration runs out, or zero.
func (a *analysis) reviewAt() time.Time {
	at := a.elders.EndsAt
	for _, n := range a.newcomers {
		if at.IsZero() || !n.EndsAt.IsZero() && n.EndsAt.Before(at) {
			at = n.EndsAt
		}
	}
	return at
}

// propose gives each newcomer an even share, and leaves the rest to the goal. Left to the goal, a newcomer could
// be starved for an unlucky first hour, or take nearly all traffic and so have no arm beside it to be compared with.
func (a *analysis) propose() (p model.Proposal, plan segments.Plan, reason string) {
	harmful, starting := a.harmfulArms(), []int(nil)
	for _, n := range a.newcomers {
		if a.Experiment.Goal != experiment.Fixed && !slices.Contains(harmful, n.arm) {
			starting = append(starting, n.arm)
		}
	}
	p = a.primary.Propose(slices.Concat(harmful, starting))
	even := 1 / float64(len(a.active))
	kept := 1 - float64(len(starting))*even
	// Only what lies above min_share shrinks.
	elders := float64(len(a.active) - len(starting))
	scale := (kept - elders*p.MinShare) / cmp.Or(1-float64(len(a.active))*p.MinShare, 1)
	makeRoom := func(split []float64) {
		for i := 0; i < len(a.active) && len(starting) > 0; i++ {
			arm := a.active[i]
			if split[arm] = p.MinShare + (split[arm]-p.MinShare)*scale; slices.Contains(starting, arm) {
				split[arm] = even
			}
		}
	}
	makeRoom(p.Split)
	plan = a.plan(p, makeRoom)
	if p.Split, p.Harmful = plan.Split, harmful; len(starting) == 0 {
		return p, plan, ""
	}
	return p, plan, prose.Sprintf("The new arm %s has an even share, %.1f%%, until it has had its min_duration and %d units. The goal divides the rest.",
		a.key(starting[0]), 100*even, model.LeastUnits)
}

// checkArms has a check only once nothing is left to compare with the control.
func checkArms(e experiment.Experiment) []Check {
	if e.State == experiment.Stopped || len(experiment.ActiveArms(e.ServedArms())) > 1 {
		return nil
	}
	return []Check{{Check: "arms", Detail: "Every arm but the control is retired, so nothing is being tested. Add an arm, or stop the experiment."}}
}
