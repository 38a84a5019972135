package serving

import (
	"context"
	"sync/atomic"
	"time"

	"temper/internal/counting"
	"temper/internal/expression"
)

const (
	// fieldSamples is how many requests for arms, and how many events, are looked at between two flushes.
	fieldSamples = 20
	// mostFieldNames bounds what is kept, since anyone can make names up.
	mostFieldNames = 1000
	// Names are stored again after renewFieldNames, so that those in steady use outlast the rest.
	renewFieldNames = time.Hour
)

// fieldNames learns from a sample which attributes and properties are sent, so that the dashboard can suggest them.
type fieldNames struct {
	requests, events atomic.Int32

	// seen is by event and name. An attribute has no event.
	seen pending[[2]string, bool]
	// stored holds the names that have been stored since renewedAt. Only Flush uses them.
	stored    map[[2]string]bool
	renewedAt time.Time
}

func sampled(taken *atomic.Int32) bool {
	return taken.Load() < fieldSamples && taken.Add(1) <= fieldSamples
}

func (f *fieldNames) noteAttributes(attributes expression.Fields) {
	if len(attributes) > 0 && sampled(&f.requests) {
		f.note("", attributes)
	}
}

// noteProperties takes one of each run of events with the same name.
func (f *fieldNames) noteProperties(events []counting.Event) {
	for i := range events {
		if e := &events[i]; e.Properties != "" && (i == 0 || e.Name != events[i-1].Name) && sampled(&f.events) {
			f.note(e.Name, e.Properties.Fields())
		}
	}
}

func (f *fieldNames) note(event string, fields expression.Fields) {
	f.seen.change(func(seen map[[2]string]bool) {
		for name := range fields {
			seen[[2]string{event, name}] = true
		}
	})
}

func (a *Allocator) storeFieldNames(ctx context.Context) {
	f, now := &a.fieldNames, a.Clock()
	f.requests.Store(0)
	f.events.Store(0)
	if now.Sub(f.renewedAt) > renewFieldNames {
		f.stored, f.renewedAt = map[[2]string]bool{}, now
	}
	var events, names []string
	for key := range f.seen.take() {
		if !f.stored[key] && len(f.stored) < mostFieldNames {
			f.stored[key] = true
			events, names = append(events, key[0]), append(names, key[1])
		}
	}
	if len(names) > 0 && a.Ingest.DB.AddFieldNames(ctx, now, events, names) == nil {
		_ = a.Ingest.DB.TrimFieldNames(ctx, mostFieldNames)
	}
}
