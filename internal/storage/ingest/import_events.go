package ingest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"temper/internal/counting"
	"temper/internal/storage"
	"temper/internal/storage/audit"
	"temper/internal/storage/queries"
)

// noExperiment stands in the recount of marks that no report waits for, which keeps them behind live traffic.
const noExperiment = math.MaxInt32 - 1

// EventRow is one row of a file of events.
type EventRow struct {
	counting.Event
	Line int
	// Numbered says that the ID was made from the row's cells, and needs a number to tell it from rows that are alike.
	Numbered bool
}

// EventSource is a file of events being read.
type EventSource interface {
	// Next returns io.EOF after the last row. The rest is asked for after that.
	Next() (EventRow, error)
	// Names counts the rows by their event's name.
	Names() map[string]int64
	// HasIDs says whether the file has a column of the events' ids.
	HasIDs() bool
	Fingerprint() Fingerprint
}

// ImportedEvents counts what a file of events held, and what was new.
type ImportedEvents struct {
	// ID is 0 where nothing was stored.
	ID         int32 `json:"id,omitzero"`
	Rows       int64 `json:"rows"`
	Accepted   int64 `json:"accepted"`
	Duplicates int64 `json:"duplicates"`
	// Names counts the rows by their event's name.
	Names map[string]int64 `json:"names"`
	Receipt
}

// EventImport is a file of events that is stored.
type EventImport struct {
	ImportedEvents
	Stored
}

// ImportEvents stores all of a file's events or none, as a server's. It lists the experiments that must count them.
func (s Store) ImportEvents(ctx context.Context, act storage.Act, source EventSource, repeat Repeat, receipt Receipt) (result ImportedEvents, readers []int32, err error) {
	err = s.DB.Transact(ctx, func(tx storage.Tx) error {
		if err := s.stageEvents(ctx, tx, source, act.At, receipt.DryRun); err != nil {
			return err
		}
		fingerprint := source.Fingerprint()
		result = ImportedEvents{Rows: fingerprint.Rows, Names: source.Names(), Receipt: receipt}
		alike, err := eventImportsLike(ctx, tx, &fingerprint, result.Names)
		if err != nil {
			return err
		}
		changes := eventChanges{Store: s, tx: tx, now: act.At, arrivals: counting.Arrivals{}}
		for _, earlier := range alike {
			if repeat == ReplaceRepeat {
				if _, err := changes.remove(ctx, earlier.row); err != nil {
					return err
				}
				result.Replaced = append(result.Replaced, earlier.row.ID)
			}
		}
		fresh, err := tx.NewImportID(ctx)
		if err != nil {
			return err
		}
		if result.Accepted, err = changes.apply(ctx, result.Names, fresh.Batch, 1); err != nil {
			return err
		}
		for _, earlier := range alike {
			// A longer export adds only its new rows. With as many rows and no ids, what is new is a corrected cell.
			again := earlier.Identity != fingerprint.Identity || !source.HasIDs() && earlier.Rows == fingerprint.Rows && result.Accepted*10 <= max(result.Rows, 10)
			if repeat == RefuseRepeat && result.Accepted > 0 && again {
				return repeatError(earlier.row)
			}
		}
		if result.Duplicates = result.Rows - result.Accepted; receipt.DryRun || result.Accepted == 0 && len(result.Replaced) == 0 {
			return errRolledBack
		}
		result.ID, readers = fresh.ID, changes.readers
		return cmp.Or(saveImport(ctx, tx, act, queries.InsertImportParams{ID: fresh.ID, Batch: fresh.Batch}, result, fingerprint),
			tx.AddEventNames(ctx, act.At, changes.addedNames, changes.addedEvents), tx.SaveArrivals(ctx, changes.arrivals), audit.Note(ctx, tx, act, "events.import", "", result))
	})
	if errors.Is(err, errRolledBack) {
		err = nil
	}
	return result, readers, err
}

func (s Store) stageEvents(ctx context.Context, tx storage.Tx, source EventSource, now time.Time, dry bool) error {
	columns := []string{"line", "at", "value", "numbered", "unit", "name", "id", "currency", "properties"}
	return copyPages(ctx, tx, "staged_events", columns, source.Next, func(page []EventRow) error {
		if dry {
			return nil
		}
		units := make([]string, len(page))
		for i := range page {
			units[i] = page[i].Unit
		}
		return s.confirmLinks(ctx, units, now)
	}, func(e *EventRow, cells []any) []any {
		return append(cells, int64(e.Line), e.Time, e.Value, e.Numbered, e.Unit, e.Name, e.ID, e.Currency, string(e.Properties))
	})
}

