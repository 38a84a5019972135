package serving

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"temper/internal/allocation"
	"temper/internal/experiment"
	"temper/internal/storage"
)

const (
	pollTimeout = 3 * time.Second
	// pollPause keeps a flood of unknown keys from becoming a flood of queries.
	pollPause = 5 * time.Millisecond
)

// snapshot is never changed, only swapped whole.
type snapshot struct {
	catalog  storage.Catalog
	policies map[string]*allocation.Publication
	keys     map[storage.SecretHash]*storage.Key
	// cacheSeed changes when Postgres turns out to be another one, which voids the cache.
	cacheSeed uint64
}

// poll is one look at Postgres, which any number of requests may wait for.
type poll struct {
	done chan struct{}
	err  error
}

func newPoll() *poll { return &poll{done: make(chan struct{})} }

// Refresh returns once the snapshot holds all that was committed before the call.
func (a *Allocator) Refresh(ctx context.Context) error {
	next := a.nextPoll.Load()
	select {
	case a.pollSoon <- struct{}{}:
	default:
	}
	select {
	case <-next.done:
		return next.err
	case <-time.After(a.Patience):
		return fmt.Errorf("read the policies: %w", context.DeadlineExceeded)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// pollUntil polls even when Redis is up: announcements can be lost, and keys are not announced.
func (a *Allocator) pollUntil(ctx context.Context) {
	ticker := time.NewTicker(a.PollEvery)
	defer ticker.Stop()
	for failing := false; ; time.Sleep(pollPause) {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-a.pollSoon:
		}
		current := a.nextPoll.Swap(newPoll())
		attempt, cancel := context.WithTimeout(ctx, pollTimeout)
		current.err = a.load(attempt)
		cancel()
		close(current.done)
		if current.err != nil && !failing && ctx.Err() == nil {
			a.Log.Error("cannot reach Postgres; serving from memory", "error", current.err)
		} else if current.err == nil && failing {
			a.Log.Info("Postgres is back")
		}
		failing = current.err != nil
	}
}

func (a *Allocator) load(ctx context.Context) error {
	catalog, err := a.Store.Catalog(ctx)
	known := a.snapshot.Load().catalog
	if err != nil || catalog == known {
		return err
	}
	afresh := catalog.Installation != known.Installation || catalog.Revision < known.Revision
	if afresh {
		known = storage.Catalog{KeysRevision: -1}
	}
	changed, err := a.Store.Publications(ctx, known.Revision)
	if err != nil {
		return err
	}
	var keys map[storage.SecretHash]*storage.Key
	if catalog.KeysRevision != known.KeysRevision {
		if keys, err = a.activeKeys(ctx); err != nil {
			return err
		}
	}
	a.update(changed, func(next *snapshot) {
		next.catalog = catalog
		if keys != nil {
			next.keys = keys
		}
		if afresh {
			next.policies, next.cacheSeed = map[string]*allocation.Publication{}, rand.Uint64()
		}
	})
	return nil
}

func (a *Allocator) activeKeys(ctx context.Context) (map[storage.SecretHash]*storage.Key, error) {
	all, err := a.Store.Keys(ctx)
	active := map[storage.SecretHash]*storage.Key{}
	for _, key := range all {
		if key.RevokedAt == nil {
			active[storage.SecretHash(key.Hash)] = &key
		}
	}
	return active, err
}

func (a *Allocator) receive(p *allocation.Publication) {
	a.update([]*allocation.Publication{p}, func(*snapshot) {})
}

// update swaps in a snapshot with the publications, of which an older never replaces a newer.
func (a *Allocator) update(publications []*allocation.Publication, prepare func(*snapshot)) {
	a.swap.Lock()
	defer a.swap.Unlock()
	next := *a.snapshot.Load()
	prepare(&next)
	next.policies = maps.Clone(next.policies)
	for _, p := range publications {
		if held := next.policies[p.Key]; held == nil || held.Revision < p.Revision {
			next.policies[p.Key] = p
		}
	}
	a.snapshot.Store(&next)
}

// Key finds the key with this secret. It is nil for an unknown or revoked one.
func (a *Allocator) Key(ctx context.Context, secret string) (*storage.Key, error) {
	hash := storage.HashSecret(secret)
	if key := a.snapshot.Load().keys[hash]; key != nil {
		return key, nil
	}
	// It may have been made a moment ago, elsewhere.
	err := a.Refresh(ctx)
	return a.snapshot.Load().keys[hash], err
}

// Policy gives what is being served of an experiment. It must not be changed.
func (a *Allocator) Policy(ctx context.Context, key string) (*allocation.Publication, error) {
	p := a.snapshot.Load().policies[key]
	if p == nil || p.Deleted {
		if err := a.Refresh(ctx); err != nil {
			return nil, err
		}
		p = a.snapshot.Load().policies[key]
	}
	if p == nil || p.Deleted {
		return nil, fmt.Errorf("experiment %.100q: %w", key, storage.ErrNotFound)
	}
	return p, nil
}

// Policies lists, in order of key, what is being served of all experiments but drafts.
func (a *Allocator) Policies() []*allocation.Publication {
	var all []*allocation.Publication
	for _, p := range a.snapshot.Load().policies {
		if !p.Deleted && p.State != experiment.Draft {
			all = append(all, p)
		}
	}
	slices.SortFunc(all, func(a, b *allocation.Publication) int { return strings.Compare(a.Key, b.Key) })
	return all
}
