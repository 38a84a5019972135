package ingest

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"temper/internal/counting"
	"temper/internal/storage/queries"
)

// EventBatch is one request's admitted events.
type EventBatch struct {
	Events []counting.Event
	// Added is the answer: how many were not stored already.
	Added int
}

type batchedEvent struct {
	*counting.Event
	batch    *EventBatch
	position int
}

// eventKey is an event's primary key as InsertEvents lists it.
type eventKey [4]string

func (e batchedEvent) key() eventKey {
	return eventKey{e.Unit, e.Name, e.ID, strconv.FormatBool(e.FromClient)}
}

// AddEvents stores the batches in one commit. Of two copies of an event, the first is kept.
func (s Store) AddEvents(ctx context.Context, batches []*EventBatch, now time.Time) error {
	events := inKeyOrder(batches)
	if len(events) == 0 {
		return nil
	}
	n := len(events)
	rows := queries.InsertEventsParams{
		Units: make([]string, n), Names: make([]string, n), Ids: make([]string, n), FromClients: make([]bool, n),
		Amounts: make([]float64, n), Currencies: make([]string, n), Times: make([]time.Time, n), ClockOffsets: make([]int64, n),
		Properties: make([]string, n),
	}
	var usedByServer []string
	for i, e := range events {
		rows.Units[i], rows.Names[i], rows.Ids[i], rows.FromClients[i] = e.Unit, e.Name, e.ID, e.FromClient
		rows.Amounts[i], rows.Currencies[i], rows.Times[i], rows.ClockOffsets[i] = math.NaN(), e.Currency, e.Time, e.ClockOffset.Microseconds()
		rows.Properties[i] = string(e.Properties)
		if e.Value != nil {
			rows.Amounts[i] = *e.Value
		}
		if !e.FromClient {
			usedByServer = append(usedByServer, e.Unit)
		}
	}
	if err := s.ConfirmLinks(ctx, slices.Compact(usedByServer), now); err != nil {
		return err
	}
	result, err := s.DB.InsertEvents(ctx, rows)
	if err == nil && result.Stored == 0 {
		return s.DB.AwaitStandby(ctx)
	}
	unclaimed := make(map[eventKey]bool, len(result.Keys))
	for _, key := range result.Keys {
		unclaimed[eventKey(key)] = true
	}
	for _, e := range events {
		if int(result.Stored) == n || unclaimed[e.key()] {
			e.batch.Added++
			delete(unclaimed, e.key())
		}
	}
	return err
}

func inKeyOrder(batches []*EventBatch) (events []batchedEvent) {
	for _, batch := range batches {
		events = slices.Grow(events, len(batch.Events))
		for i := range batch.Events {
			events = append(events, batchedEvent{&batch.Events[i], batch, len(events)})
		}
	}
	slices.SortFunc(events, func(a, b batchedEvent) int {
		if a.Unit != b.Unit {
			return cmp.Compare(a.Unit, b.Unit)
		}
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID), counting.CompareSenders(a.Event, b.Event), a.position-b.position)
	})
	return events
}
