package storage

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"

	"temper/internal/allocation"
	"temper/internal/counting"
	"temper/internal/experiment"
)

// Act says who makes a change, and when.
type Act struct {
	Actor string
	At    time.Time
}

// record is a row of experiments.
type record struct {
	experiment.Experiment
	salt                  int64
	firstBatch, lastBatch *int64
	editBatch             int64
}

const recordColumns = `id, definition, created_at, started_at, stopped_at, pauses, salt, first_batch, last_batch, edit_batch`

func scanRecord(row pgx.Row) (record, error) {
	var r record
	var definition stored[experiment.Definition]
	err := row.Scan(&r.ID, &definition, &r.CreatedAt, &r.StartedAt, &r.StoppedAt, &r.Pauses, &r.salt, &r.firstBatch, &r.lastBatch, &r.editBatch)
	r.Definition = definition.value
	for _, t := range []*time.Time{&r.CreatedAt, r.StartedAt, r.StoppedAt} {
		if t != nil {
			*t = t.UTC()
		}
	}
	return r, err
}

func recordByKey(ctx context.Context, db querier, key string) (record, error) {
	what := fmt.Sprintf("experiment %.100q", key)
	if experiment.CheckKey("key", key) != nil {
		return record{}, missing(pgx.ErrNoRows, what)
	}
	r, err := scanRecord(db.QueryRow(ctx, `SELECT `+recordColumns+` FROM experiments WHERE key = $1`, key))
	return r, missing(err, what)
}

func recordByID(ctx context.Context, db querier, id int32) (record, error) {
	r, err := scanRecord(db.QueryRow(ctx, `SELECT `+recordColumns+` FROM experiments WHERE id = $1`, id))
	return r, missing(err, "the experiment")
}

func experimentsWhere(ctx context.Context, db querier, condition string, args ...any) ([]experiment.Experiment, error) {
	rows, _ := db.Query(ctx, `SELECT `+recordColumns+` FROM experiments WHERE `+condition, args...) // CollectRows returns the error
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (experiment.Experiment, error) {
		r, err := scanRecord(row)
		return r.Experiment, err
	})
}

func (r record) rules() *rules {
	orNever := func(batch *int64) int64 {
		if batch == nil {
			return math.MaxInt64
		}
		return *batch
	}
	return &rules{Rules: counting.NewRules(r.Experiment, orNever(r.firstBatch), orNever(r.lastBatch)), editBatch: r.editBatch}
}

// Experiment reads one experiment.
func (s *Store) Experiment(ctx context.Context, key string) (experiment.Experiment, error) {
	r, err := recordByKey(ctx, s.pool, key)
	return r.Experiment, err
}

// Experiments lists, in order of key, up to limit experiments after the given key.
func (s *Store) Experiments(ctx context.Context, after string, limit int) ([]experiment.Experiment, error) {
	return experimentsWhere(ctx, s.pool, `key > $1 ORDER BY key LIMIT $2`, after, limit)
}

// CreateExperiment stores a normalized definition with its first policy and
// report. The definition that an experiment has, or was created with, creates nothing.
func (s *Store) CreateExperiment(ctx context.Context, act Act, d experiment.Definition) (e experiment.Experiment, created bool, err error) {
	err = s.withTallyLock(ctx, func(tx pgx.Tx) error {
		r, err := recordByKey(ctx, tx, d.Key)
		if e = r.Experiment; !errors.Is(err, ErrNotFound) {
			if err != nil {
				return err
			}
			return checkRepeat(ctx, tx, r, d)
		}
		if d.State != experiment.Running && d.State != experiment.Draft {
			return experiment.Invalid("state", "a new experiment is running or a draft")
		}
		var id int32
		if err := tx.QueryRow(ctx, `
			WITH created AS (
				INSERT INTO experiments (key, definition, created_as, salt, created_at) VALUES ($1, $2, $2, $3, $4) RETURNING id)
			INSERT INTO progress (experiment_id) SELECT id FROM created RETURNING experiment_id`,
			d.Key, asJSON(d), rand.Int64(), act.At).Scan(&id); err != nil {
			return err
		}
		if e, err = define(ctx, tx, id, d, act.At, "created the experiment"); err != nil {
			return err
		}
		created = true
		return audit(ctx, tx, act, "experiment.create", d.Key, d)
	})
	return e, created, err
}

func checkRepeat(ctx context.Context, tx pgx.Tx, r record, d experiment.Definition) error {
	var original stored[experiment.Definition]
	if err := tx.QueryRow(ctx, `SELECT created_as FROM experiments WHERE id = $1`, r.ID).Scan(&original); err != nil {
		return err
	}
	if len(r.ChangesTo(d)) == 0 || len(original.value.ChangesTo(d)) == 0 {
		return nil
	}
	return experiment.Conflict("key", "%q already has another definition; choose another key, or change that one with PATCH", d.Key)
}

