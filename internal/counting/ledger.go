package counting

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"temper/internal/experiment"
)

// Measure names one thing that is tallied. The names are stored.
type Measure string

// Measures that are kept by cell, and that decisions read.
const (
	enteredMeasure Measure = "entered"
	pendingMeasure Measure = "pending"
	primaryMeasure Measure = "primary"
)

// Measures that are kept for a whole experiment, and read with its report.
const (
	// TotalPrefix starts each of their names.
	TotalPrefix = "total:"
	// ArrivedMeasure counts the primary metric's events that arrived while the experiment ran.
	ArrivedMeasure Measure = TotalPrefix + "arrived"
	// AttributedMeasure counts those of them that came from the experiment's units.
	AttributedMeasure Measure = TotalPrefix + "attributed"

	LiveMeasure         Measure = TotalPrefix + "live"
	CrossoverMeasure    Measure = TotalPrefix + "crossovers"
	UnitsLeftOutPrefix          = TotalPrefix + "units:"
	EventsLeftOutPrefix         = TotalPrefix + "events:"
)

// IsTotal says whether the measure is kept for a whole experiment.
func (m Measure) IsTotal() bool { return strings.HasPrefix(string(m), TotalPrefix) }

// metricMeasures names a secondary metric by how it counts, so that its tally survives a change to the list.
func metricMeasures(d experiment.Definition) []Measure {
	measures := []Measure{primaryMeasure}
	for _, metric := range d.Secondary {
		limit := 0.0
		if metric.Cap != nil {
			limit = *metric.Cap
		}
		measures = append(measures, Measure(fmt.Sprintf("secondary:%s:%s:%g:%s", metric.Type, metric.Missing, limit, metric.Name)))
	}
	return measures
}

// Entry is the place of one count in a ledger.
type Entry struct {
	Experiment int32
	Measure    Measure
	Cell
}

// Sums holds exact sums, which add up the same in any order.
type Sums struct {
	Count          int64
	Total, Squares decimal.Decimal
}

// IsZero says whether adding the sums changes nothing.
func (s *Sums) IsZero() bool { return s.Count == 0 && s.Total.IsZero() && s.Squares.IsZero() }

// Plus adds two sums.
func (s *Sums) Plus(other Sums) Sums {
	return Sums{s.Count + other.Count, s.Total.Add(other.Total), s.Squares.Add(other.Squares)}
}

func (s *Sums) moments() Moments {
	if s.Count <= 0 {
		return Moments{}
	}
	// n·Σy² − (Σy)² is exact here, so the spread loses no digits to cancellation.
	scaled := s.Squares.Mul(decimal.NewFromInt(s.Count)).Sub(s.Total.Mul(s.Total)).Rat()
	spread, _ := scaled.Quo(scaled, big.NewRat(s.Count, 1)).Float64()
	return Moments{Units: s.Count, Sum: s.Total.InexactFloat64(), Spread: max(spread, 0)}
}

// Ledger holds tallies as they are stored, or a change to them.
type Ledger map[Entry]*Sums

func (l Ledger) at(entry Entry) *Sums {
	sums := l[entry]
	if sums == nil {
		sums = new(Sums)
		l[entry] = sums
	}
	return sums
}

// AddTotal adds to a measure that is kept for a whole experiment.
func (l Ledger) AddTotal(experiment int32, measure Measure, count int64) {
	if count != 0 {
		l.at(Entry{Experiment: experiment, Measure: measure}).Count += count
	}
}

// Post adds a unit's outcome with sign 1, and takes it back with sign -1.
func (l Ledger) Post(o *Outcome, sign int64) {
	l.PostEvents(o, sign)
	id := o.Experiment
	if o.Crossover {
		l.AddTotal(id, CrossoverMeasure, sign)
	}
	if o.Status != Counted && o.Status != Pending {
		l.AddTotal(id, Measure(UnitsLeftOutPrefix+o.Status), sign)
		if o.Status != OpenAtStop {
			return
		}
	}
	if !o.Imported {
		l.AddTotal(id, LiveMeasure, sign)
	}
	cell := o.Cell()
	l.at(Entry{id, enteredMeasure, cell}).Count += sign
	if o.Status != Counted {
		l.at(Entry{id, pendingMeasure, cell}).Count += sign
	}
	for i, value := range o.Values {
		if !value.Valid {
			continue
		}
		sums := l.at(Entry{id, o.rules.measures[i], cell})
		sums.Count += sign
		if y := value.Decimal; !y.IsZero() {
			if sign < 0 {
				y = y.Neg()
			}
			sums.Total, sums.Squares = sums.Total.Add(y), sums.Squares.Add(y.Mul(value.Decimal))
		}
	}
}

// PostEvents posts only the counts of the events that an outcome was judged on.
func (l Ledger) PostEvents(o *Outcome, sign int64) {
	l.AddTotal(o.Experiment, AttributedMeasure, sign*o.attributed)
	for reason, count := range o.leftOut {
		l.AddTotal(o.Experiment, Measure(EventsLeftOutPrefix+reason), sign*count)
	}
}

// Add adds another ledger.
func (l Ledger) Add(other Ledger) {
	for entry, added := range other {
		sums := l.at(entry)
		*sums = sums.Plus(*added)
	}
}

// Subtract takes another ledger away.
func (l Ledger) Subtract(other Ledger) {
	for entry, taken := range other {
		sums := l.at(entry)
		*sums = Sums{sums.Count - taken.Count, sums.Total.Sub(taken.Total), sums.Squares.Sub(taken.Squares)}
	}
}

// Entries lists, in a fixed order, the entries that are not zero.
func (l Ledger) Entries() []Entry {
	entries := slices.DeleteFunc(slices.Collect(maps.Keys(l)), func(entry Entry) bool { return l[entry].IsZero() })
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Experiment, b.Experiment), cmp.Compare(a.Period, b.Period),
			cmp.Compare(a.Day, b.Day), cmp.Compare(a.Arm, b.Arm), cmp.Compare(a.Measure, b.Measure))
	})
	return entries
}

// Tallies gives what decisions read of one experiment's ledger.
func (l Ledger) Tallies(d experiment.Definition) []Tally {
	measures := metricMeasures(d)
	var tallies []Tally
	for _, entry := range l.Entries() {
		if entry.Measure != enteredMeasure {
			continue
		}
		tally := Tally{Cell: entry.Cell, Entered: l[entry].Count, Metrics: make([]Moments, len(measures))}
		if sums := l[Entry{entry.Experiment, pendingMeasure, entry.Cell}]; sums != nil {
			tally.Pending = sums.Count
		}
		for i, measure := range measures {
			if sums := l[Entry{entry.Experiment, measure, entry.Cell}]; sums != nil {
				tally.Metrics[i] = sums.moments()
			}
		}
		tallies = append(tallies, tally)
	}
	return tallies
}
