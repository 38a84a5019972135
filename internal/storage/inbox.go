package storage

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"temper/internal/allocation"
)

// inboxEntry lists the rows of one batch. Its slices follow Units, or are nil.
type inboxEntry struct {
	Batch int64
	Units []string

	EventNames []string
	EventTimes []time.Time
	// EventValues has NaN for none.
	EventValues []float64
	FromClients []bool

	AssignedAt                 *time.Time
	Experiments, Arms, Periods []int32
	AwaitExposure              []bool
}

// takeEntries deletes entries from the inbox. The caller holds the tally lock, and must tally them.
func takeEntries(ctx context.Context, tx pgx.Tx, batches string, args ...any) ([]inboxEntry, error) {
	return collect[inboxEntry](ctx, tx, `
		DELETE FROM inbox WHERE batch = ANY (`+batches+`)
		RETURNING batch, units, event_names, event_times, event_values, from_clients, assigned_at, experiments, arms, periods, await_exposure`, args...)
}

// arrival is a reason to look at a unit: a row of an entry or, with no entry, a window that closed.
type arrival struct {
	unit  string
	entry *inboxEntry
	row   int
}

func (a arrival) isEvent() bool { return a.entry != nil && a.entry.EventNames != nil }

// event fails where the entry does not carry it.
func (a arrival) event() (allocation.Event, bool) {
	e := a.entry
	if e.EventTimes == nil {
		return allocation.Event{}, false
	}
	event := allocation.Event{Unit: a.unit, Name: e.EventNames[a.row], Time: e.EventTimes[a.row], FromClient: e.FromClients[a.row], Batch: e.Batch}
	if !math.IsNaN(e.EventValues[a.row]) {
		event.Value = &e.EventValues[a.row]
	}
	return event, true
}

// assignment fails unless the entry carries one, and no import can have given it an outcome since.
func (a arrival) assignment(book rulebook) (allocation.Assignment, bool) {
	e := a.entry
	if e == nil || e.AssignedAt == nil {
		return allocation.Assignment{}, false
	}
	rules := book.byID[e.Experiments[a.row]]
	return allocation.Assignment{
		Unit: a.unit, Experiment: e.Experiments[a.row], Arm: e.Arms[a.row], Period: e.Periods[a.row],
		At: *e.AssignedAt, AwaitsExposure: e.AwaitExposure[a.row], Batch: e.Batch,
	}, rules != nil && e.Batch > rules.editBatch
}

// arrivals is all that one step tallies.
type arrivals struct {
	units  []string
	byUnit []arrival
	// first holds where each unit's arrivals begin, and lastly their end.
	first []int
	// next spares a search while units are asked for in order.
	next  int
	taken takenBatches
}

// takenBatches are those that this transaction has deleted from the inbox.
type takenBatches struct {
	has   map[int64]bool
	first int64
}

// newArrivals leaves out the events that no experiment reads.
func newArrivals(book rulebook, entries []inboxEntry, closed []string) *arrivals {
	n := &arrivals{taken: takenBatches{has: make(map[int64]bool, len(entries)), first: math.MaxInt64}}
	rows := len(closed)
	for i := range entries {
		rows += len(entries[i].Units)
	}
	n.byUnit = make([]arrival, 0, rows)
	for _, unit := range closed {
		n.byUnit = append(n.byUnit, arrival{unit: unit})
	}
	for i := range entries {
		entry := &entries[i]
		n.taken.has[entry.Batch], n.taken.first = true, min(n.taken.first, entry.Batch)
		for row, unit := range entry.Units {
			if entry.EventNames == nil || book.counted[entry.EventNames[row]] {
				n.byUnit = append(n.byUnit, arrival{unit, entry, row})
			}
		}
	}
	slices.SortFunc(n.byUnit, func(a, b arrival) int { return strings.Compare(a.unit, b.unit) })
	n.units, n.first = make([]string, 0, len(n.byUnit)), make([]int, 0, len(n.byUnit)+1)
	for i, a := range n.byUnit {
		if i == 0 || a.unit != n.byUnit[i-1].unit {
			n.units, n.first = append(n.units, a.unit), append(n.first, i)
		}
	}
	n.first = append(n.first, len(n.byUnit))
	return n
}

func (n *arrivals) of(unit string) []arrival {
	i := n.next
	if i >= len(n.units) || n.units[i] != unit {
		var found bool
		if i, found = slices.BinarySearch(n.units, unit); !found {
			return nil
		}
	}
	n.next = i + 1
	return n.byUnit[n.first[i]:n.first[i+1]]
}
