package storage

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"temper/internal/counting"
)

// largeBatch is the size from which a batch is first tried as if it held no repeat.
const largeBatch = 100

// AddEvents stores admitted events in one commit, and says how many were not repeats.
func (s *Store) AddEvents(ctx context.Context, events []counting.Event) (added int, err error) {
	n := len(events)
	if n == 0 {
		return 0, nil
	}
	// In one order, overlapping batches cannot deadlock. Of repeats within a batch the first is kept.
	order := make([]int32, n)
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int {
		if byUnit := strings.Compare(events[a].Unit, events[b].Unit); byUnit != 0 {
			return byUnit
		}
		return cmp.Or(strings.Compare(events[a].ID, events[b].ID), cmp.Compare(a, b))
	})
	units, ids, names := make([]string, n), make([]string, n), make([]string, n)
	values, times, fromClient := make([]float64, n), make([]time.Time, n), make([]bool, n)
	for i, at := range order {
		event := &events[at]
		units[i], ids[i], names[i], values[i], times[i], fromClient[i] = event.Unit, event.ID, event.Name, math.NaN(), event.Time, event.FromClient
		if event.Value != nil {
			values[i] = *event.Value
		}
	}
	columns := []any{units, ids, names, values, times, fromClient}
	if n >= largeBatch && s.allEventsNew.worthTrying() {
		var allNew bool
		if err := s.pool.QueryRow(ctx, `SELECT add_new_events($1, $2, $3, $4, $5, $6)`, columns...).Scan(&allNew); err != nil {
			return 0, err
		} else if allNew {
			return n, nil
		}
		s.allEventsNew.wasWrong()
	}
	return countOn(s.pool, `
		WITH batch AS MATERIALIZED (SELECT nextval('batches') AS id),
		added AS (
			INSERT INTO events (unit, id, name, value, happened_at, from_client, batch)
			SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::text[]), nullif(unnest($4::float8[]), 'NaN'),
				unnest($5::timestamptz[]), unnest($6::bool[]), (SELECT id FROM batch)
			ON CONFLICT DO NOTHING RETURNING unit, name, happened_at, value, from_client)
		INSERT INTO inbox (batch, size, units, event_names, event_times, event_values, from_clients)
		SELECT (SELECT id FROM batch), count(*), array_agg(unit), array_agg(name), array_agg(happened_at), array_agg(coalesce(value, 'NaN')), array_agg(from_client)
		FROM added HAVING count(*) > 0
		RETURNING size`)(ctx, columns...)
}
