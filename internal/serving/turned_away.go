package serving

import (
	"context"
	"sync"

	"temper/internal/allocation"
	"temper/internal/expression"
	"temper/internal/storage/queries"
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
	var rows queries.AddTurnedAwayParams
	a.turnedAway.mu.Lock()
	for key, requests := range a.turnedAway.counts {
		rows.Experiments, rows.Reasons = append(rows.Experiments, key.experiment), append(rows.Reasons, key.reason)
		rows.Attributes, rows.Requests = append(rows.Attributes, key.attribute), append(rows.Requests, requests)
	}
	clear(a.turnedAway.counts)
	a.turnedAway.mu.Unlock()
	if len(rows.Experiments) > 0 {
		_ = a.Ingest.DB.AddTurnedAway(ctx, rows.Experiments, rows.Reasons, rows.Attributes, rows.Requests)
	}
}
