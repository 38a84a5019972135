package storage

import (
	"context"

	"temper/internal/counting"
)

// SaveArrivals adds to the stored counts of events.
func (tx Tx) SaveArrivals(ctx context.Context, arrivals counting.Arrivals) error {
	if len(arrivals) == 0 {
		return nil
	}
	var names []string
	var batches, events []int64
	for key, count := range arrivals {
		names, batches, events = append(names, key.Name), append(batches, key.AfterBatch), append(events, count)
	}
	return tx.AddArrivals(ctx, names, batches, events)
}
