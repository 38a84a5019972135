package httpapi

import (
	"context"
	"hash/maphash"
	"net/netip"
	"time"

	"golang.org/x/time/rate"
)

// throttle limits each sender's rate in fixed memory. Addresses that hash alike share an
// allowance, which no one can aim for. With one bucket, all senders share it.
type throttle struct {
	seed    maphash.Seed
	buckets []*rate.Limiter
	// patience is how long a request may wait for its turn.
	patience time.Duration
}

func newThrottle(buckets int, perSecond float64, burst int, patience time.Duration) *throttle {
	t := &throttle{seed: maphash.MakeSeed(), patience: patience}
	for range buckets {
		t.buckets = append(t.buckets, rate.NewLimiter(rate.Limit(perSecond), burst))
	}
	return t
}

// pass takes n from a sender's allowance, and says whether that was possible in time.
func (t *throttle) pass(ctx context.Context, sender netip.Addr, n int) bool {
	if sender.Is6() {
		sender = netip.PrefixFrom(sender, 64).Masked().Addr() // one subscriber holds a whole /64
	}
	bucket := t.buckets[maphash.Comparable(t.seed, sender)%uint64(len(t.buckets))]
	if t.patience == 0 {
		return bucket.AllowN(time.Now(), n)
	}
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	return bucket.WaitN(ctx, n) == nil
}
