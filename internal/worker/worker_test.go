package worker_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/analysis"
	"temper/internal/counting"
	"temper/internal/storage"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func create(s *stack.Stack, key, fields string) {
	s.Create(fmt.Sprintf(`{%s "key": %q, "metric": "buy", "arms": [{"key": "a"}, {"key": "b"}]}`, fields, key))
}

func execute(t *testing.T, s *stack.Stack, sql string) {
	t.Helper()
	_, err := testkit.Connect(t, s.Options.DatabaseURL).Exec(t.Context(), sql)
	require.NoError(t, err)
}

func awaitSession(t *testing.T, url, condition string) {
	t.Helper()
	db := testkit.Connect(t, url)
	require.Eventually(t, func() (found bool) {
		return db.QueryRow(t.Context(), `
			SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND `+condition+`)`).Scan(&found) == nil && found
	}, time.Minute, 10*time.Millisecond, condition)
}

func seat(t *testing.T, s *stack.Stack, key string, at time.Time, asks ...*storage.Ask) {
	policy, err := s.Allocator.Policy(t.Context(), key)
	require.NoError(t, err)
	for _, ask := range asks {
		ask.Experiment, ask.Version, ask.Admit = policy.ID, 1, true
	}
	require.NoError(t, s.Service.Store.Assign(t.Context(), asks, at))
}

func addEvents(t *testing.T, s *stack.Stack, events ...counting.Event) {
	_, err := s.Service.Store.AddEvents(t.Context(), events)
	require.NoError(t, err)
}

// The expected totals are worked out here, with none of the product's counting.
func TestAnyOrderAndRepetitionGivesTheSameTallies(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, s := rand.New(rand.NewPCG(seed, 1)), stack.New(t)
			create(s, "e", `"window": "1h", "secondary_metrics": [{"metric": "buy", "type": "value"}],`)
			start := s.Now().Truncate(time.Second)
			var units, converted [2]int64
			var revenue [2]float64
			var steps []func()
			for u := range 30 {
				unit, arm, assignedAt := fmt.Sprint("u", u), random.Int32N(2), start.Add(time.Duration(random.IntN(300))*time.Minute)
				assigned, bought := u%5 != 0, false
				if assigned {
					units[arm]++
					steps = append(steps, func() { seat(t, s, "e", assignedAt, &storage.Ask{Unit: unit, Arm: arm}) })
				}
				for e := range random.IntN(4) {
					minutes, value := random.IntN(120)-30, float64(random.IntN(10_000))/100
					event := counting.Event{Unit: unit, ID: fmt.Sprint(e), Name: "buy", Value: &value, Time: assignedAt.Add(time.Duration(minutes) * time.Minute)}
					steps = append(steps, func() { addEvents(t, s, event) })
					if assigned && 0 <= minutes && minutes <= 60 {
						bought, revenue[arm] = true, revenue[arm]+value
					}
				}
				if bought {
					converted[arm]++
				}
			}
			for range len(steps) / 2 {
				steps = append(steps, steps[random.IntN(len(steps))])
			}
			for range 25 {
				steps = append(steps, func() { s.Advance(15 * time.Minute); s.Work() })
			}
			random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
			for _, step := range steps {
				step()
			}
			report := s.FreshReport("e")
			for arm := range 2 {
				assert.Equal(t, []int64{units[arm], converted[arm]}, []int64{report.Arms[arm].Units, *report.Arms[arm].Conversions})
				assert.InDelta(t, revenue[arm]/float64(units[arm]), *report.Secondary[0].Arms[arm].ObservedMean, 1e-9)
			}
		})
	}
}

