package serving

import (
	"context"
	"sync"

	"temper/internal/allocation"
	"temper/internal/expression"
)

// turnedAway counts the requests that made no unit, until the next poll stores the counts.
type turnedAway struct {
	mu     sync.Mutex
	counts map[turnedAwayKey]int64
}

// turnedAwayKey has no attribute for the count of all of a reason's requests.
type turnedAwayKey struct {
	experiment        int32
	reason, attribute string
}

// add also counts the attributes that the request carried, since an audience that names a wrong one may admit nobody.
func (t *turnedAway) add(p *allocation.Publication, reason string, attributes expression.Fields) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[turnedAwayKey{p.ID, reason, ""}]++
	for _, name := range p.Attributes {
		if attributes[name] != nil {
			t.counts[turnedAwayKey{p.ID, reason, name}]++
		}
	}
}

// storeTurnedAway drops the counts that it cannot store. They only feed health checks.
func (a *Allocator) storeTurnedAway(ctx context.Context) {
	var experiments []int32
	var reasons, attributes []string
	var counts []int64
	a.turnedAway.mu.Lock()
	for key, requests := range a.turnedAway.counts {
		experiments, reasons = append(experiments, key.experiment), append(reasons, key.reason)
		attributes, counts = append(attributes, key.attribute), append(counts, requests)
	}
	clear(a.turnedAway.counts)
	a.turnedAway.mu.Unlock()
	if len(experiments) > 0 {
		_ = a.Ingest.DB.AddTurnedAway(ctx, experiments, reasons, attributes, counts)
	}
}
