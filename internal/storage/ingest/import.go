package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"

	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/expression"
	"temper/internal/storage"
	"temper/internal/storage/experiments"
	"temper/internal/storage/queries"
)

// ImportRow is one row of a file.
type ImportRow struct {
	Line int
	Unit string
	Arm  int32
	// At is nil in a file without times, and Outcome for an empty cell.
	At         *time.Time
	Outcome    *float64
	Attributes expression.Stored
}

// ImportSource is a file being read for one experiment.
type ImportSource interface {
	// Next returns io.EOF after the last row.
	Next() (ImportRow, error)
	// NamesUnits says whether the rows carry ids of their own, which may be linked to others.
	NamesUnits() bool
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

// Import stores all of a file's rows or none, and marks their units. open gets
// the experiment, and a curve's points from earlier imports.
func (s Store) Import(ctx context.Context, act storage.Act, key string, open func(experiment.Experiment, [][]float64) (ImportSource, error)) (result Imported, err error) {
	err = s.DB.Transact(ctx, func(tx storage.Tx) error {
		r, err := experiments.ByKey(ctx, tx.Queries, key)
		if err != nil {
			return err
		}
		if err := tx.Lock(ctx, storage.ImportLock, r.ID); err != nil {
			return err
		}
		// Another import or a deletion may have held the lock.
		if r, err = experiments.ByID(ctx, tx.Queries, r.ID); err != nil {
			return err
		}
		points, err := tx.ImportedPoints(ctx, r.ID)
		if err := cmp.Or(err, checkImportable(r, r)); err != nil {
			return err
		}
		source, err := open(r.Experiment, points)
		if err != nil {
			return err
		}
		if result.Rows, err = s.stage(ctx, tx, r.ID, source); err != nil {
			return err
		}
		if err := merge(ctx, tx, r, source.UnitPrefix(), act.At, &result); err != nil || result.Unchanged == result.Units {
			return err
		}
		var added []queries.InsertImportedPointsParams
		firstArm := len(r.ServedArms()) + len(points)
		for i, point := range source.NewPoints() {
			added = append(added, queries.InsertImportedPointsParams{ExperimentID: r.ID, Arm: int32(firstArm + i), Point: point})
		}
		if _, err := tx.InsertImportedPoints(ctx, added); err != nil {
			return err
		}
		now, err := experiments.NoteImport(ctx, tx, r.ID)
		if err := cmp.Or(err, checkImportable(r, now)); err != nil {
			return err
		}
		return tx.Audit(ctx, act, "experiment.import", key, result)
	})
	return result, err
}

func checkImportable(atStart, now experiments.Record) error {
	if now.State == experiment.Stopped {
		return experiment.Conflict("state", "a stopped experiment takes no import")
	}
	if err := atStart.CheckChange(now.Definition, true); err != nil {
		return experiment.Conflict("key", "the definition changed during the import; import the file again")
	}
	return nil
}

func (s Store) stage(ctx context.Context, tx storage.Tx, id int32, source ImportSource) (int64, error) {
	if _, err := tx.Conn.Exec(ctx, queries.CreateStaged); err != nil {
		return 0, err
	}
	var page []ImportRow
	// Postgres reports a failed COPY in its own words, so the cause is kept here.
	var readErr error
	rows, err := tx.Conn.CopyFrom(ctx, pgx.Identifier{"staged"}, []string{"line", "at", "outcome", "arm", "unit", "attributes"}, pgx.CopyFromFunc(func() ([]any, error) {
		if len(page) == 0 && readErr == nil {
			page, readErr = s.readPage(ctx, id, source)
		}
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return nil, readErr
		} else if len(page) == 0 {
			return nil, nil
		}
		row := page[0]
		page = page[1:]
		return []any{row.Line, row.At, row.Outcome, row.Arm, row.Unit, string(row.Attributes)}, nil
	}))
	if readErr != nil && !errors.Is(readErr, io.EOF) {
		return 0, readErr
	} else if err != nil {
		return 0, err
	}
	_, err = tx.Conn.Exec(ctx, `ANALYZE staged`)
	return rows, cmp.Or(err, tx.AllowScans(ctx))
}

// readPage reads some rows, and puts a linked person's under the one id whose arm is theirs. It gives io.EOF with the last.
func (s Store) readPage(ctx context.Context, id int32, source ImportSource) (page []ImportRow, readErr error) {
	const pageRows = 5000
	var units, linked []string
	for len(page) < pageRows {
		var row ImportRow
		if row, readErr = source.Next(); readErr != nil {
			break
		}
		page, units = append(page, row), append(units, row.Unit)
	}
	if !source.NamesUnits() {
		return page, readErr
	}
	var people storage.People
	if err := people.LoadLinks(ctx, s.DB.Queries, units); err != nil {
		return nil, err
	}
	for _, unit := range units {
		if ids := people.AllIDs(unit); len(ids) > 1 {
			linked = append(linked, ids...)
		}
	}
	if err := people.LoadAssignments(ctx, s.DB.Queries, linked); err != nil {
		return nil, err
	}
	for i := range page {
		person := people.Person(page[i].Unit)
		if page[i].Unit = person.User; len(person.Assignments.In(id)) > 0 {
			page[i].Unit = person.Assignments.In(id).Standing().Unit
		}
	}
	return page, readErr
}

func merge(ctx context.Context, tx storage.Tx, r experiments.Record, unitPrefix string, now time.Time, result *Imported) error {
	merged, err := tx.MergeStaged(ctx, queries.MergeStagedParams{
		ExperimentID: r.ID, Prefix: unitPrefix, Conversion: r.Metrics()[0].Type == experiment.Conversion, UndatedPeriod: counting.DatedImport - 1 - r.Imports(), Now: now,
	})
	result.Units, result.Added, result.Updated, result.Unchanged = merged.Units, merged.Added, merged.Updated, merged.Units-merged.Added-merged.Updated
	if err != nil || result.Added == result.Rows {
		return err
	}
	clash, err := tx.FirstArmClash(ctx, unitPrefix, r.ID)
	if storage.NoRows(err) {
		return nil
	} else if err != nil {
		return err
	}
	return &ArmClash{Line: int(clash.Line), Has: clash.Arm}
}