func TestTalliesEqualARecountWhateverHappensAtOnce(t *testing.T) {
	s := stack.New(t)
	createForCrowd(s)
	busy, stop := context.WithCancel(t.Context())
	var workers, actors sync.WaitGroup
	for _, w := range []*stack.Stack{s, s.Another()} {
		w.Worker.Interval = 5 * time.Millisecond
		workers.Go(func() { w.Worker.Run(busy) })
	}
	for seed := range uint64(4) {
		actors.Go(func() {
			c := crowd{rand.New(rand.NewPCG(seed, 2)), t, s, 60, false}
			for turn := range 200 {
				if c.act(); turn%4 == int(seed) {
					c.administer(turn)
				}
			}
		})
	}
	actors.Wait()
	stop()
	workers.Wait()
	s.Advance(time.Hour)
	for _, key := range crowdKeys {
		report := s.FreshReport(key)
		assert.Positive(t, report.Units+report.Pending, key)
	}
	assert.Zero(t, s.Report("triggered").Pending, "every window has closed")
	assert.NotContains(t, s.Log(), `"level":"ERROR"`)
}

func TestABacklogLargerThanOneStepIsTalliedWhole(t *testing.T) {
	s := stack.New(t)
	create(s, "e", `"window": "1m",`)
	for batch := range 5 {
		asks := make([]*storage.Ask, 5000)
		for i := range asks {
			asks[i] = &storage.Ask{Unit: fmt.Sprint(batch, "-", i), Arm: int32(i % 2)}
		}
		seat(t, s, "e", s.Now(), asks...)
	}
	// These two ids fall on different pages of a recount.
	require.NoError(t, s.Service.Link(t.Context(), storage.Link{Anonymous: "0-1", User: "4-1"}))
	s.Work()
	assert.EqualValues(t, 24_999, s.Report("e").Pending)
	s.Advance(time.Hour)
	assert.EqualValues(t, 24_999, s.FreshReport("e").Units)
}

func TestAUserWhoseIDsFallOnDifferentPagesIsTalliedOnce(t *testing.T) {
	s := stack.New(t)
	create(s, "e", "")
	asks := make([]*storage.Ask, 6000)
	for i := range asks {
		asks[i] = &storage.Ask{Unit: fmt.Sprintf("%04d", i)}
	}
	seat(t, s, "e", s.Now(), asks...)
	for _, visitor := range []string{"0001", "5999"} {
		require.NoError(t, s.Service.Link(t.Context(), storage.Link{Anonymous: visitor, User: "3000"}))
	}
	assert.EqualValues(t, 5998, s.FreshReport("e").Units)
}

func TestAFloodIsTalliedBeforeTheIntervalEnds(t *testing.T) {
	s := stack.New(t)
	create(s, "e", "")
	s.Worker.Interval = time.Hour
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { s.Worker.Run(t.Context()) })
	require.Eventually(t, func() bool {
		backlog, err := s.Service.Store.Backlog(t.Context())
		return err == nil && backlog.SinceLastPass != nil
	}, time.Minute, 10*time.Millisecond, "the first pass")

	s.Assign("e", "ann")
	execute(t, s, `UPDATE inbox SET size = 1000000`)
	require.Eventually(t, func() bool { return s.Report("e").Units == 1 }, time.Minute, 50*time.Millisecond)
}

func TestAFailingExperimentHoldsUpNoOther(t *testing.T) {
	s := stack.New(t)
	keys := []string{"panics", "unreadable", "sound"}
	for _, key := range keys {
		create(s, key, "")
		s.Assign(key, "ann")
	}
	execute(t, s, `
		UPDATE experiments SET edits = edits + 1, definition = (definition::jsonb || '{"arms": []}')::json WHERE key = 'panics';
		UPDATE experiments SET edits = edits + 1, definition = '{"arms": 7}' WHERE key = 'unreadable'`)
	require.ErrorContains(t, s.Worker.RunOnce(t.Context()), "decide panics")
	require.ErrorContains(t, s.Worker.RunOnce(t.Context()), "recount unreadable")
	assert.EqualValues(t, 1, s.Report("sound").Units)
	assert.True(t, slices.ContainsFunc(s.Report("panics").Health, func(c analysis.Check) bool { return c.Check == "worker" && !c.OK }))

	execute(t, s, `UPDATE experiments SET edits = edits + 1, definition = created_as`)
	for _, key := range keys {
		assert.EqualValues(t, 1, s.FreshReport(key).Units, key)
	}
}

