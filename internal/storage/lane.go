package storage

import (
	"context"
	"slices"
	"time"

	"temper/internal/allocation"
)

// lane adds pages of arrivals to a tally of its own, and reads as few stored rows as will do.
type lane struct {
	*tally
	db            querier
	arrivals      byUnit
	maturedBefore time.Time
	rows          rawRows
	stored        map[seatKey]digestRow
	events        []allocation.Event
}

// run hands over its tally after each page, until none is left.
func (l *lane) run(ctx context.Context, pages *pager, handOver func(*lane) error) error {
	for {
		ids, more, err := pages.next(ctx, l.db, &l.rows)
		if err != nil || !more {
			return err
		}
		if err := l.addPage(ctx, ids); err != nil {
			return err
		}
		if err := handOver(l); err != nil {
			return err
		}
	}
}

func (l *lane) addPage(ctx context.Context, ids []string) error {
	if err := l.loadAssignments(ctx, ids); err != nil {
		return err
	}
	if err := l.rows.findUntallied(ctx, l.db); err != nil {
		return err
	}
	afresh, err := l.resumeAll(ctx, l.rows.participants(l.book, afterTaken))
	if err != nil {
		return err
	}
	if len(afresh) > 0 {
		l.rows.keepOnly(afresh)
		if err := l.rows.loadCountedEvents(ctx, l.db, l.book); err != nil {
			return err
		}
		l.takeBack(&l.rows, beforeTaken, l.maturedBefore)
		l.post(&l.rows)
	}
	return nil
}

// loadAssignments takes a unit's from the inbox where they are all that is new of it.
func (l *lane) loadAssignments(ctx context.Context, ids []string) error {
	linked := make(map[string]bool, len(l.rows.links))
	for _, link := range l.rows.links {
		linked[link.unit] = true
	}
	toRead := ids[:0]
	for _, id := range ids {
		arrivals := l.arrivals.of(id)
		if linked[id] || slices.ContainsFunc(arrivals, func(a arrival) bool { return a.kind != carriedAssignment }) {
			toRead = append(toRead, id)
			continue
		}
		for i := range arrivals {
			l.rows.assignments = append(l.rows.assignments, arrivals[i].assignment())
		}
	}
	if len(toRead) == 0 {
		return nil
	}
	return l.rows.loadAssignments(ctx, l.db, `unit = ANY ($1)`, toRead)
}

// resumeAll returns the participants that must be judged on all of their events.
func (l *lane) resumeAll(ctx context.Context, all []participant) (afresh []participant, err error) {
	units := make([]string, 0, len(all))
	for i := range all {
		if !l.isNew(&all[i]) {
			units = append(units, all[i].unit)
		}
	}
	if err := loadDigests(ctx, l.db, slices.Compact(units), l.stored); err != nil {
		return nil, err
	}
	afresh = all[:0]
	for i := range all {
		if l.isNew(&all[i]) || !l.resume(&all[i]) {
			afresh = append(afresh, all[i])
		}
	}
	return afresh, nil
}

func (l *lane) isNew(p *participant) bool {
	taken := l.rows.taken
	return slices.ContainsFunc(p.assignments, func(a allocation.Assignment) bool { return taken.has[a.Batch] }) ||
		slices.ContainsFunc(p.links, func(id link) bool { return taken.has[id.batch] })
}

// resume posts what the arrivals change, if the participant's digest is enough to tell.
func (l *lane) resume(p *participant) bool {
	if !l.gatherEvents(p) {
		return false
	}
	if len(l.events) == 0 && p.rules.Window == 0 {
		return true
	}
	var earlier *allocation.Digest
	if row, found := l.stored[seatKey{p.unit, p.rules.ID}]; found {
		var err error
		if earlier, err = row.digest(p.unit); err != nil || row.editBatch != p.rules.editBatch {
			return false
		}
	} else if !p.digestedAllAlong() {
		return false
	}
	after, ok := p.rules.Resume(p.unit, p.assignments, earlier, l.events, l.maturedThrough)
	if !ok {
		return false
	}
	unchanged := len(l.events) == 0 || earlier != nil && earlier.Equal(&after.Digest)
	if !unchanged {
		l.digests.add(p, &after.Digest)
	}
	if windowClosed := after.Status == allocation.Counted && after.ClosesAt.After(l.maturedBefore); unchanged && !windowClosed {
		l.change.PostEvents(&after, 1)
		return true
	}
	before, _ := p.rules.Resume(p.unit, p.assignments, earlier, nil, l.maturedBefore)
	l.postOutcome(&before, -1)
	l.postOutcome(&after, 1)
	return true
}

// gatherEvents finds the participant's new events, and fails if the inbox does not carry one.
// It also fails for one from before an edit, which may be a mark that went with a deleted experiment of the same key.
func (l *lane) gatherEvents(p *participant) (whole bool) {
	l.events, whole = l.events[:0], true
	p.eachID(func(id string) {
		arrivals := l.arrivals.of(id)
		for i := range arrivals {
			switch a := &arrivals[i]; {
			case a.kind != carriedEvent && a.kind != unreadEvent || !p.rules.Reads(a.name.Value()):
			case a.kind == unreadEvent || a.batch <= p.rules.editBatch:
				whole = false
			default:
				l.events = append(l.events, a.event())
			}
		}
	})
	return whole
}
