package worker_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/counting"
	"temper/internal/testkit/stack"
)

func TestASealedExperimentChangesOnlyByErasure(t *testing.T) {
	s := stack.New(t)
	create(s, "e", "")
	began := s.Now()
	assign(t, s, "e", began, 0, "ann", "bob", "cy")
	s.Advance(time.Hour)
	s.Patch("e", `{"state": "stopped"}`)
	late := func(unit string) int64 {
		s.Send(stack.Event{ID: "1", Unit: unit, Name: "buy", Time: began.Add(time.Minute).Format(time.RFC3339)})
		return *s.FreshReport("e").Arms[0].Conversions
	}
	assert.EqualValues(t, 1, late("ann"))
	s.Advance(counting.SealedAfter + time.Hour)
	assert.EqualValues(t, 1, late("bob"))
	s.Do("POST", "/v1/erasures", `{"unit": "ann"}`).Want(200)
	assert.Zero(t, late("cy"))
	assert.EqualValues(t, 2, s.Report("e").Units)
}

func TestRecountsOfOthersLeaveASealedExperimentAlone(t *testing.T) {
	s := stack.New(t)
	began := s.Now()
	for _, key := range []string{"sealed", "one", "two"} {
		create(s, key, "")
		s.Assign(key, "visitor")
		link(s, "visitor", "ann")
	}
	s.Advance(time.Hour)
	s.Patch("sealed", `{"state": "stopped"}`)
	s.Work()
	s.Advance(counting.SealedAfter + time.Hour)
	s.Send(stack.Event{ID: "1", Unit: "ann", Name: "buy", Time: began.Add(30 * time.Minute).Format(time.RFC3339)})
	s.Patch("one", `{"state": "halted"}`)
	s.Patch("two", `{"state": "halted"}`)
	arms := s.FreshReport("sealed").Arms
	assert.Zero(t, *arms[0].Conversions+*arms[1].Conversions)
}

// createRivals makes "first" and "second" exclusive, and has one person turn out to be in both.
func createRivals(s *stack.Stack) {
	for i, key := range []string{"first", "second"} {
		create(s, key, fmt.Sprintf(`"group": {"key": "g", "from": %d, "to": %d},`, 50*i, 50*i+50))
		visitor := 0
		for !s.Assign(key, fmt.Sprint(key, visitor)).Counted {
			visitor++
		}
		link(s, fmt.Sprint(key, visitor), "ann")
	}
}

func TestDeletingAnExperimentFreesItsUnitsInAStoppedRival(t *testing.T) {
	s := stack.New(t)
	createRivals(s)
	s.Patch("first", `{"state": "stopped"}`)
	s.Patch("second", `{"state": "stopped"}`)
	require.Zero(t, s.FreshReport("second").Units)
	s.Do(http.MethodDelete, "/v1/experiments/first", nil).Want(http.StatusNoContent)
	assert.EqualValues(t, 1, s.FreshReport("second").Units)
}
