package counting

import "slices"

// Arrivals counts the events of primary metrics, whoever sent them. Those that no unit accounts for are Unassigned.
//
// They are counted by name, between one start or stop and the next. So an event costs one count however
// many experiments read it, and an experiment's own is the sum over the spans in which it ran.
type Arrivals map[ArrivalSpan]int64

// ArrivalSpan holds the events of one name from a boundary to the next.
type ArrivalSpan struct {
	Name       string
	AfterBatch int64
}

// Add counts events of one batch.
func (a Arrivals) Add(rules *RuleSet, name string, batch, events int64) {
	if before, _ := slices.BinarySearch(rules.boundaries, batch); before > 0 && rules.primary[name] {
		a[ArrivalSpan{name, rules.boundaries[before-1]}] += events
	}
}

// Boundaries lists, in order, the batches at which any experiment started or stopped. It is never nil.
func (s *RuleSet) Boundaries() []int64 { return s.boundaries }
