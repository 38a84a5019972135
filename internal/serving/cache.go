package serving

import (
	"sync"

	"github.com/zeebo/xxh3"

	"temper/internal/storage"
)

const (
	cacheSets  = 1 << 17
	cacheWays  = 8
	cacheLocks = 1 << 8
)

// seatCache remembers about a million assignments in 28 MB. It holds hashes and
// no pointers, so it costs the collector nothing and holds no unit's id.
type seatCache struct {
	locks [cacheLocks]sync.Mutex
	sets  [cacheSets][cacheWays]cachedSeat
}

type cachedSeat struct {
	key  cacheKey
	seat storage.Seat
}

type cacheKey [4]uint32

// keyFor hashes a unit under a seed that stands for the experiment and its epoch.
func keyFor(unit string, seed uint64) cacheKey {
	h := xxh3.HashString128Seed(unit, seed)
	return cacheKey{uint32(h.Lo), uint32(h.Lo >> 32), uint32(h.Hi), uint32(h.Hi >> 32)}
}

// get returns a seat that is not Held on a miss.
func (c *seatCache) get(key cacheKey) storage.Seat {
	lock, set := &c.locks[key[0]%cacheLocks], &c.sets[key[0]%cacheSets]
	lock.Lock()
	defer lock.Unlock()
	for i := range set {
		if found := set[i]; found.key == key {
			copy(set[1:i+1], set[:i])
			set[0] = found
			return found.seat
		}
	}
	return storage.Seat{}
}

// put replaces the key's seat, or else the least recently used of its set.
func (c *seatCache) put(key cacheKey, seat storage.Seat) {
	lock, set := &c.locks[key[0]%cacheLocks], &c.sets[key[0]%cacheSets]
	lock.Lock()
	defer lock.Unlock()
	at := 0
	for at < cacheWays-1 && set[at].key != key {
		at++
	}
	copy(set[1:at+1], set[:at])
	set[0] = cachedSeat{key, seat}
}