type earlierEvents struct {
	*Fingerprint
	row *queries.Import
}

// eventImportsLike waits for any other import of events, and lists those that seem to share events with a file.
func eventImportsLike(ctx context.Context, tx storage.Tx, own *Fingerprint, names map[string]int64) (alike []earlierEvents, err error) {
	if err := tx.Lock(ctx, storage.ImportLock, 0); err != nil {
		return nil, err
	}
	rows, err := tx.Imports(ctx, 0)
	for i := range rows {
		var summary ImportedEvents
		earlier, err := fingerprintOf(&rows[i])
		if err := cmp.Or(err, json.Unmarshal(rows[i].Summary, &summary)); err != nil {
			return nil, err
		}
		if own.Cells.Resembles(&earlier.Cells) && slices.ContainsFunc(slices.Collect(maps.Keys(names)), func(name string) bool { return summary.Names[name] > 0 }) {
			alike = append(alike, earlierEvents{earlier, &rows[i]})
		}
	}
	return alike, err
}

// eventChanges adds and removes files of events in one transaction.
type eventChanges struct {
	Store
	tx  storage.Tx
	now time.Time
	// readers lists the experiments that show no verdict until the changes are counted.
	readers []int32
	// These counts are saved last, since the workers wait for their rows.
	arrivals    counting.Arrivals
	addedNames  []string
	addedEvents []int64
}

// apply stores the staged events under a batch with sign 1, and deletes a batch with sign -1. It says how many there were.
func (c *eventChanges) apply(ctx context.Context, names map[string]int64, batch, sign int64) (events int64, err error) {
	rules, err := c.Experiments.Rules(ctx, c.tx.Queries)
	if err != nil {
		return 0, err
	}
	// One rebuild serves all experiments, so the units are marked for the first, and the others wait for that.
	readers := rules.ChangedBy(names, c.now)
	first := slices.Concat(readers, []int32{noExperiment})[0]
	note := func(name string, count int64) {
		events += count
		c.arrivals.Add(rules.RuleSet, name, batch, sign*count)
	}
	if sign > 0 {
		rows, failure := c.tx.StoreStagedEvents(ctx, batch, first)
		for _, row := range rows {
			note(row.Name, row.Events)
			c.addedNames, c.addedEvents = append(c.addedNames, row.Name), append(c.addedEvents, row.Events)
		}
		err = failure
	} else {
		rows, failure := c.tx.DeleteEventsOfBatch(ctx, batch, first)
		for _, row := range rows {
			note(row.Name, row.Events)
		}
		err = failure
	}
	c.readers = slices.Compact(slices.Sorted(slices.Values(append(c.readers, readers...))))
	return events, cmp.Or(err, c.tx.AwaitEarlierRecounts(ctx, readers))
}

func (c *eventChanges) remove(ctx context.Context, row *queries.Import) (summary ImportedEvents, err error) {
	if err := json.Unmarshal(row.Summary, &summary); err != nil {
		return summary, err
	}
	_, err = c.apply(ctx, summary.Names, row.Batch, -1)
	return summary, cmp.Or(err, c.tx.DeleteImport(ctx, row.ID))
}

// EventImports lists the imported files of events, newest first.
func (s Store) EventImports(ctx context.Context) ([]EventImport, error) {
	rows, err := s.DB.Imports(ctx, 0)
	all := make([]EventImport, len(rows))
	for i := range rows {
		all[i].Stored, err = storedOf(&rows[i]), cmp.Or(err, json.Unmarshal(rows[i].Summary, &all[i].ImportedEvents))
	}
	return all, err
}

// UndoEventImport deletes the events that a file added. It lists the experiments that must count again, and gives the file's rows.
func (s Store) UndoEventImport(ctx context.Context, act storage.Act, id int32) (readers []int32, rows int64, err error) {
	err = s.DB.Transact(ctx, func(tx storage.Tx) error {
		if err := cmp.Or(tx.Lock(ctx, storage.ImportLock, 0), tx.AwaitCommits(ctx), tx.AllowLargeSorts(ctx)); err != nil {
			return err
		}
		row, err := findImport(ctx, tx, 0, id)
		if err != nil {
			return err
		}
		changes := eventChanges{Store: s, tx: tx, now: act.At, arrivals: counting.Arrivals{}}
		summary, err := changes.remove(ctx, row)
		readers, rows = changes.readers, summary.Rows
		return cmp.Or(err, tx.SaveArrivals(ctx, changes.arrivals), audit.Note(ctx, tx, act, "events.unimport", "", summary))
	})
	return readers, rows, err
}
