package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/audit"
	"temper/internal/storage/experiments"
	"temper/internal/storage/queries"
)

// Stored says when a listed import was made.
type Stored struct {
	ImportedAt time.Time `json:"imported_at"`
	ImportedBy string    `json:"imported_by"`
	Undoable   bool      `json:"undoable"`
}

// Import is a file that an experiment holds.
type Import struct {
	Imported
	Stored
}

func storedOf(row *queries.Import) Stored {
	return Stored{row.ImportedAt.UTC(), row.ImportedBy, row.Undoable}
}

func saveImport(ctx context.Context, tx storage.Tx, act storage.Act, row queries.InsertImportParams, summary any, fingerprint Fingerprint) (err error) {
	row.ImportedAt, row.ImportedBy = act.At, act.Actor
	if row.Summary, err = storage.AsJSON(summary); err != nil {
		return err
	}
	if row.Fingerprint, err = storage.AsJSON(fingerprint); err != nil {
		return err
	}
	return tx.InsertImport(ctx, row)
}

// Imports lists an experiment's imports, newest first.
func (s Store) Imports(ctx context.Context, key string) ([]Import, error) {
	r, err := experiments.ByKey(ctx, s.DB.Queries, key)
	if err != nil {
		return nil, err
	}
	rows, err := s.DB.Imports(ctx, r.ID)
	all := make([]Import, len(rows))
	for i := range rows {
		all[i] = Import{Imported{ID: rows[i].ID, Kind: Outcomes}, storedOf(&rows[i])}
		err = cmp.Or(err, json.Unmarshal(rows[i].Summary, &all[i].Imported))
	}
	return all, err
}

// findImport reads one of an experiment's imports, or with the experiment 0 an import of events.
func findImport(ctx context.Context, tx storage.Tx, experimentID, id int32) (*queries.Import, error) {
	rows, err := tx.Imports(ctx, experimentID)
	if at := slices.IndexFunc(rows, func(row queries.Import) bool { return row.ID == id }); at >= 0 {
		return &rows[at], nil
	}
	return nil, cmp.Or(err, fmt.Errorf("import %d: %w", id, storage.ErrNotFound))
}

// UndoImport leaves an experiment as if a file had never been imported. It gives the experiment's id, and the file's rows.
func (s Store) UndoImport(ctx context.Context, act storage.Act, key string, id int32) (experimentID int32, rows int64, err error) {
	err = s.DB.Transact(ctx, func(tx storage.Tx) error {
		r, _, err := lockImports(ctx, tx, key)
		if experimentID = r.ID; err != nil {
			return err
		}
		row, err := findImport(ctx, tx, r.ID, id)
		if err != nil {
			return err
		}
		summary := Imported{ID: id, Kind: Outcomes}
		if err := cmp.Or(json.Unmarshal(row.Summary, &summary), tx.AllowLargeSorts(ctx), undo(ctx, tx, r, row)); err != nil {
			return err
		}
		// With no units, a draft's factors may change, and its points would then mean something else.
		if hasUnits, err := tx.HasUnits(ctx, r.ID); err != nil {
			return err
		} else if !hasUnits {
			if err := tx.DeleteImportedPoints(ctx, r.ID); err != nil {
				return err
			}
		}
		rows = summary.Rows
		return cmp.Or(announceImport(ctx, tx, r, true), audit.Note(ctx, tx, act, "experiment.unimport", key, summary))
	})
	return experimentID, rows, err
}

// undo takes an import's layer out of each of its units, and marks them.
func undo(ctx context.Context, tx storage.Tx, r experiments.Record, row *queries.Import) error {
	if !row.Undoable {
		return experiment.Conflict("id", "import %d is one of several made by an earlier Temper, which did not note what each gave; import the good files into a new experiment", row.ID)
	}
	layerID := row.ID
	if row.Fingerprint == nil {
		layerID = 0
	}
	if err := eachPage(ctx, tx, "imported_units", queries.AssignmentsOfImport, []any{r.ID, layerID}, pgx.RowTo[string], func(units []string) error {
		stored, err := tx.AssignmentsIn(ctx, units, r.ID)
		if err != nil {
			return err
		}
		var kept []assignmentRow
		var gone []string
		for i := range stored {
			layers, err := layersOf(&stored[i], layerID)
			if err == nil && len(layers) == 0 && stored[i].Imported {
				gone = append(gone, stored[i].Unit)
				continue
			}
			without, rowErr := rowOf(r.ID, stored[i].Unit, stored[i].Arm, &stored[i], layers)
			if kept = append(kept, without); err != nil || rowErr != nil {
				return cmp.Or(err, rowErr)
			}
		}
		_, err = saveRows(ctx, tx, kept)
		return cmp.Or(err, tx.DeleteImportedAssignments(ctx, gone, r.ID), tx.Mark(ctx, r.ID, false, nil, units))
	}); err != nil {
		return err
	}
	return tx.DeleteImport(ctx, row.ID)
}
