package serving

import (
	"cmp"
	"encoding/binary"
	"strconv"
	"sync"

	"github.com/VictoriaMetrics/fastcache"

	"temper/internal/allocation"
	"temper/internal/identity"
)

const (
	// cacheBytes holds about a million units of one experiment, or 300,000 of ten.
	cacheBytes   = 48 << 20
	cacheStripes = 1 << 12
)

// unitCache remembers where units stand, also in the experiments that do not admit them. It holds no unit's id.
type unitCache struct {
	entries *fastcache.Cache
	stripes [cacheStripes]stripe
}

type stripe struct {
	sync.Mutex
	// voids counts them, so that an answer which was read before one is not cached after it.
	voids uint64
}

func newUnitCache() *unitCache {
	c := &unitCache{entries: fastcache.New(cacheBytes)}
	// The first entry maps all the memory. If that failed in a request, it would panic under a lock and every later one would hang.
	c.entries.Set(nil, nil)
	return c
}

// cacheKey is an id's hash, and then 0 for its placements or linkKind for its link.
type cacheKey [len(allocation.UnitHash{}) + 1]byte

const linkKind = 1

func keyOf(id allocation.UnitHash, kind byte) cacheKey { return cacheKey(append(id[:], kind)) }

// lock locks the stripe that holds both of an id's keys.
func (c *unitCache) lock(key cacheKey) *stripe {
	s := &c.stripes[binary.BigEndian.Uint16(key[:])%cacheStripes]
	s.Lock()
	return s
}

// get also gives what update needs to tell whether the id was voided in between.
func (c *unitCache) get(key cacheKey, buffer []byte) (e entry, voids uint64) {
	s := c.lock(key)
	defer s.Unlock()
	return c.entries.Get(buffer, key[:]), s.voids
}

func (c *unitCache) update(key cacheKey, voids uint64, change func(earlier entry) entry) {
	s := c.lock(key)
	defer s.Unlock()
	if s.voids == voids {
		c.entries.Set(key[:], change(c.entries.Get(nil, key[:])))
	}
}

func (c *unitCache) void(id allocation.UnitHash) {
	placements, link := keyOf(id, 0), keyOf(id, linkKind)
	s := c.lock(link)
	defer s.Unlock()
	s.voids++
	c.entries.Del(placements[:])
	c.entries.Del(link[:])
}

func (c *unitCache) voidAll() {
	for i := range c.stripes {
		c.stripes[i].Lock()
		c.stripes[i].voids++
		c.stripes[i].Unlock()
	}
	c.entries.Reset()
}

// linkEntry gives the key and the entry of a link that was found to hold. A void of its id drops it.
func linkEntry(link identity.Request) (cacheKey, entry) {
	id, user := allocation.HashUnit(cmp.Or(link.Anonymous, link.User)), allocation.HashUnit(link.User)
	return keyOf(id, linkKind), strconv.AppendBool(user[:], link.FromClient)
}
