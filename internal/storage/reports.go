package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"temper/internal/analysis"
	"temper/internal/counting"
	"temper/internal/experiment"
)

// Report reads an experiment with its latest report, completed as of now.
func (s *Store) Report(ctx context.Context, key string, now time.Time) (e experiment.Experiment, report analysis.Report, err error) {
	err = pgx.BeginTxFunc(ctx, s.pool, oneSnapshot, func(tx pgx.Tx) error {
		r, err := recordByKey(ctx, tx, key)
		if err != nil {
			return err
		}
		live := analysis.Liveness{Totals: map[counting.Measure]int64{}, Now: now}
		var body stored[analysis.Report]
		if err := tx.QueryRow(ctx, `
			SELECT report, last_event_at, recount_wanted > recount_done, failure,
				(SELECT $2::timestamptz - (now() - at) FROM heartbeat), coalesce((SELECT pass_interval FROM heartbeat), '0'),
				(SELECT $2::timestamptz - (now() - stored_at) FROM inbox ORDER BY batch LIMIT 1)
			FROM reports JOIN progress USING (experiment_id) WHERE experiment_id = $1`, r.ID, now).Scan(
			&body, &live.LastEventAt, &live.Recounting, &live.Failure, &live.LastPassAt, &live.Interval, &live.OldestUntallied); err != nil {
			return err
		}
		var measure counting.Measure
		var count int64
		if err := each(ctx, tx, []any{&measure, &count}, func() { live.Totals[measure] = count },
			`SELECT measure, count FROM tallies WHERE experiment_id = $1 AND measure BETWEEN $2 AND $2 || '~'`, r.ID, counting.TotalPrefix); err != nil {
			return err
		}
		e, report = r.Experiment, body.value
		live.Complete(e, &report)
		return nil
	})
	return e, report, err
}

// HistoryEntry is a past report, with its place in the history.
type HistoryEntry struct {
	ID int64 `json:"id"`
	analysis.HistoryEntry
}

// History lists, oldest first, up to limit entries after the given id.
func (s *Store) History(ctx context.Context, key string, after int64, limit int) ([]HistoryEntry, error) {
	return s.history(ctx, key, `SELECT id, entry FROM history WHERE experiment_id = $1 AND id > $2 ORDER BY id LIMIT $3`, after, limit)
}

// HistorySample lists, oldest first, about limit entries spread evenly from the first to the last.
func (s *Store) HistorySample(ctx context.Context, key string, limit int) ([]HistoryEntry, error) {
	return s.history(ctx, key, `
		SELECT id, entry FROM (
			SELECT id, entry, row_number() OVER (ORDER BY id) AS place, count(*) OVER () AS total FROM history WHERE experiment_id = $1) numbered
		WHERE place = 1 OR (total - place) % ((total + $2 - 1) / $2) = 0 ORDER BY id`, limit)
}

func (s *Store) history(ctx context.Context, key, sql string, args ...any) ([]HistoryEntry, error) {
	r, err := recordByKey(ctx, s.pool, key)
	if err != nil {
		return nil, err
	}
	var entries []HistoryEntry
	var id int64
	var entry stored[analysis.HistoryEntry]
	err = each(ctx, s.pool, []any{&id, &entry}, func() {
		entries, entry = append(entries, HistoryEntry{id, entry.value}), stored[analysis.HistoryEntry]{}
	}, sql, append([]any{r.ID}, args...)...)
	return entries, err
}

// Beat notes that a worker has finished a pass.
func (s *Store) Beat(ctx context.Context, interval time.Duration) error {
	_, err := s.pool.Exec(ctx, `
		INSERT INTO heartbeat (at, pass_interval) VALUES (now(), $1)
		ON CONFLICT (only_row) DO UPDATE SET at = excluded.at, pass_interval = excluded.pass_interval`, interval)
	return err
}

// Backlog says how far behind the workers are.
type Backlog struct {
	// Rows wait in the inbox, the oldest of them for Lag.
	Rows int64
	Lag  time.Duration
	// PolicyAge is how long the most overdue experiment has waited for a decision.
	PolicyAge time.Duration
	// SinceLastPass is nil until a worker has run. Interval is that worker's.
	SinceLastPass *time.Duration
	Interval      time.Duration
	Failing       int64
}

// Backlog reads how far behind the workers are.
func (s *Store) Backlog(ctx context.Context) (b Backlog, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT coalesce(sum(size), 0), coalesce(now() - min(stored_at), '0'),
			(SELECT greatest(now() - min(decide_at), '0') FROM progress), (SELECT now() - at FROM heartbeat),
			coalesce((SELECT pass_interval FROM heartbeat), '0'), (SELECT count(*) FROM progress WHERE failure <> '')
		FROM inbox`).Scan(&b.Rows, &b.Lag, &b.PolicyAge, &b.SinceLastPass, &b.Interval, &b.Failing)
	return b, err
}
