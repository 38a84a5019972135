package system

import (
	"net/http"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"temper/internal/allocation"
	"temper/internal/experiment"
)

func TestFaultsOfAFleet(t *testing.T) {
	inParallel(t)
	s := underLoad(t, layout{allocators: 3, workers: 2})
	cache := redisClient(t, s.redisURL)

	// Redis is the holder after the allocators.
	type holding struct {
		holder        int
		experimentKey string
	}
	newest := map[holding]int32{}
	look := func() {
		for _, e := range experiments {
			for holder := range len(s.nodes) + 1 {
				at, version := holding{holder, e.key}, s.published(cache, e.key).Version
				if holder < len(s.nodes) {
					version = s.servedVersion(s.nodes[holder], e.key)
				}
				require.GreaterOrEqual(t, version, newest[at], "an older policy replaced a newer one in %+v", at)
				newest[at] = version
			}
		}
	}
	for range byForm(3, 20) {
		s.changePolicy()
		assigned, _ := s.traffic.record.size()
		await(t, "more units have come", func() bool {
			look()
			now, _ := s.traffic.record.size()
			return now > assigned+byForm(100, 3000)
		})
	}

	// The first stored row wins when all allocators are asked for one new unit at once.
	for range byForm(20, 1000) {
		asked := place{experiments[0].key, s.traffic.newID(unitPrefix)}
		var callers sync.WaitGroup
		for _, n := range s.nodes {
			callers.Go(func() { s.traffic.assign(n, asked) })
		}
		callers.Wait()
	}
	s.verify()
	s.requireStalePolicyIgnored(cache)
}

// requireStalePolicyIgnored announces an old policy, as a Redis that had fallen behind might.
func (s *site) requireStalePolicyIgnored(cache redis.Cmdable) {
	t, key := s.t, experiments[0].key
	s.awaitPublished(cache)
	stale := s.published(cache, key)
	s.changePolicy()
	s.awaitPublished(cache)
	s.stopWorkers()

	// Only Redis has the marker, so an allocator that serves it has handled what came before.
	marker := stale
	marker.Key, marker.State = "marker", experiment.Stopped
	for i, n := range s.nodes {
		await(t, "the allocator serves the marker", func() bool {
			for _, p := range []allocation.Publication{stale, marker} {
				body, err := json.Marshal(p)
				require.NoError(t, err)
				require.NoError(t, cache.HSet(t.Context(), s.policiesKey(), p.Key, body).Err())
				require.NoError(t, cache.Publish(t.Context(), s.policiesKey(), p.Key).Err())
			}
			return s.admin(i).Do(http.MethodPost, assignmentPath(marker.Key), `{"unit": 1}`).Status == http.StatusOK
		})
		require.Greater(t, s.servedVersion(n, key), stale.Version)
	}
}
