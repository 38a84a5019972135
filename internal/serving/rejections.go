package serving

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"temper/internal/experiment"
	"temper/internal/storage"
)

const (
	// mostRejections bounds the kinds that are counted between two polls.
	mostRejections              = 100
	longestField, longestReason = 40, 300
)

// rejections counts refused events, until the next poll stores the counts.
type rejections struct {
	mu     sync.Mutex
	counts map[[2]string]*storage.Rejection
}

// NoteRejection counts an event that was refused, since many senders never show the answer to anyone.
func (a *Allocator) NoteRejection(name, reason string) {
	field, _, _ := strings.Cut(reason, ":")
	kind := [2]string{storable(name, experiment.MaxNameBytes), storable(field, longestField)}
	r := &a.rejections
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counts == nil {
		r.counts = map[[2]string]*storage.Rejection{}
	}
	if counted := r.counts[kind]; counted != nil {
		counted.Events++
	} else if len(r.counts) < mostRejections {
		r.counts[kind] = &storage.Rejection{Name: kind[0], Field: kind[1], Reason: storable(reason, longestReason), Events: 1}
	}
}

// storable cuts text short, and replaces what Postgres would refuse.
func storable(text string, bytes int) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), bytes)], "\x00", "?"), "?")
}

// storeRejections drops the counts that it cannot store. They only help to find a fault.
func (a *Allocator) storeRejections(ctx context.Context) {
	a.rejections.mu.Lock()
	counts := slices.Collect(maps.Values(a.rejections.counts))
	clear(a.rejections.counts)
	a.rejections.mu.Unlock()
	if len(counts) > 0 {
		_ = a.Ingest.DB.SaveRejections(ctx, counts, a.Clock())
	}
}
