package storage

import (
	"context"
	"slices"
	"time"

	"temper/internal/counting"
)

// lane adds pages of arrivals to a tally of its own, and reads as few stored rows as will do.
type lane struct {
	*tally
	db            querier
	arrivals      byUnit
	maturedBefore time.Time
	rows          rawRows
	stored        storedDigests
	events        []counting.Event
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
	l.stored.reset()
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

// loadAssignments spares the table where it can. If only assignments are new of
// an unlinked unit, the inbox has them. If only events are, its digests may.
func (l *lane) loadAssignments(ctx context.Context, ids []string) error {
	linked := make(map[string]bool, len(l.rows.links))
	for _, link := range l.rows.links {
		linked[link.unit] = true
	}
	toRead, onlyEvents := ids[:0], make([][]arrival, 0, len(ids))
	for _, id := range ids {
		switch arrivals := l.arrivals.of(id); {
		case !linked[id] && areAll(arrivals, carriedAssignment):
			for i := range arrivals {
				l.rows.assignments = append(l.rows.assignments, arrivals[i].assignment())
			}
		case !linked[id] && areAll(arrivals, carriedEvent):
			onlyEvents = append(onlyEvents, arrivals)
		default:
			toRead = append(toRead, id)
		}
	}
	uncovered, err := l.loadSeatCopies(ctx, onlyEvents)
	toRead = append(toRead, uncovered...)
	if err != nil || len(toRead) == 0 {
		return err
	}
	return l.rows.loadAssignments(ctx, l.db, `unit = ANY ($1)`, toRead)
}

// loadSeatCopies takes arrivals grouped by unit, and returns the units whose copies do not cover them.
func (l *lane) loadSeatCopies(ctx context.Context, grouped [][]arrival) (uncovered []string, err error) {
	units := make([]string, len(grouped))
	for i, arrivals := range grouped {
		units[i] = arrivals[0].unit
	}
	if err := l.stored.load(ctx, l.db, units); err != nil {
		return nil, err
	}
	for i, unit := range units {
		if digests := l.stored.of[unit]; copiesCover(digests, grouped[i], l.book) {
			l.rows.assignments = appendCopies(l.rows.assignments, unit, digests, l.book)
		} else {
			// The entry says that the unit was looked up, even if it has none.
			uncovered, l.stored.of[unit] = append(uncovered, unit), digests
		}
	}
	return uncovered, nil
}

// resumeAll returns the participants that must be judged on all of their events.
func (l *lane) resumeAll(ctx context.Context, all []participant) (afresh []participant, err error) {
	var units []string
	for i := range all {
		if _, lookedUp := l.stored.of[all[i].unit]; !lookedUp && !l.isNew(&all[i]) {
			units = append(units, all[i].unit)
		}
	}
	if err := l.stored.load(ctx, l.db, slices.Compact(units)); err != nil {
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
	return slices.ContainsFunc(p.assignments, func(a counting.Assignment) bool { return taken.has[a.Batch] }) ||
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
	var earlier *counting.Digest
	var seat seatCopy
	digests := l.stored.of[p.unit]
	if at := slices.IndexFunc(digests, func(row digestRow) bool { return row.experiment == p.rules.ID }); at >= 0 {
		var err error
		row := &digests[at]
		seat = row.seat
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
	if copied := copySeat(p, seat, l.events, l.rows.taken); len(l.events) > 0 && (!unchanged || copied != seat) {
		l.digests.add(p, &after.Digest, copied)
	}
	if windowClosed := after.Status == counting.Counted && after.ClosesAt.After(l.maturedBefore); unchanged && !windowClosed {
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
