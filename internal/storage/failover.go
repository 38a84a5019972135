package storage

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"temper/internal/storage/queries"
)

const (
	// askEvery is how often a process asks which server it is on, and askFor how long it waits to hear.
	askEvery, askFor = 2 * time.Second, 5 * time.Second
	// searchAfter is the silence after which it also asks each of the URL's hosts, on a new connection, and how often it does so.
	searchAfter = time.Second
	// cutAfter lets a connection that is being opened show that it leads to the new primary.
	cutAfter = 250 * time.Millisecond
)

// primary is a server that takes writes. The time of its start tells it from any other, whatever address leads to it.
type primary struct {
	startedAt time.Time
	// host is as hostOf gives it, or empty if it is not known.
	host string
}

// follower moves a process to a new primary. Silence alone ends no statement, since the server may only be slow.
// Once another server takes writes, no answer from the old one is worth waiting for.
type follower struct {
	// hosts has a configuration for each of the URL's hosts alone.
	hosts   map[string]*pgx.ConnConfig
	sockets sockets
	// current and former are the starts of this primary and the one before. Only follow uses them.
	current, former time.Time
}

func newFollower(config *pgx.ConnConfig) *follower {
	f := &follower{hosts: map[string]*pgx.ConnConfig{}}
	for _, route := range routesOf(config) {
		alone := config.Copy()
		alone.DefaultQueryExecMode = pgx.QueryExecModeExec
		setRoutes(alone, slices.DeleteFunc(routesOf(alone), func(r *pgconn.FallbackConfig) bool { return hostOf(r) != hostOf(route) }))
		f.hosts[hostOf(route)] = alone
	}
	return f
}

// follow runs until ctx ends.
func (f *follower) follow(ctx context.Context, pooled *queries.Queries) {
	for due := time.Tick(askEvery); await(ctx, due); {
		if found, ok := f.find(ctx, pooled); ok && !found.startedAt.Equal(f.current) {
			f.former, f.current = f.current, found.startedAt
			f.sockets.prefer(found.host)
			for s := range f.sockets.open.Range {
				time.AfterFunc(cutAfter, func() { s.(*socket).cutUnlessOn(found.startedAt) })
			}
		}
	}
}

// find gives the server that answers the pool, or a new primary if one answers sooner.
func (f *follower) find(ctx context.Context, pooled *queries.Queries) (primary, bool) {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	found := make(chan primary, len(f.hosts))
	for host, config := range f.hosts {
		asking.Go(func() {
			for due := time.Tick(searchAfter); await(ctx, due); {
				startedAt, err := askHost(ctx, config)
				// A former primary that wakes up has missed all that was written since.
				if err == nil && !startedAt.Equal(f.current) && !startedAt.Equal(f.former) {
					found <- primary{startedAt, host}
					cancel()
				}
			}
		})
	}
	startedAt, err := pooled.PrimaryStartedAt(ctx)
	select {
	case other := <-found:
		return other, true
	default:
		return primary{startedAt: startedAt}, err == nil
	}
}

func askHost(ctx context.Context, config *pgx.ConnConfig) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return time.Time{}, err
	}
	defer conn.Close(ctx)
	return queries.New(conn).PrimaryStartedAt(ctx)
}

// await says whether the time came before ctx ended.
func await(ctx context.Context, due <-chan time.Time) bool {
	select {
	case <-ctx.Done():
	case <-due:
	}
	return ctx.Err() == nil
}
