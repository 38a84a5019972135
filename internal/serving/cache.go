package serving

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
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

func (c *unitCache) stripeOf(unit allocation.UnitHash) *stripe {
	return &c.stripes[binary.BigEndian.Uint16(unit[:])%cacheStripes]
}

// entry is one byte that says whether a client key linked the unit, and then a record for each experiment:
// its id, the arm, the period and a byte of flags. A unit with no arm has the policy's edits in place of a period.
type entry []byte

const (
	recordBytes = 13

	assignedFlag, awaitingFlag, outsideFlag = 1, 2, 4
)

func (e entry) linkedByClient() bool { return len(e) > 0 && e[0] == 1 }

// find gives the unit's placement, unless it is unknown or may have changed.
func (e entry) find(p *allocation.Publication) (placement allocation.Placement, found bool) {
	for at := 1; at < len(e); at += recordBytes {
		if number := func(i int) int32 { return int32(binary.BigEndian.Uint32(e[at+4*i:])) }; number(0) == p.ID {
			flags := e[at+recordBytes-1]
			placement = allocation.Placement{Assigned: flags&assignedFlag != 0, AwaitsExposure: flags&awaitingFlag != 0, Arm: number(1), Period: number(2)}
			placement.Outside = flags&outsideFlag != 0
			return placement, placement.Assigned || placement.Period == int32(p.Edits)
		}
	}
	return placement, false
}

func (e entry) with(p *allocation.Publication, placement allocation.Placement) entry {
	var flags byte = assignedFlag
	if !placement.Assigned {
		flags, placement.Period = 0, int32(p.Edits)
	} else if placement.AwaitsExposure {
		flags |= awaitingFlag
	}
	if placement.Outside {
		flags |= outsideFlag
	}
	for _, number := range [...]int32{p.ID, placement.Arm, placement.Period} {
		e = binary.BigEndian.AppendUint32(e, uint32(number))
	}
	return append(e, flags)
}

// get also gives what put needs to tell whether the unit was voided in between.
func (c *unitCache) get(unit allocation.UnitHash, buffer []byte) (e entry, voids uint64) {
	s := c.stripeOf(unit)
	s.Lock()
	defer s.Unlock()
	return c.entries.Get(buffer, unit[:]), s.voids
}

// put adds the records of an entry to the unit's. Of its earlier ones, it keeps those that are still served.
func (c *unitCache) put(unit allocation.UnitHash, voids uint64, e entry, served func(experiment int32) bool) {
	s := c.stripeOf(unit)
	s.Lock()
	defer s.Unlock()
	if s.voids != voids {
		return
	}
	var renewed []int32
	for record := range slices.Chunk(e[1:], recordBytes) {
		renewed = append(renewed, int32(binary.BigEndian.Uint32(record)))
	}
	if earlier := c.entries.Get(nil, unit[:]); len(earlier) > 0 {
		e[0] |= earlier[0]
		for record := range slices.Chunk(earlier[1:], recordBytes) {
			id := int32(binary.BigEndian.Uint32(record))
			if at := slices.Index(renewed, id); at < 0 && served(id) {
				e = append(e, record...)
			} else if at >= 0 && e[(at+1)*recordBytes]&outsideFlag != 0 && record[recordBytes-1]&assignedFlag != 0 {
				// Another request, with other attributes, got an arm after this one was refused.
				copy(e[1+at*recordBytes:], record)
			}
		}
	}
	c.entries.Set(unit[:], e)
}

// linkKey is where the cache keeps the last link of an id that was found to hold.
func linkKey(id allocation.UnitHash) []byte { return append(id[:], 'l') }

// linkEntry gives the id whose void drops a link from the cache, and what is kept of the link.
func linkEntry(link identity.Request) (id allocation.UnitHash, value []byte) {
	user := allocation.HashUnit(link.User)
	return allocation.HashUnit(cmp.Or(link.Anonymous, link.User)), strconv.AppendBool(user[:], link.FromClient)
}

// holds says whether the same request was found to be met already. It also gives what putLink needs.
func (c *unitCache) holds(link identity.Request) (held bool, voids uint64) {
	id, value := linkEntry(link)
	s := c.stripeOf(id)
	s.Lock()
	defer s.Unlock()
	return bytes.Equal(c.entries.Get(nil, linkKey(id)), value), s.voids
}

func (c *unitCache) putLink(link identity.Request, voids uint64) {
	id, value := linkEntry(link)
	s := c.stripeOf(id)
	s.Lock()
	defer s.Unlock()
	if s.voids == voids {
		c.entries.Set(linkKey(id), value)
	}
}

func (c *unitCache) void(unit allocation.UnitHash) {
	s := c.stripeOf(unit)
	s.Lock()
	defer s.Unlock()
	s.voids++
	c.entries.Del(unit[:])
	c.entries.Del(linkKey(unit))
}

func (c *unitCache) voidAll() {
	for i := range c.stripes {
		c.stripes[i].Lock()
		c.stripes[i].voids++
		c.stripes[i].Unlock()
	}
	c.entries.Reset()
}
