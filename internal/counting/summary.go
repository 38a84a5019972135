package counting

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"temper/internal/experiment"
)

// Summary is what a decision reads of one experiment's tallies.
type Summary struct {
	// Cells is ordered by period, day and arm.
	Cells []Tally
	// Caps follows Definition.Metrics, and has the cap in force or 0.
	Caps []float64

	metrics []metricRule
}

// Summarize applies each metric's cap to one experiment's tallies, and turns their exact sums into moments.
func (t Tallies) Summarize(d experiment.Definition) Summary {
	s := Summary{metrics: metricRules(d)}
	for i := range s.metrics {
		units := map[float64]int64{}
		for entry, sums := range t {
			if entry.Measure == s.metrics[i].id {
				units[math.Abs(entry.Band)] += sums.Count
			}
		}
		s.Caps = append(s.Caps, s.metrics[i].limit(units))
	}
	entries := slices.DeleteFunc(t.Entries(), func(entry Entry) bool { return entry.Measure.IsTotal() })
	for len(entries) > 0 {
		end := 1
		for end < len(entries) && entries[end].Cell == entries[0].Cell {
			end++
		}
		s.Cells, entries = append(s.Cells, s.cell(t, entries[:end])), entries[end:]
	}
	return s
}

func (s *Summary) cell(t Tallies, entries []Entry) Tally {
	cell := Tally{Cell: entries[0].Cell, Metrics: make([]Moments, len(s.metrics))}
	for _, entry := range entries {
		switch entry.Measure {
		case enteredMeasure:
			cell.Entered = t[entry].Count
		case pendingMeasure:
			cell.Pending = t[entry].Count
		}
	}
	capped := make([]Capping, len(s.metrics))
	for i, limit := range s.Caps {
		var within, uncapped Sums
		for _, entry := range entries {
			if entry.Measure != s.metrics[i].id {
				continue
			}
			sums := t[entry]
			uncapped.Add(&Sums{Count: sums.Count, Terms: sums.Terms[:min(len(sums.Terms), termsBefore(1))]}, 1)
			if limit > 0 && math.Abs(entry.Band) >= limit {
				capped[i].Units += sums.Count
				sums = sums.withOutcome(decimal.NewFromFloat(math.Copysign(limit, entry.Band)))
			}
			within.Add(sums, 1)
		}
		cell.Metrics[i] = within.moments()
		if capped[i].Uncapped = cell.Metrics[i]; capped[i].Units > 0 {
			capped[i].Uncapped, cell.Capped = uncapped.moments(), capped
		}
		capped[i].Uncapped.Covariates = nil
	}
	return cell
}

// withOutcome gives the sums of the same units, had each of them the outcome y.
func (s *Sums) withOutcome(y decimal.Decimal) *Sums {
	terms := slices.Clone(s.Terms)
	terms[0] = y.Mul(decimal.NewFromInt(s.Count))
	for variable := 0; termsBefore(variable)+1 < len(terms); variable++ {
		terms[termsBefore(variable)+1] = y.Mul(terms[termsBefore(variable)])
	}
	return &Sums{Count: s.Count, Terms: terms}
}

func (s *Sums) moments() Moments {
	if s.Count <= 0 {
		return Moments{}
	}
	// n·Σy² − (Σy)² is exact here, so the spread loses no digits to cancellation.
	scaled := s.Term(1).Mul(decimal.NewFromInt(s.Count)).Sub(s.Term(0).Mul(s.Term(0))).Rat()
	spread, _ := scaled.Quo(scaled, big.NewRat(s.Count, 1)).Float64()
	m := Moments{Units: s.Count, Sum: s.Term(0).InexactFloat64(), Spread: max(spread, 0)}
	var c Covariates
	for variable := 1; termsBefore(variable) < len(s.Terms); variable++ {
		at := termsBefore(variable)
		c.Sums, c.WithOutcome = append(c.Sums, s.Term(at).InexactFloat64()), append(c.WithOutcome, s.Term(at+1).InexactFloat64())
		for other := range variable {
			c.Products = append(c.Products, s.Term(at+2+other).InexactFloat64())
		}
	}
	if slices.ContainsFunc(c.Products, func(product float64) bool { return product != 0 }) {
		m.Covariates = &c
	}
	return m
}

// Capped gives an outcome's value for each metric as the report counts it. It is invalid where there is none.
func (s *Summary) Capped(o *Outcome) []decimal.NullDecimal {
	values := make([]decimal.NullDecimal, len(s.metrics))
	for _, value := range o.Values {
		if i := slices.IndexFunc(s.metrics, func(m metricRule) bool { return m.id == value.Metric }); i >= 0 {
			if limit := s.Caps[i]; limit > 0 && math.Abs(value.Band) >= limit {
				value.Sum = decimal.NewFromFloat(math.Copysign(limit, value.Band))
			}
			values[i] = decimal.NewNullDecimal(value.Sum)
		}
	}
	return values
}

// Totals is what is tallied for a whole experiment.
type Totals struct {
	// Live counts the units that entered and were not imported.
	Live, Crossovers int64
	// Attributed counts the primary metric's events that came from the experiment's units while it ran.
	Attributed                  int64
	UnitsLeftOut, EventsLeftOut map[string]int64
	// Attributes counts the units that came with each.
	Attributes map[string]int64
	// Currencies follows Definition.Metrics, and counts the events that named each currency.
	Currencies []map[string]int64
}

// Totals reads one experiment's totals.
func (t Tallies) Totals(d experiment.Definition) Totals {
	under := func(prefix Measure) map[string]int64 {
		counts := map[string]int64{}
		for entry, sums := range t {
			if rest, ok := strings.CutPrefix(string(entry.Measure), string(prefix)); ok && sums.Count > 0 {
				counts[rest] = sums.Count
			}
		}
		return counts
	}
	totals := Totals{
		Live: under(LiveMeasure)[""], Crossovers: under(crossoverMeasure)[""], Attributed: under(AttributedMeasure)[""],
		UnitsLeftOut: under(unitsLeftOutPrefix), EventsLeftOut: under(eventsLeftOutPrefix), Attributes: under(attributePrefix),
	}
	for _, metric := range metricRules(d) {
		totals.Currencies = append(totals.Currencies, under(currencyPrefix+metric.id+":"))
	}
	return totals
}
