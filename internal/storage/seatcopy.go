package storage

import (
	"encoding/binary"
	"slices"
	"time"

	"temper/internal/counting"
	"temper/internal/experiment"
)

// seatCopy is a digest's copy of its assignment. The zero value stands for none.
//
// Once a unit's event of some name is tallied, the unit has a digest in each of
// its experiments that read the name, and gets one in each that it joins later.
// Only what counts as an edit of one of them can break that: a change, an import,
// or a tally that could not read it. Until then the unit's digests list all the
// assignments that a further such event can touch.
type seatCopy struct {
	// The copy holds while this is the rules' kinBatch. That can fall back to
	// it, but only when the experiments that were edited since are kin no more.
	kinBatch int64
	// metNames has a bit for each of the rules' event names that was tallied for the unit since then.
	metNames                  int64
	arm, period, microseconds int64
	awaitsExposure            int64
}

func (s *seatCopy) fields() [6]*int64 {
	return [...]*int64{&s.kinBatch, &s.metNames, &s.arm, &s.period, &s.microseconds, &s.awaitsExposure}
}

func (s seatCopy) pack() (packed []byte) {
	if s.kinBatch != 0 {
		packed = make([]byte, 0, 24)
		for _, field := range s.fields() {
			packed = binary.AppendVarint(packed, *field)
		}
	}
	return packed
}

// ScanBytes takes NULL, or anything else that is too short, for no copy.
func (s *seatCopy) ScanBytes(packed []byte) error {
	for _, field := range s.fields() {
		var size int
		if *field, size = binary.Varint(packed); size <= 0 {
			*s = seatCopy{}
			break
		}
		packed = packed[size:]
	}
	return nil
}

// copySeat adds the events of the taken batches to what an earlier copy had met.
func copySeat(p *participant, earlier seatCopy, events []counting.Event, taken takenBatches) seatCopy {
	a := &p.assignments[0]
	if len(p.links) > 0 || a.Imported || a.ImportedOutcome != nil {
		return seatCopy{}
	}
	s := seatCopy{kinBatch: p.rules.kinBatch, arm: int64(a.Arm), period: int64(a.Period), microseconds: a.At.UnixMicro()}
	if a.AwaitsExposure {
		s.awaitsExposure = 1
	}
	if earlier.kinBatch == s.kinBatch {
		s.metNames = earlier.metNames
	}
	for i := range events {
		if bit := p.rules.bitOf(events[i].Name); s.metNames&bit == 0 && taken.has[events[i].Batch] {
			s.metNames |= bit
		}
	}
	return s
}

// This stops compiling if an experiment may read more names than there are bits.
const _ int64 = 1 << (experiment.MaxSecondaryMetrics + 3)

// bitOf is 0 for a name that the rules do not read.
func (r *rules) bitOf(name string) int64 {
	if at := slices.Index(r.EventNames(), name); at >= 0 {
		return 1 << at
	}
	return 0
}

// copiesCover says whether an unlinked unit's digests hold every assignment that its new events can touch.
func copiesCover(digests []digestRow, arrivals []arrival, book rulebook) bool {
	for i := range arrivals {
		met := false
		for j := range digests {
			rules, seat := book.byID[digests[j].experiment], &digests[j].seat
			if rules == nil {
				continue
			}
			bit := rules.bitOf(arrivals[i].name.Value())
			if bit != 0 && seat.kinBatch != rules.kinBatch {
				return false
			}
			met = met || seat.metNames&bit != 0
		}
		if !met {
			return false
		}
	}
	return true
}

// appendCopies adds the assignments whose copies hold. All of them are tallied, so they need no batch.
func appendCopies(to []counting.Assignment, unit string, digests []digestRow, book rulebook) []counting.Assignment {
	for i := range digests {
		if rules, s := book.byID[digests[i].experiment], &digests[i].seat; rules != nil && s.kinBatch == rules.kinBatch {
			to = append(to, counting.Assignment{
				Unit: unit, Experiment: rules.ID, Arm: int32(s.arm), Period: int32(s.period), At: time.UnixMicro(s.microseconds), AwaitsExposure: s.awaitsExposure != 0,
			})
		}
	}
	return to
}
