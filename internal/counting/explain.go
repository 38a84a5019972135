package counting

import (
	"cmp"
	"slices"
	"time"
)

// Further reasons for which an event is left out, which only Explain gives.
const (
	NotRead        Status = "name_not_read"
	AlreadyExposed Status = "already_exposed"
)

type eventKey struct {
	unit, name, id string
	fromClient     bool
}

func (e *Event) key() eventKey { return eventKey{e.Unit, e.Name, e.ID, e.FromClient} }

// Explain is Outcome, and also says of each of some events whether it counted or why not.
// An event counts if any metric takes it, or if the unit began with it. One of another person's gets no status.
func (p *Participant) Explain(eventsByID map[string][]Event, asked []Event, now time.Time) (Outcome, []Status) {
	statuses, places := make([]Status, len(asked)), make(map[eventKey]int, len(asked))
	for i := range asked {
		places[asked[i].key()] = i
	}
	p.observe = func(e *Event, reason Status) {
		if i, ok := places[e.key()]; ok && (statuses[i] == "" || reason == "") {
			statuses[i] = cmp.Or(reason, Counted)
		}
	}
	defer func() { p.observe = nil }()
	o := p.Outcome(eventsByID, now)
	for i := range asked {
		switch e := &asked[i]; {
		case statuses[i] != "" || !slices.Contains(p.IDs, e.Unit):
		case !p.Rules.reads(e):
			statuses[i] = NotRead
		default:
			// No metric looked at it: it is a robot's, or it marks a tester.
			statuses[i] = o.Status
		}
	}
	return o, statuses
}

// note tells Explain why an event is left out, or with an empty reason that it counts.
func (p *Participant) note(e *Event, reason Status) {
	if p.observe != nil {
		p.observe(e, reason)
	}
}

// noteStarts follows the metrics, whose reasons say more.
func (p *Participant) noteStarts(events []Event, s *span) {
	for i := 0; i < len(events) && p.observe != nil; i++ {
		if e := &events[i]; e.Name == p.Rules.startEvent && e.key() == s.opening.key() && s.status.Entered() {
			p.note(e, "")
		} else if e.Name == p.Rules.startEvent {
			p.note(e, cmp.Or(s.excludes(e), AlreadyExposed))
		}
	}
}

// Readers lists the experiments that read an event's name, and ran when it arrived.
func (s *RuleSet) Readers(e *Event) (ids []int32) {
	if !s.Reads(e.Name) {
		return nil
	}
	for id, rules := range s.byID {
		if rules.RanDuring(e.Batch) && rules.reads(e) {
			ids = append(ids, id)
		}
	}
	return ids
}
