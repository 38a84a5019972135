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

// removeTransit takes the time that events spent in transit out of their times.
//
// A request's offset is the error of its sender's clock plus its own delay, so the
// smallest that a sender has shown is nearest to the clock's error alone. Giving it to
// all of the sender's events keeps them in their true order. A much larger offset may
// be a phone that was offline, or a second device with a wrong clock. It is taken for
// the former, unless the event would then lie before the unit was assigned.
func (all readings) removeTransit(assignedAt time.Time) {
	bySender := map[sender][]*reading{}
	for i := range all {
		if e := &all[i]; e.ClockOffset != 0 {
			bySender[e.sender()] = append(bySender[e.sender()], e)
		}
	}
	for _, events := range bySender {
		shown := make([]time.Duration, len(events))
		for i, e := range events {
			shown[i] = e.ClockOffset
		}
		slices.Sort(shown)
		for _, e := range events {
			delay := longestTransit
			if e.ClockOffset > longestTransit {
				delay = max(delay, e.Time.Sub(assignedAt))
			}
			at, _ := slices.BinarySearch(shown, e.ClockOffset-delay)
			e.Time, e.ClockOffset = e.Time.Add(shown[at]-e.ClockOffset), shown[at]
		}
	}
}
