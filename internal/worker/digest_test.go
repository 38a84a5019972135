package worker_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/counting"
	"temper/internal/storage"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func count(t *testing.T, s *stack.Stack, from string) (n int) {
	t.Helper()
	require.NoError(t, testkit.Connect(t, s.Options.DatabaseURL).QueryRow(t.Context(), `SELECT count(*) FROM `+from).Scan(&n))
	return n
}

func TestTalliesEqualARecountAfterEveryPass(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := stack.New(t)
			createForCrowd(s)
			c := crowd{rand.New(rand.NewPCG(seed, 3)), t, s, 8 + 4*int(seed%6), seed >= 6}
			for turn := range 200 {
				c.act()
				c.act()
				if c.administer(turn); c.IntN(2) == 0 {
					// This leaves any wanted recount undone, which would hide a fault.
					_, err := s.Service.Store.TallyNext(t.Context(), s.Now())
					require.NoError(t, err)
				}
				for i := 0; turn%20 == 19 && i < len(crowdKeys); i++ {
					s.FreshReport(crowdKeys[i])
				}
			}
		})
	}
}

func TestAPassReadsNoEarlierEventOfAUnitThatItKnows(t *testing.T) {
	s := stack.New(t)
	create(s, "e", `"type": "value", "window": "1h",`)
	buy := func(id, unit string, value float64) {
		s.Send(stack.Event{ID: id, Unit: unit, Name: "buy", Value: &value})
	}
	s.Assign("e", "phone")
	s.Assign("e", "bob")
	buy("1", "phone", 0.1)
	require.NoError(t, s.Service.Link(t.Context(), storage.Link{Anonymous: "phone", User: "ann"}))
	s.Work()

	buy("2", "ann", 0.2)
	buy("3", "phone", 4)
	buy("4", "bob", 10)
	execute(t, s, `ALTER TABLE events RENAME TO hidden`)
	s.Work()
	s.Advance(2 * time.Hour)
	s.Work()
	execute(t, s, `ALTER TABLE hidden RENAME TO events`)
	assert.EqualValues(t, 2, s.FreshReport("e").Units)
	assert.Equal(t, 1, count(t, s, `(SELECT sum(total) FROM tallies WHERE measure = 'primary') t WHERE sum = 14.3`))
}

func TestARecountTrustsNoDigest(t *testing.T) {
	s := stack.New(t)
	create(s, "e", `"type": "value", "window": "1h",`)
	s.Assign("e", "ann")
	s.Send(stack.Event{ID: "1", Unit: "ann", Name: "buy", Value: new(999.0)})
	s.Work()
	execute(t, s, `UPDATE events SET value = 9.99`)
	differences, err := s.Service.Recount(t.Context(), 1, storage.Repair)
	require.NoError(t, err)
	assert.Empty(t, differences, "her window is still open")
	s.Advance(2 * time.Hour)
	s.FreshReport("e")
	assert.Equal(t, 1, count(t, s, `tallies WHERE total = 9.99`))
}

func TestErasingAndDeletingLeaveNoDigest(t *testing.T) {
	s := stack.New(t)
	for _, key := range []string{"kept", "deleted"} {
		create(s, key, "")
		s.Assign(key, "phone")
		s.Assign(key, "bob")
	}
	s.Send(stack.Event{ID: "1", Unit: "phone", Name: "buy"}, stack.Event{ID: "1", Unit: "bob", Name: "buy"})
	s.Work()
	require.NoError(t, s.Service.Link(t.Context(), storage.Link{Anonymous: "phone", User: "ann"}))
	_, err := s.Service.Erase(t.Context(), "test", "ann")
	require.NoError(t, err)
	assert.Equal(t, 2, count(t, s, `digests`))
	s.Patch("deleted", `{"state": "stopped"}`)
	s.Do("DELETE", "/v1/experiments/deleted", nil).Want(204)
	s.Work()
	assert.Equal(t, []int{1, 1}, []int{count(t, s, `digests`), count(t, s, `digests WHERE unit = 'bob' AND experiment_id = 1`)})
}

