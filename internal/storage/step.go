package storage

import (
	"context"
	"slices"
	"time"

	"temper/internal/allocation"
)

// step adds arrivals to a tally, and reads as few stored rows as will do.
type step struct {
	*tally
	arrivals      *arrivals
	maturedBefore time.Time
	rows          rawRows
	digests       map[seatKey]digestRow
	events        []allocation.Event
}

// add tallies entries that were taken from the inbox, and moves maturity on to through.
func (t *tally) add(ctx context.Context, entries []inboxEntry, closed []string, through time.Time) error {
	for _, entry := range entries {
		arrived := map[string]int64{}
		for _, name := range entry.EventNames {
			arrived[name]++
		}
		for name, count := range arrived {
			t.postArrivals(name, entry.Batch, count)
		}
	}
	s := &step{tally: t, arrivals: newArrivals(t.book, entries, closed), maturedBefore: t.maturedThrough, digests: map[seatKey]digestRow{}}
	if s.rows.taken = s.arrivals.taken; through.After(t.maturedThrough) {
		t.maturedThrough = through
	}
	return s.rows.eachPage(ctx, t.tx, s.arrivals.units, func(ids []string) error { return s.addPage(ctx, ids) })
}

func (s *step) addPage(ctx context.Context, ids []string) error {
	if err := s.loadAssignments(ctx, ids); err != nil {
		return err
	}
	if err := s.rows.findUntallied(ctx, s.tx); err != nil {
		return err
	}
	afresh, err := s.resumeAll(ctx, s.rows.participants(s.book, afterTaken))
	if err != nil {
		return err
	}
	if len(afresh) > 0 {
		s.rows.keepOnly(afresh)
		if err := s.rows.loadCountedEvents(ctx, s.tx, s.book); err != nil {
			return err
		}
		s.takeBack(&s.rows, beforeTaken, s.maturedBefore)
		s.post(&s.rows)
	}
	return s.digestWrites.flush(ctx, s.tx)
}

// loadAssignments takes a unit's from the inbox where they are all that is new of it.
func (s *step) loadAssignments(ctx context.Context, ids []string) error {
	linked := make(map[string]bool, len(s.rows.links))
	for _, l := range s.rows.links {
		linked[l.unit] = true
	}
	carried := func(id string) bool {
		before := s.rows.assignments
		for _, a := range s.arrivals.of(id) {
			assignment, ok := a.assignment(s.book)
			if !ok {
				s.rows.assignments = before
				return false
			}
			s.rows.assignments = append(s.rows.assignments, assignment)
		}
		return true
	}
	if ids = slices.DeleteFunc(ids, func(id string) bool { return !linked[id] && carried(id) }); len(ids) == 0 {
		return nil
	}
	return s.rows.loadAssignments(ctx, s.tx, `unit = ANY ($1)`, ids)
}

// resumeAll returns the participants that must be judged on all of their events.
func (s *step) resumeAll(ctx context.Context, all []participant) (afresh []participant, err error) {
	units := make([]string, 0, len(all))
	for i := range all {
		if !s.isNew(&all[i]) {
			units = append(units, all[i].unit)
		}
	}
	if err := loadDigests(ctx, s.tx, slices.Compact(units), s.digests); err != nil {
		return nil, err
	}
	afresh = all[:0]
	for i := range all {
		if s.isNew(&all[i]) || !s.resume(&all[i]) {
			afresh = append(afresh, all[i])
		}
	}
	return afresh, nil
}

func (s *step) isNew(p *participant) bool {
	taken := s.rows.taken
	return slices.ContainsFunc(p.assignments, func(a allocation.Assignment) bool { return taken.has[a.Batch] }) ||
		slices.ContainsFunc(p.links, func(l link) bool { return taken.has[l.batch] })
}

// resume posts what the arrivals change, if the participant's digest is enough to tell.
func (s *step) resume(p *participant) bool {
	if !s.gatherEvents(p) {
		return false
	}
	if len(s.events) == 0 && p.rules.Window == 0 {
		return true
	}
	var earlier *allocation.Digest
	if row, found := s.digests[seatKey{p.unit, p.rules.ID}]; found {
		var err error
		if earlier, err = row.digest(p.unit); err != nil || row.editBatch != p.rules.editBatch {
			return false
		}
	} else if !p.needsNoDigest() {
		return false
	}
	after, ok := p.rules.Resume(p.unit, p.assignments, earlier, s.events, s.maturedThrough)
	if !ok {
		return false
	}
	unchanged := len(s.events) == 0 || earlier != nil && earlier.Equal(&after.Digest)
	if !unchanged {
		s.digestWrites.add(p, &after.Digest)
	}
	if windowClosed := after.Status == allocation.Counted && after.ClosesAt.After(s.maturedBefore); unchanged && !windowClosed {
		s.change.PostEvents(&after, 1)
		return true
	}
	before, _ := p.rules.Resume(p.unit, p.assignments, earlier, nil, s.maturedBefore)
	s.postOutcome(&before, -1)
	s.postOutcome(&after, 1)
	return true
}

// gatherEvents finds the participant's new events. It fails for one that must be read from
// the table: an entry from before an edit may hold those of a deleted namesake.
func (s *step) gatherEvents(p *participant) (whole bool) {
	s.events, whole = s.events[:0], true
	p.eachID(func(id string) {
		for _, a := range s.arrivals.of(id) {
			if !a.isEvent() {
				continue
			}
			if event, ok := a.event(); !ok || event.Batch <= p.rules.editBatch {
				whole = false
			} else if p.rules.Reads(&event) {
				s.events = append(s.events, event)
			}
		}
	})
	return whole
}
