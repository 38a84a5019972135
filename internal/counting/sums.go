package counting

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

var one = decimal.New(1, 0)

// Sums holds exact sums, which add up the same in any order.
type Sums struct {
	Count int64
	// The terms are, for the outcome y and then each covariate, its sum and its products with all up to itself:
	// y, yy, a, ay, aa, b, by, ba, bb and so on. Most of an attribute's are zero, so only the others are kept, in order.
	terms []term
}

type term struct {
	at  int
	sum decimal.Decimal
}

// find gives the place in terms that the term i has, or would have.
func (s *Sums) find(i int) (place int, found bool) {
	return slices.BinarySearchFunc(s.terms, i, func(t term, i int) int { return t.at - i })
}

// Term gives one of the terms.
func (s *Sums) Term(i int) decimal.Decimal {
	if place, found := s.find(i); found {
		return s.terms[place].sum
	}
	return decimal.Decimal{}
}

// length is how many terms there are up to the last that is not zero.
func (s *Sums) length() int {
	if len(s.terms) == 0 {
		return 0
	}
	return s.terms[len(s.terms)-1].at + 1
}

// part gives so many terms from one on, as the sums of so many units.
func (s *Sums) part(from, terms int, count int64) *Sums {
	start, _ := s.find(from)
	end, _ := s.find(from + terms)
	part := &Sums{Count: count, terms: slices.Clone(s.terms[start:end])}
	for i := range part.terms {
		part.terms[i].at -= from
	}
	return part
}

// Text gives the terms as they are stored: in order, zeros too, with commas between.
func (s *Sums) Text() string {
	var text strings.Builder
	next := 0
	for _, t := range s.terms {
		for ; next < t.at; next++ {
			text.WriteString("0,")
		}
		text.WriteString(t.sum.String())
		text.WriteByte(',')
		next++
	}
	return strings.TrimSuffix(text.String(), ",")
}

// smallCounts spares memory, as most terms are among them. A decimal is never changed, so all may share one.
var smallCounts = func() map[string]decimal.Decimal {
	counts := map[string]decimal.Decimal{}
	for n := range int64(1000) {
		counts[strconv.FormatInt(n, 10)] = decimal.NewFromInt(n)
	}
	return counts
}()

// ParseSums reads what Text gives.
func ParseSums(count int64, text string) (_ *Sums, err error) {
	var buffer [64]term
	terms, at := buffer[:0], -1
	for field := range strings.SplitSeq(text, ",") {
		if at++; field == "0" || text == "" {
			continue
		}
		sum, small := smallCounts[field]
		if !small {
			if sum, err = decimal.NewFromString(field); err != nil {
				return nil, err
			}
		}
		if !sum.IsZero() {
			terms = append(terms, term{at, sum})
		}
	}
	return &Sums{Count: count, terms: slices.Clone(terms)}, nil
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
func (s *Sums) IsZero() bool { return s.Count == 0 && len(s.terms) == 0 }

// Add adds other sums so many times. With -1 it takes them away.
func (s *Sums) Add(other *Sums, times int64) {
	s.Count += times * other.Count
	for _, t := range other.terms {
		s.addTerm(t.at, t.sum, times)
	}
}

func (s *Sums) addTerm(i int, amount decimal.Decimal, times int64) {
	if amount.IsZero() || times == 0 {
		return
	} else if times != 1 {
		amount = amount.Mul(decimal.NewFromInt(times))
	}
	place, found := s.find(i)
	if !found {
		s.terms = slices.Insert(s.terms, place, term{i, amount})
	} else if s.terms[place].sum = s.terms[place].sum.Add(amount); s.terms[place].sum.IsZero() {
		s.terms = slices.Delete(s.terms, place, place+1)
	}
}

func (s *Sums) setTerm(i int, sum decimal.Decimal) {
	if place, found := s.find(i); found {
		s.terms = slices.Delete(s.terms, place, place+1)
	}
	s.addTerm(i, sum, 1)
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
	changed := s.part(0, s.length(), s.Count)
	changed.setTerm(0, cross(decimal.NewFromInt(s.Count), sumOf))
	changed.setTerm(1, cross(changed.Term(0), with))
	for variable := 1; termsBefore(variable) < s.length(); variable++ {
		changed.setTerm(termsBefore(variable)+1, with(variable))
	}
	return changed
}

// without drops so many variables after the outcome.
func (s *Sums) without(dropped int) *Sums {
	rest := s.part(0, termsBefore(1), s.Count)
	for variable := dropped + 1; termsBefore(variable) < s.length(); variable++ {
		at := termsBefore(variable - dropped)
		rest.addTerm(at, s.Term(termsBefore(variable)), 1)
		rest.addTerm(at+1, s.product(variable, 0), 1)
		for other := dropped + 1; other <= variable; other++ {
			rest.addTerm(at+1+other-dropped, s.product(variable, other), 1)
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
	for variable := 1; termsBefore(variable) < s.length(); variable++ {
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
