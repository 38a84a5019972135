package ingest

import (
	"cmp"
	"context"
	"errors"
	"time"

	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/expression"
	"temper/internal/storage"
	"temper/internal/storage/audit"
	"temper/internal/storage/experiments"
	"temper/internal/storage/queries"
)

// ImportKind says what a file's rows are.
type ImportKind string

// The kinds of file that an experiment takes.
const (
	Outcomes  ImportKind = "outcomes"  // units with their outcomes
	Counts    ImportKind = "counts"    // numbers of units, and the conversions among them
	Exposures ImportKind = "exposures" // units whose outcomes come from their events
)

// ImportRow is one row of a file.
type ImportRow struct {
	Line int
	Unit string
	Arm  int32
	// At is nil in a file without times, and Outcome for an empty cell.
	At      *time.Time
	Outcome *float64
	// Units is 0 but in a file of counts.
	Units int64
	// Metrics follows ImportSource.Metrics, and is NaN for an empty cell.
	Metrics    []float64
	Attributes expression.Stored
}

// ImportSource is a file being read for one experiment.
type ImportSource interface {
	// Next returns io.EOF after the last row.
	Next() (ImportRow, error)
	Kind() ImportKind
	// Metrics lists the secondary metrics that the rows give.
	Metrics() []experiment.Metric
	// NamesUnits says whether the rows carry ids of their own, which may be linked to others.
	NamesUnits() bool

	// The rest is asked for after the last row.

	// UnitPrefix goes before every unit.
	UnitPrefix() string
	// NewPoints lists the points that the rows' arms added to those given at opening.
	NewPoints() [][]float64
	// LeftOut counts the rows that Next did not give.
	LeftOut() LeftOut
	Fingerprint() Fingerprint
}

// LeftOut counts what cannot be imported as it stands.
type LeftOut struct {
	UnitsInTwoArms     int64 `json:"units_in_two_arms"`
	RowsWithoutArm     int64 `json:"rows_without_arm"`
	RowsWithoutOutcome int64 `json:"rows_without_outcome"`
}

// Conflicts refuses a file with something that would have to be left out.
type Conflicts struct {
	LeftOut
	// Line is the first that puts a unit in a second arm, or 0. Has is the arm that its unit has.
	Line int
	Has  int32
}

func (c *Conflicts) Error() string { return "some rows cannot be imported" }

// Imported counts what a file held, and what it changed.
type Imported struct {
	// ID is 0 where nothing was stored.
	ID        int32      `json:"id,omitzero"`
	Kind      ImportKind `json:"kind"`
	Rows      int64      `json:"rows"`
	Units     int64      `json:"units"`
	Added     int64      `json:"added"`
	Updated   int64      `json:"updated"`
	Unchanged int64      `json:"unchanged"`
	LeftOut   LeftOut    `json:"left_out,omitzero"`
	Receipt
}

// Receipt is what the answers to all kinds of import have in common.
type Receipt struct {
	File    string            `json:"file,omitzero"`
	Columns map[string]string `json:"columns,omitempty"`
	// Replaced lists the imports that were undone to make way.
	Replaced []int32 `json:"replaced,omitempty"`
	DryRun   bool    `json:"dry_run,omitzero"`
	// Counting says that the reports do not include the file yet.
	Counting bool `json:"counting,omitzero"`
}

// ImportRequest says how to import a file into an experiment.
type ImportRequest struct {
	Key string
	// New, if given, is the experiment to create once the file has proved good.
	New *experiment.Definition
	// Create stores it.
	Create func() error
	// Open gets the experiment, and a curve's points from earlier imports.
	Open          func(experiment.Experiment, [][]float64) (ImportSource, error)
	DropConflicts bool
	Repeat        Repeat
	Receipt
}

// errRolledBack ends a transaction that is to store nothing.
var errRolledBack = errors.New("the import was rolled back")

// Import stores all of a file's rows or none, and marks their units. It gives the experiment's id too.
func (s Store) Import(ctx context.Context, act storage.Act, request ImportRequest) (result Imported, id int32, err error) {
	err = s.DB.Transact(ctx, func(tx storage.Tx) (err error) {
		m := merger{tx: tx, now: act.At, drop: request.DropConflicts, dry: request.DryRun}
		var points [][]float64
		if request.New != nil {
			m.record.Definition = *request.New
		} else if m.record, points, err = lockImports(ctx, tx, request.Key); err != nil {
			return err
		}
		if m.source, err = request.Open(m.record.Experiment, points); err != nil {
			return err
		}
		if err := s.stage(ctx, tx, m.record.ID, m.source); err != nil {
			return err
		}
		if request.New != nil && !m.dry {
			if m.record, err = createFor(ctx, m, request.Create); err != nil {
				return err
			}
		}
		id = m.record.ID
		result, err = storeStaged(ctx, act, m, request, len(points))
		return err
	})
	if errors.Is(err, errRolledBack) {
		err = nil
	}
	return result, id, err
}

