package storage

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"temper/internal/counting"
)

type link struct {
	unit, user string
	batch      int64
}

// rawRows holds the rows of some units, under every id that is linked to them.
type rawRows struct {
	links       []link
	assignments []counting.Assignment
	events      []counting.Event
	// eventsUnder holds each id's part of events.
	eventsUnder map[string][]counting.Event
	// untallied holds those of the rows' batches that are still in the inbox.
	untallied map[int64]bool
	taken     takenBatches

	// These only keep their memory from page to page.
	grouped []participant
	spare   []counting.Assignment
}

// reset empties the rows for the next page, and keeps their memory.
func (r *rawRows) reset() {
	r.links, r.assignments, r.events = r.links[:0], r.assignments[:0], r.events[:0]
	clear(r.eventsUnder)
}

// repeating scans a text column whose value is often that of the row before, and then allocates nothing.
type repeating string

func (s *repeating) ScanBytes(text []byte) error {
	if string(*s) != string(text) {
		*s = repeating(text)
	}
	return nil
}

// loadLinks returns the ids that are linked to the units and are not among them.
func (r *rawRows) loadLinks(ctx context.Context, db querier, units []string) (others []string, err error) {
	var l link
	err = each(ctx, db, []any{&l.unit, &l.user, &l.batch}, func() { r.links = append(r.links, l) }, `
		SELECT unit, user_id, batch FROM links WHERE user_id = ANY (ARRAY(SELECT user_id FROM links WHERE unit = ANY ($1)))`, units)
	for _, l := range r.links {
		if _, found := slices.BinarySearch(units, l.unit); !found {
			others = append(others, l.unit)
		}
	}
	return others, err
}

func (r *rawRows) loadAssignments(ctx context.Context, db querier, condition string, args ...any) error {
	var a counting.Assignment
	var outcome pgtype.Float8
	return each(ctx, db, []any{(*repeating)(&a.Unit), &a.Experiment, &a.Arm, &a.Period, &a.At, &a.AwaitsExposure, &a.Imported, &outcome, &a.Batch}, func() {
		a.ImportedOutcome = optional(outcome)
		r.assignments = append(r.assignments, a)
	}, `SELECT unit, experiment_id, arm, period, assigned_at, awaits_exposure, imported, imported_outcome, batch FROM assignments WHERE `+condition, args...)
}

func (r *rawRows) loadEvents(ctx context.Context, db querier, condition string, args ...any) error {
	var e counting.Event
	var value pgtype.Float8
	err := each(ctx, db, []any{(*repeating)(&e.Unit), (*repeating)(&e.Name), &value, &e.Time, &e.FromClient, &e.Batch}, func() {
		e.Value = optional(value)
		r.events = append(r.events, e)
	}, `SELECT unit, name, value, happened_at, from_client, batch FROM events WHERE `+condition+` ORDER BY unit`, args...)
	if r.eventsUnder == nil {
		r.eventsUnder = map[string][]counting.Event{}
	}
	first := 0
	for i := range r.events {
		if unit := r.events[i].Unit; i+1 == len(r.events) || r.events[i+1].Unit != unit {
			r.eventsUnder[unit], first = r.events[first:i+1], i+1
		}
	}
	return err
}

func optional(value pgtype.Float8) *float64 {
	if !value.Valid {
		return nil
	}
	return new(value.Float64)
}

// loadCountedEvents loads the events that could change an outcome of the loaded
// assignments, and then finds which rows are untallied.
func (r *rawRows) loadCountedEvents(ctx context.Context, db querier, book rulebook) error {
	units := make([]string, 0, len(r.assignments)+len(r.links))
	experiments, names := map[int32]bool{}, map[string]bool{}
	for _, a := range r.assignments {
		if rules := book.byID[a.Experiment]; rules != nil {
			units = append(units, a.Unit)
			if !experiments[a.Experiment] {
				experiments[a.Experiment] = true
				for _, name := range rules.EventNames() {
					names[name] = true
				}
			}
		}
	}
	for _, l := range r.links {
		units = append(units, l.unit)
	}
	if len(names) > 0 {
		if err := r.loadEvents(ctx, db, `unit = ANY ($1) AND name = ANY ($2)`, slices.Compact(units), slices.Collect(maps.Keys(names))); err != nil {
			return err
		}
	}
	return r.findUntallied(ctx, db)
}

// findUntallied comes after the loads. A row and its inbox entry commit
// together, and only the holder of the tally lock removes an entry.
func (r *rawRows) findUntallied(ctx context.Context, db querier) error {
	r.untallied = map[int64]bool{}
	// Looking further would step over every deleted entry, once for each page.
	oldest := cmp.Or(r.taken.first, math.MaxInt64)
	if err := db.QueryRow(ctx, `SELECT coalesce(min(batch), $1) FROM inbox WHERE batch < $1`, oldest).Scan(&oldest); err != nil {
		return err
	}
	batches := map[int64]bool{}
	suspect := func(batch int64) {
		if batch >= oldest && !r.taken.has[batch] {
			batches[batch] = true
		}
	}
	for _, l := range r.links {
		suspect(l.batch)
	}
	for i := range r.assignments {
		suspect(r.assignments[i].Batch)
	}
	for i := range r.events {
		suspect(r.events[i].Batch)
	}
	if len(batches) == 0 {
		return nil
	}
	var batch int64
	return each(ctx, db, []any{&batch}, func() { r.untallied[batch] = true },
		`SELECT batch FROM inbox WHERE batch = ANY ($1)`, slices.Collect(maps.Keys(batches)))
}
