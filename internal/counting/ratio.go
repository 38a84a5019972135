package counting

import (
	"cmp"

	"github.com/shopspring/decimal"

	"temper/internal/experiment"
)

// A ratio tallies ratioVariables after its sum: its number of events to divide by, and Value.capUnits.
const perVariable, capUnitsVariable, ratioVariables = 1, 2, 2

// per counts the events by which a ratio's total is divided. It is nil for any other metric.
func (p *Participant) per(metric *metricRule, events []Event, s *span) *int64 {
	if metric.Per == "" {
		return nil
	}
	// An average value is over the events whose values it adds. Any other ratio is over all of the events.
	divisor := metric
	if metric.Type != experiment.Value || metric.Per != metric.Name {
		divisor = &metricRule{Measurement: experiment.Measurement{Type: experiment.Count, Source: metric.Source}}
	}
	var count int64
	for i := range events {
		e := &events[i]
		if e.Name != metric.Per {
			continue
		}
		_, unusable := p.Rules.amount(divisor, e)
		reason := cmp.Or(s.excludes(e), unusable)
		if e.repeat {
			reason = Repeat
		}
		if p.note(e, reason); reason == "" {
			count++
		}
	}
	return &count
}

// ratio holds an arm's totals of a ratio metric.
type ratio struct{ units, sum, per float64 }

func (r *ratio) add(s *Sums, weight float64) {
	r.units, r.sum, r.per = r.units+weight*float64(s.Count), r.sum+weight*asFloat(s.Term(0)), r.per+weight*asFloat(s.Term(termsBefore(perVariable)))
}

// moments gives each unit the outcome R + (y − R·d)/d̄, where y is its sum, d its number of events, R the arm's ratio and
// d̄ the arm's mean of d. The mean of that is R, and its variance that of R by the delta method, which allows for
// a unit with many events. So a ratio is compared, adjusted and tempered like any other value.
func (r ratio) moments(s *Sums) Moments {
	var overall, scale float64
	if r.per > 0 {
		overall, scale = r.sum/r.per, r.units/r.per
	}
	m := s.withOutcome(overall, scale, -overall*scale).without(ratioVariables).moments()
	m.Per, m.Total = s.Term(termsBefore(perVariable)).IntPart(), asFloat(s.Term(0))
	return m
}

// product gives the sum of the products of two variables.
func (s *Sums) product(i, j int) decimal.Decimal {
	return s.Term(termsBefore(max(i, j)) + 1 + min(i, j))
}

// withOutcome gives the sums of the same units, were the outcome of each a constant plus multiples of its first variables.
func (s *Sums) withOutcome(constant float64, multiples ...float64) *Sums {
	c, factors := decimal.NewFromFloat(constant), make([]decimal.Decimal, len(multiples))
	for i, multiple := range multiples {
		factors[i] = decimal.NewFromFloat(multiple)
	}
	// times gives the sum of the products of the new outcome with something, from its sum and its products with each variable.
	times := func(sum decimal.Decimal, product func(variable int) decimal.Decimal) decimal.Decimal {
		total := c.Mul(sum)
		for i, factor := range factors {
			total = total.Add(factor.Mul(product(i)))
		}
		return total
	}
	sumOf := func(variable int) decimal.Decimal { return s.Term(termsBefore(variable)) }
	with := func(variable int) decimal.Decimal {
		return times(sumOf(variable), func(i int) decimal.Decimal { return s.product(i, variable) })
	}
	terms := make([]decimal.Decimal, max(len(s.Terms), termsBefore(1)))
	copy(terms, s.Terms)
	terms[0] = times(decimal.NewFromInt(s.Count), sumOf)
	terms[1] = times(terms[0], with)
	for variable := 1; termsBefore(variable)+1 < len(terms); variable++ {
		terms[termsBefore(variable)+1] = with(variable)
	}
	return &Sums{Count: s.Count, Terms: terms}
}

// without drops so many variables after the outcome.
func (s *Sums) without(dropped int) *Sums {
	rest := &Sums{Count: s.Count, Terms: []decimal.Decimal{s.Term(0), s.Term(1)}}
	for variable := dropped + 1; termsBefore(variable) < len(s.Terms); variable++ {
		rest.Terms = append(rest.Terms, s.Term(termsBefore(variable)), s.product(variable, 0))
		for other := dropped + 1; other <= variable; other++ {
			rest.Terms = append(rest.Terms, s.product(variable, other))
		}
	}
	return rest
}