// ChangeExperiment stores the definition that change returns, and publishes it at once.
func (s *Store) ChangeExperiment(ctx context.Context, act Act, key string, change func(experiment.Definition) (experiment.Definition, error)) (e experiment.Experiment, err error) {
	err = s.withTallyLock(ctx, func(tx pgx.Tx) error {
		r, err := recordByKey(ctx, tx, key)
		if err != nil {
			return err
		}
		next, err := change(r.Definition)
		if err != nil {
			return err
		}
		changes := r.ChangesTo(next)
		if e = r.Experiment; len(changes) == 0 {
			return nil
		}
		hasUnits, err := hasUnits(ctx, tx, r.ID)
		if err != nil {
			return err
		}
		if err := r.CheckChange(next, hasUnits); err != nil {
			return err
		}
		if e, err = define(ctx, tx, r.ID, next, act.At, changes.String()); err != nil {
			return err
		}
		if changes.AltersCounting() {
			if err := wantRecount(ctx, tx, r.ID); err != nil {
				return err
			}
		}
		return audit(ctx, tx, act, "experiment.change", key, changes)
	})
	return e, err
}

// define stores a definition and decides on it. The caller holds the tally
// lock, so each batch is tallied wholly under the old rules or the new.
func define(ctx context.Context, tx pgx.Tx, id int32, d experiment.Definition, now time.Time, change string) (experiment.Experiment, error) {
	var group *string
	if d.Group != nil {
		group = &d.Group.Key
		if err := checkGroup(ctx, tx, id, d); err != nil {
			return experiment.Experiment{}, err
		}
	}
	r, err := scanRecord(tx.QueryRow(ctx, `
		UPDATE experiments SET definition = $2, group_key = $3, edits = edits + 1,
			started_at  = coalesce(started_at,  CASE WHEN $4 THEN $6::timestamptz END),
			first_batch = coalesce(first_batch, CASE WHEN $4 THEN nextval('batches') END),
			stopped_at  = coalesce(stopped_at,  CASE WHEN $5 THEN $6::timestamptz END),
			last_batch  = coalesce(last_batch,  CASE WHEN $5 THEN nextval('batches') END),
			pauses = CASE WHEN (CASE cardinality(pauses) % 2 WHEN 0 THEN $7 ELSE $4 END) THEN pauses || $6::timestamptz ELSE pauses END
		WHERE id = $1 RETURNING `+recordColumns,
		id, asJSON(d), group, d.State == experiment.Running, d.State == experiment.Stopped, now, d.State == experiment.Paused))
	if err != nil {
		return r.Experiment, err
	}
	var standing progress
	if err := tx.QueryRow(ctx, `SELECT `+progressColumns+` FROM progress WHERE experiment_id = $1 FOR UPDATE`, id).Scan(standing.targets()...); err != nil {
		return r.Experiment, err
	}
	return r.Experiment, decide(ctx, tx, r, standing, now, change)
}

func checkGroup(ctx context.Context, tx pgx.Tx, id int32, d experiment.Definition) error {
	if d.State == experiment.Stopped {
		return nil
	}
	rivals, err := experimentsWhere(ctx, tx, `group_key = $1 AND id <> $2 AND stopped_at IS NULL`, d.Group.Key, id)
	for _, rival := range rivals {
		if rival.Group.Overlaps(*d.Group) {
			return experiment.Conflict("group", "%q holds %g to %g of this group; choose a free part, or stop it", rival.Key, rival.Group.From, rival.Group.To)
		}
	}
	return err
}

// hasUnits needs the tally lock, under which a stored unit is in the tallies, the inbox or an import.
func hasUnits(ctx context.Context, tx pgx.Tx, id int32) (found bool, err error) {
	err = tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM tallies WHERE experiment_id = $1 AND measure <> $2 AND count <> 0)
			OR EXISTS (SELECT FROM progress WHERE experiment_id = $1 AND imports > 0)
			OR EXISTS (SELECT FROM inbox WHERE $1 = ANY (experiments))`, id, counting.ArrivedMeasure).Scan(&found)
	return found, err
}

// DeleteExperiment removes a stopped or draft experiment with its assignments.
// Events stay, since they belong to no experiment, but for those that name this one.
func (s *Store) DeleteExperiment(ctx context.Context, act Act, key string) error {
	return s.transact(ctx, func(tx pgx.Tx) error {
		deletable := func() (record, error) {
			r, err := recordByKey(ctx, tx, key)
			if err == nil && r.State != experiment.Stopped && r.State != experiment.Draft {
				err = experiment.Conflict("state", "is %s; stop the experiment before deleting it", r.State)
			}
			return r, err
		}
		r, err := deletable()
		if err != nil {
			return err
		}
		if err := allowScans(ctx, tx); err != nil {
			return err
		}
		// The long part comes before the tally lock. Its own lock keeps an import out.
		if err := lockImports(ctx, tx, r.ID); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `
			WITH unassigned AS (DELETE FROM assignments WHERE experiment_id = $1)
			DELETE FROM events WHERE name IN ($2, $3)`, r.ID, experiment.ExposureEvent(key), experiment.ForcedEvent(key)); err != nil {
			return err
		}
		if err := lockTallies(ctx, tx); err != nil {
			return err
		}
		if again, err := deletable(); err != nil || again.ID != r.ID {
			return errors.Join(err, experiment.Conflict("key", "the experiment changed meanwhile; try again"))
		}
		// A decision locks this row before the experiment's, so the order must be the same here.
		if _, err := tx.Exec(ctx, `DELETE FROM progress WHERE experiment_id = $1`, r.ID); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `
			WITH closed AS (DELETE FROM open_windows WHERE experiment_id = $1)
			DELETE FROM experiments WHERE id = $1`, r.ID); err != nil {
			return err
		}
		if err := publish(ctx, tx, allocation.Publication{Key: key, Deleted: true}); err != nil {
			return err
		}
		return audit(ctx, tx, act, "experiment.delete", key, struct{}{})
	})
}