// createFor creates the merger's experiment, unless the staged rows would be refused.
func createFor(ctx context.Context, trial merger, create func() error) (r experiments.Record, err error) {
	trial.dry = true
	if _, err := trial.merge(ctx); err != nil {
		return r, err
	}
	if err := create(); err != nil {
		return r, err
	}
	r, _, err = lockImports(ctx, trial.tx, trial.record.Key)
	return r, err
}

func storeStaged(ctx context.Context, act storage.Act, m merger, request ImportRequest, earlierPoints int) (result Imported, err error) {
	tx, r, fingerprint := m.tx, m.record, m.source.Fingerprint()
	if request.Replaced, err = makeWay(ctx, m, &fingerprint, request.Repeat); err != nil {
		return result, err
	}
	fresh, err := tx.NewImportID(ctx)
	if m.id = fresh.ID; err != nil {
		return result, err
	}
	result, err = m.merge(ctx)
	if result.Rows, result.Receipt = fingerprint.Rows, request.Receipt; err != nil {
		return result, err
	} else if m.dry || result.Unchanged == result.Units && len(result.Replaced) == 0 {
		return result, errRolledBack
	}
	result.ID = m.id
	var added []queries.InsertImportedPointsParams
	firstArm := len(r.ServedArms()) + earlierPoints
	for i, point := range m.source.NewPoints() {
		added = append(added, queries.InsertImportedPointsParams{ExperimentID: r.ID, Arm: int32(firstArm + i), Point: point})
	}
	if _, err := tx.InsertImportedPoints(ctx, added); err != nil {
		return result, err
	}
	if err := saveImport(ctx, tx, act, queries.InsertImportParams{ID: m.id, ExperimentID: r.ID}, result, fingerprint); err != nil {
		return result, err
	}
	if err := announceImport(ctx, tx, r, len(result.Replaced) > 0); err != nil {
		return result, err
	}
	return result, audit.Note(ctx, tx, act, "experiment.import", r.Key, result)
}

// lockImports waits for any other import into an experiment, and reads it with its imported points.
func lockImports(ctx context.Context, tx storage.Tx, key string) (r experiments.Record, points [][]float64, err error) {
	if r, err = experiments.ByKey(ctx, tx.Queries, key); err != nil {
		return r, nil, err
	}
	if err := cmp.Or(tx.Lock(ctx, storage.ImportLock, r.ID), tx.AwaitCommits(ctx)); err != nil {
		return r, nil, err
	}
	// Another import or a deletion may have held the lock.
	if r, err = experiments.ByID(ctx, tx.Queries, r.ID); err != nil {
		return r, nil, err
	}
	points, err = tx.ImportedPoints(ctx, r.ID)
	return r, points, cmp.Or(err, checkImportable(r, r))
}

// announceImport tells the allocators that units have gained an arm, or with undone that some have lost theirs.
// It takes locks that others wait for, so it comes last.
func announceImport(ctx context.Context, tx storage.Tx, atStart experiments.Record, undone bool) error {
	if undone {
		if err := tx.VoidAllCaches(ctx); err != nil {
			return err
		}
	}
	now, err := experiments.NoteImport(ctx, tx, atStart.ID)
	return cmp.Or(err, checkImportable(atStart, now))
}

func checkImportable(atStart, now experiments.Record) error {
	if now.State == experiment.Stopped {
		return experiment.Conflict("state", "a stopped experiment's results are final, so it takes no import and gives none back")
	}
	if err := atStart.CheckChange(now.Definition, true); err != nil {
		return experiment.Conflict("key", "the definition changed meanwhile; try again")
	}
	return nil
}

func (s Store) stage(ctx context.Context, tx storage.Tx, id int32, source ImportSource) error {
	columns := []string{"line", "at", "outcome", "units", "arm", "unit", "attributes", "metrics"}
	return copyPages(ctx, tx, "staged", columns, source.Next, func(page []ImportRow) error {
		if !source.NamesUnits() {
			return nil
		}
		return s.underStandingIDs(ctx, id, page)
	}, func(row *ImportRow, cells []any) []any {
		return append(cells, int64(row.Line), row.At, row.Outcome, row.Units, row.Arm, row.Unit, string(row.Attributes), row.Metrics)
	})
}

// underStandingIDs puts a linked person's rows under the one id whose arm is theirs.
func (s Store) underStandingIDs(ctx context.Context, id int32, page []ImportRow) error {
	units := make([]string, len(page))
	for i := range page {
		units[i] = page[i].Unit
	}
	var people storage.People
	if err := people.LoadLinks(ctx, s.DB.Queries, units); err != nil {
		return err
	}
	var linked []string
	var rows []*ImportRow
	for i, unit := range units {
		if ids := people.AllIDs(unit); len(ids) > 1 {
			linked, rows = append(linked, ids...), append(rows, &page[i])
		}
	}
	if err := people.LoadAssignments(ctx, s.DB.Queries, linked); err != nil {
		return err
	}
	for _, row := range rows {
		person := people.Person(row.Unit)
		if row.Unit = person.User; len(person.Assignments.In(id)) > 0 {
			row.Unit = person.Assignments.In(id).Standing().Unit
		}
	}
	return nil
}

func undatedPeriod(r experiments.Record) int32 { return counting.DatedImport - 1 - r.Imports() }
