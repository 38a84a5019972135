package httpapi_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"temper/internal/analysis"
	"temper/internal/testkit/stack"
)

const pause, resume = `{"state": "paused"}`, `{"state": "running"}`

// greenWinsClearly sends data that lacks nothing for a verdict but time.
func greenWinsClearly(s *stack.Stack) {
	var purchases []stack.Event
	for unit, arm := range assignUnits(s.Caller, "button", "u", 300) {
		if arm == "green" {
			purchases = append(purchases, purchase(unit))
		}
	}
	s.Send(purchases...)
}

func verdictAfter(s *stack.Stack, wait time.Duration) analysis.VerdictState {
	s.Advance(wait)
	return s.FreshReport("button").Verdict.State
}

func TestAPauseAddsNoDayToMinDuration(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	greenWinsClearly(s)
	s.Advance(day)
	s.Patch("button", pause)
	assert.Equal(t, analysis.TooEarly, verdictAfter(s, 10*day))
	assert.Contains(t, s.Report("button").Verdict.Summary, "resume it")
	s.Patch("button", resume)
	assert.Equal(t, analysis.TooEarly, verdictAfter(s, 6*day-time.Hour))
	assert.Equal(t, analysis.Winner, verdictAfter(s, 2*time.Hour))
}

func TestWindowsThatCloseDuringAPauseCountTowardsMinDuration(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(`"window": "3d"`))
	greenWinsClearly(s)
	s.Advance(7*day + time.Hour)
	s.Patch("button", pause)
	assert.Equal(t, analysis.TooEarly, verdictAfter(s, 2*day))
	assert.Equal(t, analysis.Winner, verdictAfter(s, day))
	for _, change := range []string{resume, `{"state": "stopped"}`} {
		s.Patch("button", change)
		assert.Equal(t, analysis.Winner, verdictAfter(s, time.Minute), change)
	}
}

func TestAPauseBeforeTheFirstCountedUnitDelaysNothing(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	s.Patch("button", pause)
	s.Advance(20 * day)
	s.Patch("button", resume)
	greenWinsClearly(s)
	assert.Equal(t, analysis.TooEarly, verdictAfter(s, 7*day-time.Hour))
	assert.Equal(t, analysis.Winner, verdictAfter(s, 2*time.Hour))
}
