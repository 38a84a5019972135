package serving

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"temper/internal/storage"
)

// stalledCommitter stores nothing until release is closed. Its clock is synctest's.
func stalledCommitter(t *testing.T) (c *committer, sizes chan int, release chan struct{}) {
	sizes, release = make(chan int, 100), make(chan struct{})
	c = newCommitter(200*time.Millisecond, func(_ context.Context, asks []*storage.Ask) error {
		sizes <- len(asks)
		<-release
		return nil
	})
	for range storage.AssignConnections {
		go c.work(t.Context())
	}
	return c, sizes, release
}

func ask(c *committer, n int) chan error {
	results := make(chan error, n)
	for range n {
		go func() { results <- c.commit(new(storage.Ask)) }()
	}
	synctest.Wait()
	return results
}

func TestRequestsThatArriveDuringTwoCommitsShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, sizes, release := stalledCommitter(t)
		first, rest := ask(c, 1), ask(c, 30)
		assert.Empty(t, first, "no answer comes before the commit")
		close(release)
		synctest.Wait()
		assert.Equal(t, []int{1, 1, 29, 30}, []int{<-sizes, <-sizes, <-sizes, len(rest)})
	})
}

func TestAFewRequestsBehindManyWaitBrieflyForMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, sizes, release := stalledCommitter(t)
		finish := func() {
			release <- struct{}{}
			synctest.Wait()
		}
		ask(c, 2)
		ask(c, 28)
		finish()
		ask(c, 2)
		finish()
		assert.Equal(t, 2, c.queued())
		ask(c, 13)
		assert.Zero(t, c.queued(), "half of the load goes without waiting for the commit ahead")
		last := ask(c, 1)
		started := time.Now()
		close(release)
		assert.NoError(t, <-last)
		assert.Equal(t, overlapAfter, time.Since(started), "more requests may never come")
		assert.Equal(t, []int{1, 1, 28, 15, 1}, []int{<-sizes, <-sizes, <-sizes, <-sizes, <-sizes})
	})
}

func TestAStalledStoreCostsThePatienceAndNoGrowingQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, sizes, release := stalledCommitter(t)
		for range storage.AssignConnections + 2 {
			started := time.Now()
			assert.ErrorIs(t, <-ask(c, 1), context.DeadlineExceeded)
			assert.Equal(t, c.patience, time.Since(started))
		}
		assert.Len(t, sizes, storage.AssignConnections)
		assert.Zero(t, c.queued())

		go func() { _ = c.commit(make([]*storage.Ask, maxQueuedAsks)...) }()
		synctest.Wait()
		assert.ErrorIs(t, <-ask(c, 1), ErrOverloaded)
		close(release)
		synctest.Wait()
		assert.NoError(t, <-ask(c, 1))
	})
}

func TestTheCacheDropsTheLeastRecentlyUsedSeat(t *testing.T) {
	cache := new(seatCache)
	key := func(n int) cacheKey { return cacheKey{1, uint32(n)} }
	for n := range cacheWays + 1 {
		cache.put(key(n), storage.Seat{Held: true, Arm: int32(n)})
		cache.get(key(0))
	}
	for n := range cacheWays + 1 {
		if n == 1 {
			assert.False(t, cache.get(key(n)).Held)
		} else {
			assert.Equal(t, storage.Seat{Held: true, Arm: int32(n)}, cache.get(key(n)))
		}
	}
}
