package counting

import (
	"slices"
	"time"
)

// longestTransit is how long a request may take without anything being wrong with its sender.
const longestTransit = 2 * time.Minute

// sender stands for one clock.
type sender struct {
	unit       string
	fromClient bool
}

func (e *Event) sender() sender { return sender{e.Unit, e.FromClient} }

// clockOffsets lists, in order, the offsets that each sender has shown in the events that the rules read.
func (p *Participant) clockOffsets(byID map[string][]Event) (offsets map[sender][]time.Duration) {
	for _, id := range p.IDs {
		for _, fromClient := range [...]bool{false, true} {
			var shown []time.Duration
			for events, i := byID[id], 0; i < len(events); i++ {
				if e := &events[i]; e.ClockOffset != 0 && e.FromClient == fromClient && p.reads(e) {
					shown = append(shown, e.ClockOffset)
				}
			}
			if shown == nil {
				continue
			} else if offsets == nil {
				offsets = map[sender][]time.Duration{}
			}
			slices.Sort(shown)
			offsets[sender{id, fromClient}] = shown
		}
	}
	return offsets
}

// removeTransit takes the time that events spent in transit out of their times.
//
// A request's offset is the error of its sender's clock plus its own delay, so the
// smallest that a sender has shown is nearest to the clock's error alone. Giving it to
// all of the sender's events keeps them in their true order. A much larger offset may
// be a phone that was offline, or a second device with a wrong clock. It is taken for
// the former, unless the event would then lie before the unit was assigned.
func removeTransit(events []Event, offsets map[sender][]time.Duration, assignedAt time.Time) {
	for i := range events {
		if e := &events[i]; e.ClockOffset != 0 {
			delay := longestTransit
			if e.ClockOffset > longestTransit {
				delay = max(delay, e.Time.Sub(assignedAt))
			}
			shown := offsets[e.sender()]
			at, _ := slices.BinarySearch(shown, e.ClockOffset-delay)
			e.Time, e.ClockOffset = e.Time.Add(shown[at]-e.ClockOffset), shown[at]
		}
	}
}
