package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"

	"temper/internal/counting"
	"temper/internal/experiment"
)

// ImportRow is one row of a file.
type ImportRow struct {
	Line int
	Unit string
	Arm  int32
	// At is nil in a file without times, and Outcome for an empty cell.
	At      *time.Time
	Outcome *float64
}

// ImportSource is a file being read for one experiment.
type ImportSource interface {
	// Next returns io.EOF after the last row.
	Next() (ImportRow, error)
	// UnitPrefix goes before every unit. It is asked for after the last row.
	UnitPrefix() string
	// NewPoints lists the points that the rows' arms added to those given at opening.
	NewPoints() [][]float64
}

// ArmClash is a row that puts a unit in another arm than the one it has.
type ArmClash struct {
	Line int
	// Has is the arm that the unit has.
	Has int32
}

func (c *ArmClash) Error() string { return fmt.Sprintf("line %d contradicts its unit's arm", c.Line) }

// Imported counts what a file held, and what it changed.
type Imported struct {
	Rows      int64 `json:"rows"`
	Units     int64 `json:"units"`
	Added     int64 `json:"added"`
	Updated   int64 `json:"updated"`
	Unchanged int64 `json:"unchanged"`
}

func importedPoints(ctx context.Context, db querier, id int32) ([][]float64, error) {
	return column[[]float64](ctx, db, `SELECT point FROM imported_points WHERE experiment_id = $1 ORDER BY arm`, id)
}

func lockImports(ctx context.Context, tx pgx.Tx, id int32) error {
	_, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1, $2)`, importLock, id)
	return err
}

// Import stores all of a file's rows or none, and asks for a recount. open gets
// the experiment, and a linear one's points from earlier imports.
func (s *Store) Import(ctx context.Context, act Act, key string, open func(experiment.Experiment, [][]float64) (ImportSource, error)) (result Imported, err error) {
	err = s.transact(ctx, func(tx pgx.Tx) error {
		r, err := recordByKey(ctx, tx, key)
		if err != nil {
			return err
		}
		if err := errors.Join(checkImportable(r, r), allowScans(ctx, tx), lockImports(ctx, tx, r.ID)); err != nil {
			return err
		}
		points, err := importedPoints(ctx, tx, r.ID)
		if err != nil {
			return err
		}
		source, err := open(r.Experiment, points)
		if err != nil {
			return err
		}
		if result.Rows, err = stageRows(ctx, tx, source); err != nil {
			return err
		}
		if err := mergeStaged(ctx, tx, r, source.UnitPrefix(), act.At, &result); err != nil || result.Unchanged == result.Units {
			return err
		}
		firstArm, added := len(r.ServedArms())+len(points), source.NewPoints()
		if _, err := tx.CopyFrom(ctx, pgx.Identifier{"imported_points"}, []string{"experiment_id", "arm", "point"},
			pgx.CopyFromSlice(len(added), func(i int) ([]any, error) { return []any{r.ID, firstArm + i, added[i]}, nil })); err != nil {
			return err
		}
		// The rows skip the inbox. The lock puts every pass wholly before or after them, and a recount adds them.
		if err := lockTallies(ctx, tx); err != nil {
			return err
		}
		now, err := recordByID(ctx, tx, r.ID)
		if err != nil {
			return err
		}
		if err := checkImportable(r, now); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `UPDATE progress SET imports = imports + 1, recount_wanted = recount_wanted + 1 WHERE experiment_id = $1`, r.ID); err != nil {
			return err
		}
		return audit(ctx, tx, act, "experiment.import", key, result)
	})
	return result, err
}

func checkImportable(atStart, now record) error {
	if now.State == experiment.Stopped {
		return experiment.Conflict("state", "a stopped experiment takes no import")
	}
	if err := atStart.CheckChange(now.Definition, true); err != nil {
		return experiment.Conflict("key", "the definition changed during the import; import the file again")
	}
	return nil
}

func stageRows(ctx context.Context, tx pgx.Tx, source ImportSource) (int64, error) {
	if _, err := tx.Exec(ctx, `
		SET LOCAL work_mem = '64MB';
		CREATE TEMPORARY TABLE staged (line bigint, at timestamptz, outcome float8, arm integer, unit text COLLATE "C") ON COMMIT DROP`); err != nil {
		return 0, err
	}
	// Postgres reports a failed COPY in its own words, so the cause is kept here.
	var readErr error
	rows, err := tx.CopyFrom(ctx, pgx.Identifier{"staged"}, []string{"line", "at", "outcome", "arm", "unit"}, pgx.CopyFromFunc(func() ([]any, error) {
		row, err := source.Next()
		if errors.Is(err, io.EOF) {
			return nil, nil
		}
		readErr = err
		return []any{row.Line, row.At, row.Outcome, row.Arm, row.Unit}, err
	}))
	if readErr != nil {
		return 0, readErr
	}
	if err == nil {
		_, err = tx.Exec(ctx, `ANALYZE staged`)
	}
	return rows, err
}

// mergeStaged makes one assignment of each unit's rows. A stored unit takes only the outcome.
func mergeStaged(ctx context.Context, tx pgx.Tx, r record, unitPrefix string, now time.Time, result *Imported) error {
	outcome := `sum(outcome ORDER BY line)`
	if r.Type == experiment.Conversion {
		outcome = `max(outcome)`
	}
	if _, err := tx.Exec(ctx, `UPDATE staged SET unit = user_id FROM links WHERE links.unit = staged.unit AND $1 = ''`,
		pgx.QueryExecModeDescribeExec, unitPrefix); err != nil {
		return err
	}
	// These plans are not cached, since each import has a table of its own.
	if err := tx.QueryRow(ctx, `
		WITH units AS MATERIALIZED (
			SELECT $2 || unit AS unit, (min(ARRAY[line, arm]))[2] AS arm, min(at) AS at, `+outcome+` AS outcome
			FROM staged GROUP BY staged.unit ORDER BY staged.unit),
		written AS (
			INSERT INTO assignments (unit, experiment_id, arm, period, assigned_at, batch, imported, imported_outcome)
			SELECT unit, $1, arm, CASE WHEN at IS NULL THEN (SELECT -1 - imports FROM progress WHERE experiment_id = $1) ELSE $3 END,
				coalesce(at, $4), 0, true, outcome
			FROM units
			ON CONFLICT (unit, experiment_id) DO UPDATE SET imported_outcome = excluded.imported_outcome
			WHERE assignments.imported_outcome IS DISTINCT FROM excluded.imported_outcome
			RETURNING xmax = 0 AS added)
		SELECT (SELECT count(*) FROM units), count(*) FILTER (WHERE added), count(*) FILTER (WHERE NOT added) FROM written`,
		pgx.QueryExecModeDescribeExec, r.ID, unitPrefix, counting.DatedImport, now).Scan(&result.Units, &result.Added, &result.Updated); err != nil {
		return err
	}
	if result.Unchanged = result.Units - result.Added - result.Updated; result.Added == result.Rows {
		return nil
	}
	var clash ArmClash
	err := tx.QueryRow(ctx, `
		SELECT line, assignments.arm FROM staged JOIN assignments ON assignments.unit = $2 || staged.unit AND experiment_id = $1
		WHERE assignments.arm <> staged.arm ORDER BY line LIMIT 1`, pgx.QueryExecModeDescribeExec, r.ID, unitPrefix).Scan(&clash.Line, &clash.Has)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil
	case err != nil:
		return err
	}
	return &clash
}