func TestMergedUsersConvertOnce(t *testing.T) {
	s := stack.New(t)
	create(s, "e", "")
	for _, user := range []string{"ann", "annie"} {
		require.NoError(t, s.Service.Link(t.Context(), storage.Link{User: user}))
		s.Assign("e", user)
	}
	s.Send(stack.Event{ID: "1", Unit: "annie", Name: "buy"})
	require.NoError(t, s.Service.Link(t.Context(), storage.Link{Anonymous: "annie", User: "ann"}))
	s.Send(stack.Event{ID: "2", Unit: "ann", Name: "buy"})
	assert.EqualValues(t, 1, s.FreshReport("e").Units)
}

func TestAWaitingMarkOfADeletedExperimentDoesNotReachItsNamesake(t *testing.T) {
	s := stack.New(t)
	create(s, "e", `"state": "draft", "testers": {"bob": "b"},`)
	s.Assign("e", "bob")
	s.Do("DELETE", "/v1/experiments/e", nil).Want(204)
	create(s, "e", "")
	seat(t, s, "e", s.Now(), &storage.Ask{Unit: "ann"}, &storage.Ask{Unit: "bob"})
	// This tallies their batch ahead of the mark's.
	_, err := s.Service.Erase(t.Context(), "test", "ann")
	require.NoError(t, err)
	assert.EqualValues(t, 1, s.FreshReport("e").Units)
}

func TestALinkIsTalliedAheadOfItsUsersOwn(t *testing.T) {
	s := stack.New(t)
	create(s, "e", "")
	for _, unit := range []string{"ann", "phone"} {
		s.Assign("e", unit)
		s.Send(stack.Event{ID: "1", Unit: unit, Name: "buy"})
	}
	require.NoError(t, s.Service.Link(t.Context(), storage.Link{User: "ann"}))
	require.NoError(t, s.Service.Link(t.Context(), storage.Link{Anonymous: "phone", User: "ann"}))
	// As when two logins draw their batches in one order and commit in the other, and a step ends between them.
	execute(t, s, `
		UPDATE inbox SET size = 1000000 WHERE batch = (SELECT batch FROM links WHERE unit = 'phone');
		UPDATE inbox SET batch = 1000 WHERE batch = (SELECT batch FROM links WHERE unit = 'ann');
		UPDATE links SET batch = 1000 WHERE unit = 'ann'`)
	s.Work()
	assert.EqualValues(t, 1, s.FreshReport("e").Units)
}

func TestALargeStepOnSeveralConnectionsEqualsARecount(t *testing.T) {
	const units = 65_000
	s := stack.New(t)
	create(s, "e", `"type": "value", "window": "1h",`)
	asks, events := make([]*storage.Ask, units), make([]counting.Event, units)
	for i := range asks {
		asks[i] = &storage.Ask{Unit: fmt.Sprintf("%05d", i), Arm: int32(i % 2)}
		events[i] = counting.Event{Unit: asks[i].Unit, ID: "1", Name: "buy", Value: new(0.5), Time: s.Now().Add(time.Minute)}
	}
	seat(t, s, "e", s.Now(), asks...)
	for i := range 20 {
		require.NoError(t, s.Service.Link(t.Context(), storage.Link{Anonymous: asks[i*3000].Unit, User: asks[units-1-i*3000].Unit}))
	}
	addEvents(t, s, events...)
	s.Work()
	s.Advance(2 * time.Hour)
	assert.EqualValues(t, units-20, s.FreshReport("e").Units)
	assert.Equal(t, 1, count(t, s, fmt.Sprintf(`(SELECT sum(total) FROM tallies WHERE measure = 'primary') t WHERE sum = %d`, units/2)))
	assert.Zero(t, count(t, s, `open_windows`))
}
