package serving

import (
	"context"
	"sync"

	"temper/internal/allocation"
)

// admissions holds the units that have just joined an audience. Another allocator may remember
// having refused one of them, and would go on doing so, so each poll has the others drop them.
type admissions struct {
	mu sync.Mutex
	// waiting is true for a person with one id, of whom this allocator's own cache is up to date.
	waiting map[allocation.UnitHash]bool
	// announced holds such ids until their void comes back. Only the poll uses it.
	announced map[allocation.UnitHash]bool
}

func (ad *admissions) add(ids []string) {
	if len(ids) == 0 {
		return
	}
	ad.mu.Lock()
	defer ad.mu.Unlock()
	for _, id := range ids {
		ad.waiting[allocation.HashUnit(id)] = len(ids) == 1
	}
}

// own says whether a void is the one that this allocator announced, and so may skip.
func (ad *admissions) own(unit allocation.UnitHash) bool {
	defer delete(ad.announced, unit)
	return ad.announced[unit]
}

func (a *Allocator) announceAdmissions(ctx context.Context) {
	ad := &a.admissions
	ad.mu.Lock()
	units := ad.waiting
	ad.waiting, ad.announced = map[allocation.UnitHash]bool{}, nil
	ad.mu.Unlock()
	var hashes []byte
	for hash := range units {
		hashes = append(hashes, hash[:]...)
	}
	if len(hashes) == 0 || a.Ingest.DB.VoidCaches(ctx, hashes) == nil {
		ad.announced = units
		return
	}
	ad.mu.Lock()
	defer ad.mu.Unlock()
	for hash := range units {
		ad.waiting[hash] = false
	}
}
