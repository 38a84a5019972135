package worker_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/storage"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

// missWindows has units tallied while their experiment is unreadable, and then mends it.
func missWindows(t *testing.T, units int) *stack.Stack {
	s := stack.New(t)
	create(s, "e", `"window": "1h",`)
	asks := make([]*storage.Ask, units)
	for i := range asks {
		asks[i] = &storage.Ask{Unit: fmt.Sprint("u", i)}
	}
	seat(t, s, "e", s.Now(), asks...)
	execute(t, s, `UPDATE experiments SET edits = edits + 1, definition = '{"arms": 7}'`)
	_, err := s.Service.Store.TallyNext(t.Context(), s.Now())
	require.NoError(t, err)
	execute(t, s, `UPDATE experiments SET edits = edits + 1, definition = created_as`)
	return s
}

func TestWindowsThatOpenedWhileUnreadableClose(t *testing.T) {
	s := missWindows(t, 3000)
	assert.EqualValues(t, 3000, s.FreshReport("e").Pending)
	s.Advance(2 * time.Hour)
	assert.EqualValues(t, 3000, s.FreshReport("e").Units)
}

// recountAround changes rows under the tally lock, after a recount has taken its snapshot.
func recountAround(t *testing.T, s *stack.Stack, change string) {
	holder := testkit.Connect(t, s.Options.DatabaseURL)
	_, err := holder.Exec(t.Context(), `BEGIN; SELECT pg_advisory_xact_lock(x'54656d70'::integer, 0)`)
	require.NoError(t, err)
	recounted := make(chan error, 1)
	go func() {
		_, err := s.Service.Store.Recount(t.Context(), 1, storage.RepairIfWanted, s.Now)
		recounted <- err
	}()
	awaitSession(t, s.Options.DatabaseURL, `wait_event = 'advisory'`)
	_, err = holder.Exec(t.Context(), change+`; COMMIT`)
	require.NoError(t, err)
	require.NoError(t, <-recounted)
}

func TestAMissedWindowThatClosesDuringItsRecountCounts(t *testing.T) {
	s := missWindows(t, 1)
	s.Advance(2 * time.Hour)
	recountAround(t, s, `UPDATE maturity SET through = now() + interval '90 minutes', steps = steps + 1`)
	assert.EqualValues(t, 1, s.FreshReport("e").Units)
}

func TestARecountQueuesNoWindowOfAUnitThatWasErasedMeanwhile(t *testing.T) {
	s := missWindows(t, 2)
	recountAround(t, s, `DELETE FROM assignments WHERE unit = 'u0'`)
	assert.Equal(t, []int{1, 1}, []int{count(t, s, `open_windows`), count(t, s, `open_windows WHERE unit = 'u1'`)})
}
