package analysis

import (
	"slices"
	"time"

	"temper/internal/analysis/model"
	"temper/internal/experiment"
)

// newcomer is an arm that was added after the start, and has not yet had its own min_duration and enough units.
type newcomer struct {
	arm int
	model.Span
}

// findNewcomers also makes the verdict wait for them, since a leader has to beat every arm.
func (a *analysis) findNewcomers() {
	a.firstSpan = a.span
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
	waits := func(n newcomer) bool { return n.arm == arm && n.Left > 0 }
	return a.firstSpan.Left > 0 || slices.ContainsFunc(a.newcomers, waits)
}

// reviewAt is when the next min_duration runs out, or zero.
func (a *analysis) reviewAt() time.Time {
	at := a.firstSpan.EndsAt
	for _, n := range a.newcomers {
		if at.IsZero() || !n.EndsAt.IsZero() && n.EndsAt.Before(at) {
			at = n.EndsAt
		}
	}
	return at
}

// starting lists the newcomers that get an even share. Left to the goal, one could be starved for
// an unlucky first hour, or take nearly all traffic and so have no arm beside it to be compared with.
func (a *analysis) starting() (arms []int) {
	for _, n := range a.newcomers {
		if a.Experiment.Goal != experiment.Fixed && !slices.Contains(a.harmfulArms(), n.arm) {
			arms = append(arms, n.arm)
		}
	}
	return arms
}