func TestARecountFindsAndCorrectsAWrongTally(t *testing.T) {
	s := stack.New(t)
	create(s, "e", "")
	s.Assign("e", "ann")
	s.Work()
	execute(t, s, `UPDATE tallies SET total = 1 WHERE measure = 'primary'`)
	for _, mode := range []storage.RecountMode{storage.Compare, storage.Repair} {
		differences, err := s.Service.Recount(t.Context(), 1, mode)
		require.NoError(t, err)
		require.Len(t, differences, 1)
		assert.Equal(t, "1 0", fmt.Sprint(differences[0].Stored.Total, differences[0].Recounted.Total))
	}
	s.FreshReport("e")
}

func TestAStaleWorkerFailsAHealthCheck(t *testing.T) {
	s := stack.New(t)
	create(s, "e", "")
	workerOK := func() bool {
		return slices.ContainsFunc(s.Report("e").Health, func(c analysis.Check) bool { return c.Check == "worker" && c.OK })
	}
	s.Assign("e", "ann")
	require.True(t, workerOK())
	execute(t, s, `UPDATE inbox SET stored_at = now() - interval '1 hour'`)
	assert.False(t, workerOK(), "no worker has ever run")
	s.Work()
	assert.True(t, workerOK())
	execute(t, s, `UPDATE heartbeat SET at = now() - interval '1 hour'`)
	assert.False(t, workerOK())
}

func TestAPassDecidesOnlyWhereThereWasTraffic(t *testing.T) {
	s := stack.New(t)
	create(s, "busy", "")
	create(s, "idle", "")
	s.Assign("busy", "ann")
	s.Send(stack.Event{ID: "1", Unit: "ann", Name: "buy"})
	_, err := s.Service.Store.TallyNext(t.Context(), s.Now())
	require.NoError(t, err)
	due, err := s.Service.Store.DueDecisions(t.Context(), s.Now())
	require.NoError(t, err)
	assert.Equal(t, []storage.Ref{{ID: 1, Key: "busy"}}, due)
	assert.EqualValues(t, 1, s.Report("idle").LeftOut.Events["unassigned"])
}

func TestWindowsDoNotCloseAheadOfABacklog(t *testing.T) {
	s := stack.New(t)
	create(s, "e", `"window": "1h",`)
	s.Assign("e", "ann")
	s.Work()
	filler := make([]counting.Event, 20_000)
	for i := range filler {
		filler[i] = counting.Event{Unit: "other", ID: fmt.Sprint(i), Name: "unused", Time: s.Now()}
	}
	addEvents(t, s, filler...)
	s.Send(stack.Event{ID: "1", Unit: "ann", Name: "buy"})
	s.Advance(2 * time.Hour)
	execute(t, s, `UPDATE inbox SET stored_at = stored_at - interval '2 hours'`)

	step, err := s.Service.Store.TallyNext(t.Context(), s.Now())
	require.NoError(t, err)
	require.True(t, step.More)
	require.NoError(t, s.Service.Store.Decide(t.Context(), 1, s.Now()))
	assert.Zero(t, s.Report("e").Units, "her conversion is still in the inbox")
	assert.EqualValues(t, 1, s.FreshReport("e").Units)
}

func TestALongTransactionOnSomeUnitsHoldsUpNoOtherAssignment(t *testing.T) {
	s := stack.New(t)
	create(s, "e", "")
	known := s.Another().Assign("e", "known")
	conn := testkit.Connect(t, s.Options.DatabaseURL)
	_, err := conn.Exec(t.Context(), `
		BEGIN;
		UPDATE assignments SET imported_outcome = 1;
		INSERT INTO assignments (unit, experiment_id, arm, period, assigned_at, batch) SELECT 'held' || i, 1, 1, 1, now(), 0 FROM generate_series(0, 5) i`)
	require.NoError(t, err)
	var held sync.WaitGroup
	for i := range 6 {
		held.Go(func() { assert.Equal(t, "b", s.Assign("e", fmt.Sprint("held", i)).Arm) })
		assert.True(t, s.Assign("e", fmt.Sprint("new", i)).Counted)
	}
	assert.Equal(t, known, s.Assign("e", "known"))
	_, err = conn.Exec(t.Context(), `COMMIT`)
	require.NoError(t, err)
	held.Wait()
}
