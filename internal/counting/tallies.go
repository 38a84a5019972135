package counting

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
)

// Measure names one thing that is tallied. The names are stored. A metric's is its id.
type Measure string

// Measures that are kept by cell.
const (
	enteredMeasure Measure = "entered"
	pendingMeasure Measure = "pending"
)

// Measures that are kept for a whole experiment.
const (
	// TotalPrefix starts each of their names.
	TotalPrefix Measure = "total:"
	// AttributedMeasure counts the primary metric's events that came from the experiment's units while it ran.
	AttributedMeasure = TotalPrefix + "attributed"
	// LiveMeasure counts the units that entered and were not imported.
	LiveMeasure = TotalPrefix + "live"

	crossoverMeasure    = TotalPrefix + "crossovers"
	unitsLeftOutPrefix  = TotalPrefix + "units:"
	eventsLeftOutPrefix = TotalPrefix + "events:"
	currencyPrefix      = TotalPrefix + "currency:"
	attributePrefix     = TotalPrefix + "attribute:"
	// After propertyPrefix come a metric's id, a colon, and a property that its where reads, or nothing for all events.
	propertyPrefix = TotalPrefix + "property:"
)

// IsTotal says whether the measure is kept for a whole experiment.
func (m Measure) IsTotal() bool { return strings.HasPrefix(string(m), string(TotalPrefix)) }

// Entry is the place of one tally.
type Entry struct {
	Experiment int32
	Measure    Measure
	Cell
	Band float64
}

// Sums holds exact sums, which add up the same in any order.
type Sums struct {
	Count int64
	// Terms holds, for the outcome y and then each covariate, its sum and its products with all up to itself:
	// y, yy, a, ay, aa, b, by, ba, bb and so on. It ends early where the rest is zero.
	Terms []decimal.Decimal
}

// Term gives one of the terms.
func (s *Sums) Term(i int) decimal.Decimal {
	if i < len(s.Terms) {
		return s.Terms[i]
	}
	return decimal.Decimal{}
}

// asFloat is quick for a number of up to 15 digits, which one division gives as exactly as it can be given.
func asFloat(d decimal.Decimal) float64 {
	if d.IsZero() {
		return 0
	} else if exponent := int(d.Exponent()); exponent <= 0 && exponent >= -22 && d.NumDigits() <= 15 {
		return float64(d.CoefficientInt64()) / math.Pow10(-exponent)
	}
	return d.InexactFloat64()
}

// termsBefore is where the terms of a variable begin. The outcome is variable 0.
func termsBefore(variable int) int { return variable * (variable + 3) / 2 }

// IsZero says whether adding the sums changes nothing.
func (s *Sums) IsZero() bool {
	return s.Count == 0 && !slices.ContainsFunc(s.Terms, func(term decimal.Decimal) bool { return !term.IsZero() })
}

// Add adds other sums with sign 1, and takes them away with sign -1.
func (s *Sums) Add(other *Sums, sign int64) {
	s.Count += sign * other.Count
	for i, term := range other.Terms {
		s.addTerm(i, term, sign)
	}
}

func (s *Sums) addTerm(i int, term decimal.Decimal, sign int64) {
	for len(s.Terms) <= i {
		s.Terms = append(s.Terms, decimal.Decimal{})
	}
	if sign > 1 || sign < -1 {
		term = term.Mul(decimal.NewFromInt(max(sign, -sign)))
	}
	switch {
	case term.IsZero():
	case sign < 0:
		s.Terms[i] = s.Terms[i].Sub(term)
	case s.Terms[i].IsZero():
		s.Terms[i] = term
	default:
		s.Terms[i] = s.Terms[i].Add(term)
	}
}

func (s *Sums) addValue(value *Value, sign int64) {
	s.Count += sign
	variables := value.variables()
	for i, own := range variables {
		if own.IsZero() {
			continue
		}
		s.addTerm(termsBefore(i), own, sign)
		for j, other := range variables[:i+1] {
			if !other.IsZero() {
				s.addTerm(termsBefore(i)+1+j, own.Mul(other), sign)
			}
		}
	}
}

// Tallies holds sums of outcomes as they are stored, or a change to them.
type Tallies map[Entry]*Sums

// At gives the sums at an entry, which start at zero.
func (t Tallies) At(entry Entry) *Sums {
	sums := t[entry]
	if sums == nil {
		sums = new(Sums)
		t[entry] = sums
	}
	return sums
}

// Add adds an outcome with sign 1, and takes it away with sign -1. A larger sign does so that many times.
func (t Tallies) Add(o *Outcome, sign int64) {
	if o.Units > 0 {
		o.eachKindOfUnit(func(unit *Outcome, count int64) { t.Add(unit, sign*count) })
		return
	}
	total := func(measure Measure, count int64) {
		t.At(Entry{Experiment: o.Experiment, Measure: measure}).Count += sign * count
	}
	for measure, count := range o.Events {
		total(measure, count)
	}
	for name := range o.Attributes {
		total(attributePrefix+Measure(name), 1)
	}
	if o.Crossover {
		total(crossoverMeasure, 1)
	}
	if o.Status != Counted && o.Status != Pending {
		total(unitsLeftOutPrefix+Measure(o.Status), 1)
	}
	if !o.Status.Entered() {
		return
	}
	if !o.Imported {
		total(LiveMeasure, 1)
	}
	cell := o.Cell()
	t.At(Entry{o.Experiment, enteredMeasure, cell, 0}).Count += sign
	if o.Status.waits() {
		t.At(Entry{o.Experiment, pendingMeasure, cell, 0}).Count += sign
	}
	for i := range o.Values {
		t.At(Entry{o.Experiment, o.Values[i].Metric, cell, o.Values[i].Band}).addValue(&o.Values[i], sign)
	}
	if o.Grouping != nil {
		t.addGrouped(o, sign)
	}
}

// Subtract takes other tallies away.
func (t Tallies) Subtract(other Tallies) {
	for entry, sums := range other {
		t.At(entry).Add(sums, -1)
	}
}

// Entries lists, in a fixed order, the entries that are not zero.
func (t Tallies) Entries() []Entry {
	entries := slices.DeleteFunc(slices.Collect(maps.Keys(t)), func(entry Entry) bool { return t[entry].IsZero() })
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Experiment, b.Experiment), a.Compare(b.Cell), cmp.Compare(a.Measure, b.Measure), cmp.Compare(a.Band, b.Band))
	})
	return entries
}
