package system

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"temper/internal/serving"
	"temper/internal/testkit/stack"
)

// place names a unit in an experiment.
type place struct{ experimentKey, unit string }

// promise is an acknowledged assignment.
type promise struct {
	arm     string
	version int32
	// at tells the row from one that was lost and then stored again with the same arm.
	at time.Time
}

// record is what callers were told. What they sent and were not told about is
// in doubt: it may be stored or not.
type record struct {
	mu            sync.Mutex
	assigned      map[place]promise
	events        map[string]stack.Event
	doubtedPlaces map[place]bool
	doubted       map[string]stack.Event
	complaints    []string
}

func newRecord() *record {
	return &record{assigned: map[place]promise{}, events: map[string]stack.Event{}, doubtedPlaces: map[place]bool{}, doubted: map[string]stack.Event{}}
}

func (r *record) asking(asked place) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, promised := r.assigned[asked]; !promised {
		r.doubtedPlaces[asked] = true
	}
}

func (r *record) answered(asked place, answer serving.Answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	first, promised := r.assigned[asked]
	switch {
	case answer.Unit != asked.unit || answer.Experiment != asked.experimentKey || !answer.Counted && answer.Reason != serving.Unavailable:
		r.complaints = append(r.complaints, fmt.Sprintf("%v got the answer %+v", asked, answer))
	case !answer.Counted:
	case !promised:
		r.assigned[asked] = promise{answer.Arm, answer.PolicyVersion, time.Now()}
		delete(r.doubtedPlaces, asked)
	case first.arm != answer.Arm || first.version != answer.PolicyVersion:
		r.complaints = append(r.complaints, fmt.Sprintf("changed answer: %v had %+v, and then got %+v", asked, first, answer))
	}
}

// sending says how many of the events a receipt may call new, at least and at most.
func (r *record) sending(batch []stack.Event) (least, most int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range batch {
		if _, acknowledged := r.events[event.ID]; acknowledged {
			continue
		}
		if _, sentBefore := r.doubted[event.ID]; !sentBefore {
			least++
		}
		r.doubted[event.ID] = event
		most++
	}
	return least, most
}

func (r *record) stored(batch []stack.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range batch {
		r.events[event.ID] = event
		delete(r.doubted, event.ID)
	}
}

func (r *record) complain(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.complaints = append(r.complaints, fmt.Sprintf(format, args...))
}

func (r *record) size() (assigned, events int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.assigned), len(r.events)
}

func (r *record) inDoubt() ([]place, []stack.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.doubtedPlaces)), slices.Collect(maps.Values(r.doubted))
}

// acknowledged copies what has been acknowledged so far.
func (r *record) acknowledged() (map[place]promise, map[string]stack.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.assigned), maps.Clone(r.events)
}
