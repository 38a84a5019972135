package serving

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"temper/internal/allocation"
	"temper/internal/identity"
)

func TestWhatWasReadBeforeAVoidIsNotCachedAfterIt(t *testing.T) {
	cache, phone := newUnitCache(), allocation.HashUnit("phone")
	defer cache.voidAll()
	link, _ := linkEntry(identity.Request{Anonymous: "phone", User: "ann"})
	for _, void := range []func(){func() { cache.void(phone) }, cache.voidAll} {
		for _, key := range []cacheKey{keyOf(phone, 0), link} {
			_, voids := cache.get(key, nil)
			put := func() entry {
				cache.update(key, voids, func(entry) entry { return entry{1} })
				held, _ := cache.get(key, nil)
				return held
			}
			assert.NotEmpty(t, put())
			void()
			assert.Empty(t, put())
		}
	}
}

func TestAnEditDropsARefusalAndKeepsAnArm(t *testing.T) {
	p, edited := &allocation.Publication{ID: 7, Edits: 1}, &allocation.Publication{ID: 7, Edits: 2}
	arm := allocation.Placement{Assigned: true, AwaitsExposure: true, Arm: 3, Period: 5}
	kept, found := entry{0}.with(p, arm).find(edited)
	assert.True(t, found)
	assert.Equal(t, arm, kept)

	refusal := entry{0}.with(p, allocation.Placement{})
	_, found = refusal.find(p)
	assert.True(t, found)
	_, found = refusal.find(edited)
	assert.False(t, found)
}

func TestAnEntryKeepsEarlierArmsOfTheExperimentsThatAreServed(t *testing.T) {
	raced, other, stopped := &allocation.Publication{ID: 1}, &allocation.Publication{ID: 2}, &allocation.Publication{ID: 3}
	arm := allocation.Placement{Assigned: true, Arm: 1}
	earlier := entry{1}.with(raced, arm).with(other, arm).with(stopped, arm)
	refused := entry{0}.with(raced, allocation.Placement{Outside: true})
	merged := refused.over(earlier, func(id int32) bool { return id != stopped.ID })
	assert.Equal(t, entry{1}.with(raced, arm).with(other, arm), merged)
}
