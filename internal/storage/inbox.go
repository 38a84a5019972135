package storage

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"
	"unique"

	"temper/internal/counting"
)

// inboxEntry lists the rows of one batch. Its slices follow units, or are nil.
type inboxEntry struct {
	batch int64
	units []string

	eventNames []string
	eventTimes []time.Time
	// eventValues has NaN for none.
	eventValues []float64
	fromClients []bool

	assignedAt                 *time.Time
	experiments, arms, periods []int32
	awaitExposure              []bool
}

type arrivalKind uint8

const (
	// A link, a closed window or an assignment that must be read from its table.
	otherArrival arrivalKind = iota
	unreadEvent
	carriedEvent
	carriedAssignment
)

// arrival is a reason to look at a unit. It is small, since a step holds all of its own at once.
type arrival struct {
	unit                       string
	name                       unique.Handle[string]
	batch, microseconds        int64
	value                      float64
	experiment, arm, period    int32
	kind                       arrivalKind
	fromClient, awaitsExposure bool
}

// areAll is false of no arrivals.
func areAll(arrivals []arrival, kind arrivalKind) bool {
	return len(arrivals) > 0 && !slices.ContainsFunc(arrivals, func(a arrival) bool { return a.kind != kind })
}

func (a *arrival) event() counting.Event {
	event := counting.Event{Unit: a.unit, Name: a.name.Value(), Time: time.UnixMicro(a.microseconds), FromClient: a.fromClient, Batch: a.batch}
	if !math.IsNaN(a.value) {
		event.Value = &a.value
	}
	return event
}

func (a *arrival) assignment() counting.Assignment {
	return counting.Assignment{
		Unit: a.unit, Experiment: a.experiment, Arm: a.arm, Period: a.period,
		At: time.UnixMicro(a.microseconds), AwaitsExposure: a.awaitsExposure, Batch: a.batch,
	}
}

// arrival fails for an event that no experiment reads.
func (e *inboxEntry) arrival(row int, book rulebook) (a arrival, counted bool) {
	a = arrival{unit: e.units[row], batch: e.batch}
	switch {
	case e.eventTimes != nil:
		a.kind, a.microseconds, a.value, a.fromClient = carriedEvent, e.eventTimes[row].UnixMicro(), e.eventValues[row], e.fromClients[row]
	case e.eventNames != nil:
		a.kind = unreadEvent
	case e.assignedAt != nil:
		// An edit since may be an import that gave the stored row an outcome.
		if rules := book.byID[e.experiments[row]]; rules != nil && e.batch > rules.editBatch {
			a.kind, a.microseconds, a.awaitsExposure = carriedAssignment, e.assignedAt.UnixMicro(), e.awaitExposure[row]
			a.experiment, a.arm, a.period = e.experiments[row], e.arms[row], e.periods[row]
		}
	}
	if e.eventNames == nil {
		return a, true
	}
	a.name, counted = book.counted[e.eventNames[row]]
	return a, counted
}

// intake is all that one step tallies.
type intake struct {
	arrivals []arrival
	taken    takenBatches
	// rows includes the events that no experiment reads.
	rows int
}

// takenBatches are those that this transaction has deleted from the inbox.
type takenBatches struct {
	has   map[int64]bool
	first int64
}

// take deletes the batches that an SQL array names from the inbox, expecting about so many rows. They must then be added.
func (t *tally) take(ctx context.Context, expected int, batches string, args ...any) (*intake, error) {
	in := &intake{arrivals: make([]arrival, 0, expected), taken: takenBatches{has: map[int64]bool{}, first: math.MaxInt64}}
	var e inboxEntry
	arrived := map[string]int64{}
	return in, each(ctx, t.tx, []any{
		&e.batch, &e.units, &e.eventNames, &e.eventTimes, &e.eventValues, &e.fromClients, &e.assignedAt, &e.experiments, &e.arms, &e.periods, &e.awaitExposure,
	}, func() {
		in.taken.has[e.batch], in.taken.first, in.rows = true, min(in.taken.first, e.batch), in.rows+len(e.units)
		for row := range e.units {
			if a, counted := e.arrival(row, t.book); counted {
				in.arrivals = append(in.arrivals, a)
			}
		}
		for _, name := range e.eventNames {
			arrived[name]++
		}
		for name, count := range arrived {
			t.postArrivals(name, e.batch, count)
		}
		clear(arrived)
	}, `DELETE FROM inbox WHERE batch = ANY (`+batches+`)
		RETURNING batch, units, event_names, event_times, event_values, from_clients, assigned_at, experiments, arms, periods, await_exposure`, args...)
}

func (in *intake) addClosedWindows(units []string) {
	for _, unit := range units {
		in.arrivals = append(in.arrivals, arrival{unit: unit})
	}
	in.rows += len(units)
}

// byUnit finds a unit's arrivals, fastest when units are asked for in order.
type byUnit struct {
	sorted []arrival
	next   int
}

func sortByUnit(arrivals []arrival) byUnit {
	slices.SortFunc(arrivals, func(a, b arrival) int { return strings.Compare(a.unit, b.unit) })
	return byUnit{sorted: arrivals}
}

func (b *byUnit) of(unit string) []arrival {
	first := b.next
	if first == len(b.sorted) || b.sorted[first].unit != unit {
		first, _ = slices.BinarySearchFunc(b.sorted, unit, func(a arrival, unit string) int { return strings.Compare(a.unit, unit) })
	}
	for b.next = first; b.next < len(b.sorted) && b.sorted[b.next].unit == unit; {
		b.next++
	}
	return b.sorted[first:b.next]
}
