package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"temper/internal/counting"
)

// RecountMode says when a recount runs, and what it does with what it finds.
type RecountMode int

// The modes of a recount.
const (
	// Compare changes nothing.
	Compare RecountMode = iota
	// Repair corrects the tallies.
	Repair
	// RepairIfWanted does so only if a change has asked for it.
	RepairIfWanted
	// RepairIfWantedAndFree also leaves it to any other process that is at it.
	RepairIfWantedAndFree
)

// Difference is a tally that is not what the raw rows give.
type Difference struct {
	counting.Entry
	Stored, Recounted counting.Sums
}

func wantRecount(ctx context.Context, tx pgx.Tx, id int32) error {
	_, err := tx.Exec(ctx, `UPDATE progress SET recount_wanted = recount_wanted + 1 WHERE experiment_id = $1`, id)
	return err
}

// WantedRecounts lists the experiments whose stored rows must be counted again after a change.
func (s *Store) WantedRecounts(ctx context.Context) ([]Ref, error) {
	return collect[Ref](ctx, s.pool, `SELECT id, key FROM progress JOIN experiments ON id = experiment_id WHERE recount_wanted > recount_done ORDER BY id`)
}

// Recount counts an experiment's tallied rows afresh, and lists where the stored tallies differ.
//
// It reads one snapshot and holds up no worker. Its correction is added to the
// tallies, so whatever was tallied in the meantime stays.
func (s *Store) Recount(ctx context.Context, id int32, mode RecountMode, clock func() time.Time) (differences []Difference, err error) {
	if mode == Repair {
		// Rows that were changed by hand may have left a digest wrong, even where no tally is yet. An edit voids all.
		if err := s.withTallyLock(ctx, func(tx pgx.Tx) error {
			_, err := tx.Exec(ctx, `UPDATE experiments SET edits = edits + 1 WHERE id = $1`, id)
			return err
		}); err != nil {
			return nil, err
		}
	}
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	// Closing the session frees its lock, whatever went wrong.
	defer func() {
		_ = conn.Conn().Close(ctx)
		conn.Release()
	}()
	if locked, err := lockRecount(ctx, conn, id, mode); err != nil || !locked {
		return nil, err
	}
	var wanted, done int64
	correction := counting.Ledger{}
	err = pgx.BeginTxFunc(ctx, conn, oneSnapshot, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `SELECT recount_wanted, recount_done FROM progress WHERE experiment_id = $1`, id).Scan(&wanted, &done)
		if err != nil || mode >= RepairIfWanted && wanted == done {
			return missing(err, "the experiment")
		}
		differences, err = s.compareTallies(ctx, tx, id, mode, correction)
		return err
	})
	if err != nil || mode == Compare || wanted == done && len(differences) == 0 {
		return differences, err
	}
	return differences, pgx.BeginTxFunc(ctx, conn, readCommitted, func(tx pgx.Tx) error {
		if err := lockTallies(ctx, tx); err != nil {
			return err
		}
		if _, err := recordByID(ctx, tx, id); err != nil {
			return err
		}
		var writes pgx.Batch
		queueLedger(&writes, correction, clock())
		writes.Queue(`UPDATE progress SET recount_done = $2, decide_at = least(decide_at, $3) WHERE experiment_id = $1`, id, wanted, clock())
		return tx.SendBatch(ctx, &writes).Close()
	})
}

// lockRecount keeps two recounts from adding the same correction. It must come before the snapshot.
func lockRecount(ctx context.Context, conn *pgxpool.Conn, id int32, mode RecountMode) (locked bool, err error) {
	// A frozen process would otherwise keep the lock, and with it the experiment's decisions.
	if _, err := conn.Exec(ctx, `SET idle_session_timeout = '1min'; SET idle_in_transaction_session_timeout = '1min'`); err != nil {
		return false, err
	}
	sql := `SELECT true FROM pg_advisory_lock($1, $2)`
	if mode == RepairIfWantedAndFree {
		sql = `SELECT pg_try_advisory_lock($1, $2)`
	}
	err = conn.QueryRow(ctx, sql, recountLock, id).Scan(&locked)
	return locked, err
}

// compareTallies fills correction with what the stored tallies lack. A repair also sees to it that pending units will count.
func (s *Store) compareTallies(ctx context.Context, tx pgx.Tx, id int32, mode RecountMode, correction counting.Ledger) ([]Difference, error) {
	r, err := recordByID(ctx, tx, id)
	if err != nil {
		return nil, err
	}
	rules := r.rules()
	var open windowColumns
	if err := eachOutcome(ctx, tx, rules, func(o *counting.Outcome) (err error) {
		correction.Post(o, 1)
		if mode != Compare && o.Status == counting.Pending {
			open.add(windowOf(o))
		}
		if len(open.units) == pageUnits {
			err = s.requeueWindows(ctx, tx, open)
			open = windowColumns{}
		}
		return err
	}); err != nil {
		return nil, err
	}
	if err := s.requeueWindows(ctx, tx, open); err != nil {
		return nil, err
	}
	stored, err := loadLedger(ctx, tx, id)
	if err != nil {
		return nil, err
	}
	var arrived int64
	if err := allowScans(ctx, tx); err != nil {
		return nil, err
	}
	if err := tx.QueryRow(ctx, `
		SELECT count(*) FROM events WHERE name = $1 AND batch > $2 AND batch < $3 AND NOT EXISTS (SELECT FROM inbox WHERE inbox.batch = events.batch)`,
		rules.Metric, rules.FirstBatch, rules.LastBatch).Scan(&arrived); err != nil {
		return nil, err
	}
	correction.AddTotal(id, counting.ArrivedMeasure, arrived)
	correction.Subtract(stored)
	var differences []Difference
	for _, entry := range correction.Entries() {
		d := Difference{Entry: entry}
		if sums := stored[entry]; sums != nil {
			d.Stored = *sums
		}
		d.Recounted = d.Stored.Plus(*correction[entry])
		differences = append(differences, d)
	}
	return differences, nil
}

// eachOutcome visits every tallied unit of an experiment, a page at a time. tx must read one snapshot.
func eachOutcome(ctx context.Context, tx pgx.Tx, rules *rules, visit func(*counting.Outcome) error) error {
	book := newRulebook(rules)
	var maturedThrough time.Time
	if err := tx.QueryRow(ctx, `SELECT through FROM maturity`).Scan(&maturedThrough); err != nil {
		return err
	}
	for after, rows := "", new(rawRows); ; rows.reset() {
		if err := rows.loadAssignments(ctx, tx, `experiment_id = $1 AND unit > $2 ORDER BY unit LIMIT $3`, rules.ID, after, pageUnits); err != nil || len(rows.assignments) == 0 {
			return err
		}
		units := make([]string, len(rows.assignments))
		for i, a := range rows.assignments {
			units[i] = a.Unit
		}
		others, err := rows.loadLinks(ctx, tx, units)
		if err == nil {
			err = rows.loadAssignments(ctx, tx, `experiment_id = $1 AND unit = ANY ($2)`, rules.ID, others)
		}
		if err == nil {
			err = rows.loadCountedEvents(ctx, tx, book)
		}
		last := units[len(units)-1]
		rows.judge(book, afterTaken, maturedThrough, func(_ *participant, _ []counting.Event, o *counting.Outcome) {
			// A user with several ids belongs to the page of the assignment that stands.
			if err == nil && after < o.Unit && o.Unit <= last {
				err = visit(o)
			}
		})
		if after = last; err != nil {
			return err
		}
	}
}
