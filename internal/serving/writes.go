package serving

import (
	"context"

	"temper/internal/allocation"
	"temper/internal/counting"
	"temper/internal/identity"
	"temper/internal/storage/ingest"
)

// ownCommit is the size from which a batch of events gains nothing by sharing a commit, and would slow the others.
const ownCommit = 100

// AddEvents stores admitted events, and says how many were not stored already.
func (a *Allocator) AddEvents(ctx context.Context, events []counting.Event) (added int, err error) {
	a.fieldNames.noteProperties(events)
	batch := &ingest.EventBatch{Events: events}
	if len(events) >= ownCommit {
		err = a.Ingest.AddEvents(ctx, []*ingest.EventBatch{batch}, a.Clock())
	} else if len(events) > 0 {
		err = a.events.commit(batch)
	}
	if err != nil {
		return 0, err
	}
	return batch.Added, nil
}

// Link makes the links in order, and says of each why it was refused, or nil. They must pass their Check.
func (a *Allocator) Link(links ...identity.Request) (refusals []error, err error) {
	refusals = make([]error, len(links))
	var requests []*ingest.LinkRequest
	var places []int
	var voids []uint64
	for i, link := range links {
		var held bool
		var seen uint64
		// The cache may be a poll behind, so it answers only for a link that the next event will bring again.
		if link.Implied {
			held, seen = a.cache.holds(link)
		}
		if !held {
			requests, places, voids = append(requests, &ingest.LinkRequest{Request: link}), append(places, i), append(voids, seen)
		}
	}
	if len(requests) == 0 {
		return refusals, nil
	}
	if err := a.links.commit(requests...); err != nil {
		return nil, err
	}
	for i, request := range requests {
		if refusals[places[i]] = request.Refusal; request.Held && request.Implied {
			a.cache.putLink(request.Request, voids[i])
		}
	}
	return refusals, nil
}

// storeLinks voids this allocator's cache at once, since a page asks for its arms right after a login. Others follow at their next poll.
func (a *Allocator) storeLinks(ctx context.Context, requests []*ingest.LinkRequest) error {
	touched, err := a.Ingest.Link(ctx, requests, a.Clock())
	for _, id := range touched {
		a.cache.void(allocation.HashUnit(id))
	}
	return err
}
