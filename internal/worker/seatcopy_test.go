package worker_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/storage"
	"temper/internal/testkit/stack"
)

// sendAndWork has ann do a thing worth 1, in a pass of its own.
func sendAndWork(s *stack.Stack, name string) {
	s.Send(stack.Event{ID: fmt.Sprint(rand.Uint64()), Unit: "ann", Name: name, Value: new(1.0)})
	s.Work()
}

func assertTotal(t *testing.T, s *stack.Stack, key string, want int) {
	t.Helper()
	s.FreshReport(key)
	assert.Equal(t, want, count(t, s, fmt.Sprintf(`
		tallies JOIN experiments ON id = experiment_id, generate_series(1, total::int) WHERE key = '%s' AND measure = 'primary'`, key)), key)
}

func TestARepeatedEventReadsNoAssignment(t *testing.T) {
	s := stack.New(t)
	create(s, "converting", "")
	s.Assign("converting", "ann")
	for key, fields := range map[string]string{"plain": "", "window": `"window": "1h",`, "stopped": "", "without-her": ""} {
		create(s, key, `"type": "value", "secondary_metrics": [{"metric": "view"}], `+fields)
		if key != "without-her" {
			s.Assign(key, "ann")
		}
	}
	sendAndWork(s, "buy")
	s.Patch("stopped", `{"state": "stopped"}`)
	sendAndWork(s, "buy")
	sendAndWork(s, "view")

	execute(t, s, `ALTER TABLE assignments RENAME TO hidden`)
	sendAndWork(s, "buy")
	sendAndWork(s, "view")
	execute(t, s, `ALTER TABLE hidden RENAME TO assignments`)
	s.Advance(2 * time.Hour)
	for key, want := range map[string]int{"converting": 1, "plain": 3, "window": 3, "stopped": 1, "without-her": 0} {
		assertTotal(t, s, key, want)
	}
}

func TestARepeatedEventReachesAnExperimentThatTheUnitJoinedSince(t *testing.T) {
	for name, join := range map[string]func(*stack.Stack){
		"by an assignment": func(s *stack.Stack) { s.Assign("second", "ann") },
		"by an import":     func(s *stack.Stack) { s.Import("second", "unit=u&outcome=y", "u,arm,y\nann,a,\nbob,a,0\n").Want(200) },
		"by a login": func(s *stack.Stack) {
			s.Assign("second", "phone")
			require.NoError(t, s.Service.Link(t.Context(), storage.Link{Anonymous: "phone", User: "ann"}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := stack.New(t)
			create(s, "first", `"type": "value",`)
			create(s, "second", `"type": "value",`)
			s.Assign("first", "ann")
			sendAndWork(s, "buy")
			s.Advance(time.Minute)
			join(s)
			s.Work()
			sendAndWork(s, "buy")
			sendAndWork(s, "buy")
			assertTotal(t, s, "first", 3)
			assertTotal(t, s, "second", 2)
		})
	}
}

func TestARepeatedEventReachesAnExperimentThatBeganToReadItSince(t *testing.T) {
	for _, joinsLate := range []bool{false, true} {
		t.Run(fmt.Sprint("joins late: ", joinsLate), func(t *testing.T) {
			s := stack.New(t)
			create(s, "buying", `"type": "value",`)
			s.Create(`{"key": "viewing", "metric": "view", "arms": [{"key": "a"}, {"key": "b"}]}`)
			if s.Assign("viewing", "ann"); !joinsLate {
				s.Assign("buying", "ann")
			}
			sendAndWork(s, "buy")
			s.Patch("viewing", `{"secondary_metrics": [{"metric": "buy", "type": "value"}]}`)
			s.Assign("buying", "ann")
			s.Work()
			sendAndWork(s, "buy")
			s.FreshReport("viewing")
			assert.Equal(t, 1, count(t, s, `tallies WHERE measure LIKE 'secondary%' AND total = 2`))
		})
	}
}

func TestAnEventOfOneNameDoesNotVouchForAnother(t *testing.T) {
	s := stack.New(t)
	s.Create(`{"key": "both", "metric": "view", "secondary_metrics": [{"metric": "buy"}], "arms": [{"key": "a"}, {"key": "b"}]}`)
	create(s, "buying", `"type": "value",`)
	s.Assign("both", "ann")
	sendAndWork(s, "buy")
	s.Advance(time.Minute)
	s.Import("buying", "unit=u&outcome=y", "u,arm,y\nann,a,\nbob,a,0\n").Want(200)
	sendAndWork(s, "view")
	sendAndWork(s, "buy")
	assertTotal(t, s, "buying", 1)
}

func TestARepeatedEventLeavesADigestOfOtherEventsAlone(t *testing.T) {
	s := stack.New(t)
	create(s, "buying", "")
	s.Create(`{"key": "viewing", "type": "value", "metric": "view", "window": "1h", "arms": [{"key": "a"}, {"key": "b"}]}`)
	s.Assign("buying", "ann")
	s.Assign("viewing", "ann")
	sendAndWork(s, "buy")
	sendAndWork(s, "view")
	execute(t, s, `UPDATE digests SET seat = NULL WHERE experiment_id = 2`)
	s.Patch("viewing", `{"state": "paused"}`)
	sendAndWork(s, "buy")
	s.Advance(2 * time.Hour)
	assertTotal(t, s, "viewing", 1)
}

// A worker of schema 2 may run on for a while, and leaves the column alone.
func TestADigestWithoutACopyStillGetsItsEvents(t *testing.T) {
	s := stack.New(t)
	for _, key := range []string{"first", "second"} {
		create(s, key, `"type": "value",`)
		s.Assign(key, "ann")
	}
	sendAndWork(s, "buy")
	execute(t, s, `UPDATE digests SET seat = NULL WHERE experiment_id = 2`)
	sendAndWork(s, "buy")
	assertTotal(t, s, "second", 2)
}

func TestARepeatedEventKeepsWhatAFileSaidOfItsUnit(t *testing.T) {
	s := stack.New(t)
	create(s, "valued", `"type": "value",`)
	create(s, "triggered", `"type": "value", "trigger": "view",`)
	s.Import("valued", "unit=u&outcome=y", fmt.Sprintf("u,arm,y\nann,%s,7\n", s.Assign("valued", "ann").Arm)).Want(200)
	for range 3 {
		sendAndWork(s, "buy")
	}
	assertTotal(t, s, "valued", 7)

	s.Patch("valued", `{"state": "stopped"}`)
	s.Do("DELETE", "/v1/experiments/valued", nil).Want(204)
	s.Advance(time.Minute)
	s.Import("triggered", "unit=u&outcome=y", "u,arm,y\nann,a,\nbob,a,0\n").Want(200)
	for range 3 {
		sendAndWork(s, "buy")
	}
	assertTotal(t, s, "triggered", 3)
}
