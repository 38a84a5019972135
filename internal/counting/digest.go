package counting

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// Digest is what a unit's events have come to in one experiment. With it,
// further events can be judged without the earlier ones.
type Digest struct {
	// Under is the id whose assignment stands.
	Under  string
	Tester bool
	// Opened is the time of the first trigger or exposure that counts, or zero.
	Opened time.Time
	// Sums follows Definition.Metrics. It holds the events that count, before any cap or imported outcome.
	Sums []decimal.NullDecimal
}

// Equal says whether two digests lead to the same outcomes.
func (s *Digest) Equal(other *Digest) bool {
	return s.beginsLike(other) && slices.EqualFunc(s.Sums, other.Sums, func(a, b decimal.NullDecimal) bool {
		return a.Valid == b.Valid && (!a.Valid || a.Decimal.Equal(b.Decimal))
	})
}

func (s *Digest) beginsLike(other *Digest) bool {
	return s.Under == other.Under && s.Tester == other.Tester && s.Opened.Equal(other.Opened)
}

// Resume is Judge for a unit whose earlier events came to a digest, under the
// same rules and assignments. A nil digest says that there were none. The
// outcome's counts of events cover only the further ones.
//
// It fails if the events change whether or when the unit begins, since the earlier ones may then count otherwise.
func (r *Rules) Resume(unit string, assignments []Assignment, earlier *Digest, events []Event, maturedThrough time.Time) (o Outcome, ok bool) {
	if earlier == nil {
		return r.Judge(unit, assignments, events, maturedThrough), true
	}
	if !slices.ContainsFunc(assignments, func(a Assignment) bool { return a.Unit == earlier.Under }) {
		return Outcome{}, false
	}
	if o = r.begin(assignments, *earlier, events); !o.Digest.beginsLike(earlier) || r.mayYield(assignments, events) {
		return Outcome{}, false
	}
	o.count(events, maturedThrough)
	return o, true
}
