package counting

import (
	"math"
	"slices"

	"github.com/shopspring/decimal"
)

var one = decimal.New(1, 0)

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

// Add adds other sums so many times. With -1 it takes them away.
func (s *Sums) Add(other *Sums, times int64) {
	s.Count += times * other.Count
	for i, term := range other.Terms {
		s.addTerm(i, term, times)
	}
}

func (s *Sums) addTerm(i int, term decimal.Decimal, times int64) {
	for len(s.Terms) <= i {
		s.Terms = append(s.Terms, decimal.Decimal{})
	}
	if times > 1 || times < -1 {
		term = term.Mul(decimal.NewFromInt(max(times, -times)))
	}
	switch {
	case term.IsZero():
	case times < 0:
		s.Terms[i] = s.Terms[i].Sub(term)
	case s.Terms[i].IsZero():
		s.Terms[i] = term
	default:
		s.Terms[i] = s.Terms[i].Add(term)
	}
}

func (s *Sums) addValue(value *Value, times int64) {
	s.Count += times
	variables := value.variables()
	for i, own := range variables {
		if own.IsZero() {
			continue
		}
		s.addTerm(termsBefore(i), own, times)
		for j, other := range variables[:i+1] {
			if !other.IsZero() {
				s.addTerm(termsBefore(i)+1+j, own.Mul(other), times)
			}
		}
	}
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
	// cross gives the sum of the products of the new outcome with something, from its sum and its products with each variable.
	cross := func(sum decimal.Decimal, product func(variable int) decimal.Decimal) decimal.Decimal {
		total := c.Mul(sum)
		for i, factor := range factors {
			total = total.Add(factor.Mul(product(i)))
		}
		return total
	}
	sumOf := func(variable int) decimal.Decimal { return s.Term(termsBefore(variable)) }
	with := func(variable int) decimal.Decimal {
		return cross(sumOf(variable), func(i int) decimal.Decimal { return s.product(i, variable) })
	}
	terms := make([]decimal.Decimal, max(len(s.Terms), termsBefore(1)))
	copy(terms, s.Terms)
	terms[0] = cross(decimal.NewFromInt(s.Count), sumOf)
	terms[1] = cross(terms[0], with)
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

func (s *Sums) moments() Moments {
	if s.Count <= 0 {
		return Moments{}
	}
	// n·Σy² − (Σy)² is exact here, so the spread loses no digits to cancellation.
	m := Moments{Units: s.Count, Sum: asFloat(s.Term(0))}
	if !s.Term(1).IsZero() {
		m.Spread = max(asFloat(s.Term(1).Mul(decimal.NewFromInt(s.Count)).Sub(s.Term(0).Mul(s.Term(0))))/float64(s.Count), 0)
	}
	var c Covariates
	for variable := 1; termsBefore(variable) < len(s.Terms); variable++ {
		at := termsBefore(variable)
		c.Sums, c.WithOutcome = append(c.Sums, asFloat(s.Term(at))), append(c.WithOutcome, asFloat(s.Term(at+1)))
		for other := range variable {
			c.Products = append(c.Products, asFloat(s.Term(at+2+other)))
		}
	}
	if slices.ContainsFunc(c.Products, func(product float64) bool { return product != 0 }) {
		m.Covariates = &c
	}
	return m
}
