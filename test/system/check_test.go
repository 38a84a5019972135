package system

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/testkit/stack"
)

// verify ends the traffic, and requires that every promise was kept.
func (s *site) verify() {
	s.t.Helper()
	doubtedPlaces, doubtedEvents := s.traffic.record.inDoubt()
	s.traffic.settle()
	problems := s.problems()
	require.Empty(s.t, problems[:min(len(problems), 10)], "%d problems in all", len(problems))
	assigned, events := s.traffic.record.size()
	s.t.Logf("%d assignments and %d events kept, under %d policy versions; %d and %d needed a repeat",
		assigned, events, query[int](s, `SELECT count(*) FROM policies`), len(doubtedPlaces), len(doubtedEvents))
}

// problems holds a settled record against the raw rows, the reports and a recount.
func (s *site) problems() []string {
	s.t.Helper()
	s.awaitReports()
	assigned, events := s.traffic.record.acknowledged()
	broken, unasked := compareRows(s.t, s.db, assigned, events)
	problems := slices.Concat(s.traffic.record.complaints, broken, unasked)
	for _, e := range experiments {
		if got, want := s.reported(e), expected(e, assigned, events); !slices.Equal(got, want) {
			problems = append(problems, fmt.Sprintf("wrong report: %s has %+v, and the record gives %+v", e.key, got, want))
		}
	}
	recount := s.launch(programs(s.t).Allocator, "recount", "--check")
	if recount.Wait() != nil || strings.Count(recount.Stdout.String(), ": no difference\n") != len(experiments) {
		problems = append(problems, "wrong tallies: "+recount.Output())
	}
	return problems
}

func (s *site) awaitReports() {
	s.t.Helper()
	await(s.t, "the workers have nothing left to do", func() bool {
		return query[bool](s, `SELECT NOT EXISTS (SELECT FROM marks) AND NOT EXISTS (
			SELECT FROM progress JOIN reports USING (experiment_id) JOIN experiments ON id = experiment_id
			WHERE reports.changes <> progress.changes OR recounts_marked <> recounts_wanted)`)
	})
}

// compareRows lists the promises that the raw rows break, and the rows that were never promised.
func compareRows(t *testing.T, db *pgxpool.Pool, assigned map[place]promise, events map[string]stack.Event) (broken, unasked []string) {
	t.Helper()
	var at place
	var row promise
	var arm int
	found := 0
	rows, _ := db.Query(t.Context(), `SELECT key, unit, arm, period, assigned_at FROM assignments JOIN experiments ON id = experiment_id`)
	_, err := pgx.ForEachRow(rows, []any{&at.experimentKey, &at.unit, &arm, &row.version, &row.at}, func() error {
		promised, known := assigned[at]
		if !known {
			unasked = append(unasked, fmt.Sprintf("stray assignment: %v", at))
			return nil
		}
		if found++; arms[arm] != promised.arm || row.version != promised.version || row.at.After(promised.at) {
			broken = append(broken, fmt.Sprintf("changed assignment: %v was %+v, and is %s under version %d since %v", at, promised, arms[arm], row.version, row.at))
		}
		return nil
	})
	require.NoError(t, err)
	if found != len(assigned) {
		broken = append(broken, fmt.Sprintf("lost assignments: %d of %d are stored", found, len(assigned)))
	}

	var event stack.Event
	var value float64
	seen := map[string]bool{}
	rows, _ = db.Query(t.Context(), `SELECT id, unit, name, value FROM events`)
	_, err = pgx.ForEachRow(rows, []any{&event.ID, &event.Unit, &event.Name, &value}, func() error {
		sent, known := events[event.ID]
		if !known || seen[event.ID] {
			unasked = append(unasked, "stray event: "+event.ID)
			return nil
		}
		if seen[event.ID] = true; event.Unit != sent.Unit || event.Name != sent.Name || value != *sent.Value {
			broken = append(broken, "changed event: "+event.ID)
		}
		return nil
	})
	require.NoError(t, err)
	if len(seen) != len(events) {
		broken = append(broken, fmt.Sprintf("lost events: %d of %d are stored", len(seen), len(events)))
	}
	return broken, unasked
}

// armTotals holds an arm's units, and their conversions or the sum of their values.
type armTotals struct{ units, outcome int64 }

// expected works a report out from the record alone.
func expected(e trial, assigned map[place]promise, events map[string]stack.Event) []armTotals {
	outcomes := map[string]int64{}
	for _, event := range events {
		if event.Name == e.metric && e.kind == "value" {
			outcomes[event.Unit] += int64(*event.Value)
		} else if event.Name == e.metric {
			outcomes[event.Unit] = 1
		}
	}
	totals := make([]armTotals, len(arms))
	for at, promised := range assigned {
		if at.experimentKey == e.key {
			arm := &totals[slices.Index(arms, promised.arm)]
			arm.units, arm.outcome = arm.units+1, arm.outcome+outcomes[at.unit]
		}
	}
	return totals
}

func (s *site) reported(e trial) (totals []armTotals) {
	s.t.Helper()
	for _, arm := range s.admin(0).Report(e.key).Arms {
		total := armTotals{units: arm.Units}
		if arm.Conversions != nil {
			total.outcome = *arm.Conversions
		} else if arm.ObservedMean != nil {
			total.outcome = int64(math.Round(*arm.ObservedMean * float64(arm.Units)))
		}
		totals = append(totals, total)
	}
	return totals
}

func TestTheCheckerFindsEachKindOfDamage(t *testing.T) {
	inParallel(t)
	s := underLoad(t, layout{allocators: 1, workers: 1})
	s.verify()

	finds := func(kinds ...string) {
		t.Helper()
		var found []string
		for _, problem := range s.problems() {
			kind, _, _ := strings.Cut(problem, ":")
			found = append(found, kind)
		}
		assert.ElementsMatch(t, kinds, slices.Compact(slices.Sorted(slices.Values(found))))
	}
	// A unit whose outcome row is lost is tallied a second time.
	s.exec(`WITH lost AS (DELETE FROM outcomes WHERE unit = (SELECT min(unit) FROM outcomes) RETURNING unit)
		INSERT INTO marks (shard, size, units) SELECT shard_of(unit), 1, ARRAY[unit] FROM lost`)
	finds("wrong report", "wrong tallies")

	s.exec(`DELETE FROM assignments WHERE unit = (SELECT min(unit) FROM assignments)`)
	s.exec(`UPDATE assignments SET arm = (arm + 1) % 3 WHERE unit = (SELECT max(unit) FROM assignments)`)
	s.exec(`UPDATE events SET id = 'renamed' WHERE id = (SELECT min(id) FROM events)`)
	s.exec(`UPDATE events SET value = value + 1 WHERE id = (SELECT min(id) FROM events)`)
	finds("wrong report", "wrong tallies", "lost assignments", "changed assignment", "lost events", "stray event", "changed event")
}
