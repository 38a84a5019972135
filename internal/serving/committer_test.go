package serving

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// stalledCommitter stores nothing until release is closed. Its clock is synctest's.
func stalledCommitter() (c *committer[int], sizes chan int, release chan struct{}) {
	sizes, release = make(chan int, 100), make(chan struct{})
	c = &committer[int]{timeout: 200 * time.Millisecond, store: func(_ context.Context, items []int) error {
		sizes <- len(items)
		<-release
		return nil
	}}
	return c, sizes, release
}

func submit(c *committer[int], n int) chan error {
	results := make(chan error, n)
	for range n {
		go func() { results <- c.commit(0) }()
	}
	synctest.Wait()
	return results
}

func TestRequestsThatArriveDuringTwoCommitsShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, sizes, release := stalledCommitter()
		first, rest := submit(c, 1), submit(c, 30)
		assert.Empty(t, first, "no answer comes before the commit")
		close(release)
		synctest.Wait()
		assert.Equal(t, []int{1, 1, 29, 30}, []int{<-sizes, <-sizes, <-sizes, len(rest)})
	})
}

func TestAFewRequestsBehindManyWaitBrieflyForMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, sizes, release := stalledCommitter()
		finish := func() {
			release <- struct{}{}
			synctest.Wait()
		}
		submit(c, 2)
		submit(c, 28)
		finish()
		submit(c, 2)
		finish()
		assert.Equal(t, 2, c.queued())
		submit(c, 13)
		assert.Zero(t, c.queued(), "half of the load goes without waiting for the commit ahead")
		last := submit(c, 1)
		started := time.Now()
		close(release)
		assert.NoError(t, <-last)
		assert.Equal(t, overlapAfter, time.Since(started), "more requests may never come")
		assert.Equal(t, []int{1, 1, 28, 15, 1}, []int{<-sizes, <-sizes, <-sizes, <-sizes, <-sizes})
	})
}

func TestTheQuorumOutlastsALullAndFallsAfterAWaitInVain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _, release := stalledCommitter()
		submit(c, 32)
		close(release)
		synctest.Wait()
		submit(c, 15)
		assert.Equal(t, 15, c.queued())
		assert.Len(t, submit(c, 1), 1)
		submit(c, 8)
		assert.Equal(t, 8, c.queued(), "the other 16 callers may be between two requests")
		for range 2 {
			time.Sleep(overlapAfter)
			synctest.Wait()
			submit(c, 1)
		}
		assert.Zero(t, c.queued())
	})
}

func TestAStalledStoreCostsTheTimeoutAndNoGrowingQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, sizes, release := stalledCommitter()
		for range mostCommits + 2 {
			started := time.Now()
			assert.ErrorIs(t, <-submit(c, 1), context.DeadlineExceeded)
			assert.Equal(t, c.timeout, time.Since(started))
		}
		assert.Len(t, sizes, mostCommits)
		assert.Zero(t, c.queued())

		go func() { _ = c.commit(make([]int, maxQueued)...) }()
		synctest.Wait()
		assert.ErrorIs(t, <-submit(c, 1), ErrOverloaded)
		close(release)
		synctest.Wait()
		assert.NoError(t, <-submit(c, 1))
	})
}
