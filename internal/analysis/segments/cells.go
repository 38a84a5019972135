package segments

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/allocation"
	"temper/internal/analysis/model"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed/twoway"
)

// mostCellArms bounds the cells times the arms, and so the time that a decision takes.
const mostCellArms = 2000

// cell is a set of units that may get a split of its own: those with one value of an attribute, or of each of two.
type cell struct {
	allocation.Segment
	// within is the index of the cell with only this one's first attribute, or its own.
	within int
	// units leaves out those of narrower cells.
	units float64
	// merit and variance follow the arms. Merit is a fraction of the level, and more is better.
	merit, variance []float64
	// noise is the variance of one unit's outcome on that scale.
	noise float64
	// stratum is the index of the one that the cell is put in.
	stratum int
}

// cells divides the units by the attribute that matters most, and then by the one that adds most to it.
// A cell comes after the one that it is within. There are none until every open arm has been compared.
func cells(studies []*Study, open []int) (all []cell) {
	if len(studies) == 0 {
		return nil
	}
	first := slices.MaxFunc(studies, func(a, b *Study) int { return cmp.Compare(a.relevance(), b.relevance()) })
	second, further := first.bestAddition(studies)
	sign := first.metric.Direction.Sign()
	var narrow []cell
	for v, g := range first.segments {
		beliefs := first.beliefs[v*first.arms:][:first.arms]
		if first.Segments[v].Value == experiment.OtherSegment || g.units < model.LeastUnits ||
			slices.ContainsFunc(open, func(arm int) bool { return math.IsInf(beliefs[arm].Variance, 1) }) {
			continue
		}
		wide := cell{Segment: allocation.Segment{first.Name: first.Segments[v].Value}, within: len(all), units: g.units, noise: g.variance / (g.level * g.level)}
		for _, b := range beliefs {
			wide.merit, wide.variance = append(wide.merit, sign*b.Mean), append(wide.variance, b.Variance)
		}
		all = append(all, wide)
		if second == nil {
			continue
		}
		for w, share := range second.Mix(first.Attribute, v) {
			c := wide
			if c.units *= share; second.Segments[w].Value == experiment.OtherSegment || c.units < model.LeastUnits {
				continue
			}
			c.Segment = allocation.Segment{first.Name: first.Segments[v].Value, second.Name: second.Segments[w].Value}
			c.merit, c.variance = slices.Clone(c.merit), slices.Clone(c.variance)
			for k, b := range further[w*first.arms:][:first.arms] {
				c.merit[k], c.variance[k] = c.merit[k]+sign*b.Own, c.variance[k]+b.OwnVariance
			}
			narrow = append(narrow, c)
		}
	}
	slices.SortStableFunc(narrow, func(a, b cell) int { return cmp.Compare(b.units, a.units) })
	for _, c := range narrow[:min(len(narrow), mostCellArms/first.arms)] {
		all[c.within].units = max(all[c.within].units-c.units, 0)
		all = append(all, c)
	}
	return all
}

// relevance ranks the attributes. One with a single segment can change no split.
func (s *Study) relevance() float64 {
	if len(s.segments) < 2 {
		return math.Inf(-1)
	}
	return s.finding.LogEvidence
}

// bestAddition gives the attribute that says most beyond this one, and its beliefs about that. It is nil if the evidence is against each.
// Attributes that go together, such as device and browser, would otherwise count one effect twice.
func (s *Study) bestAddition(studies []*Study) (best *Study, beliefs []twoway.Belief) {
	var most twoway.Finding
	for _, other := range studies {
		if other == s {
			continue
		}
		rest := other.estimates
		rest.Estimate = slices.Clone(rest.Estimate)
		for w := range other.segments {
			for v, share := range s.Mix(other.Attribute, w) {
				for k := range s.arms {
					rest.Estimate[w*s.arms+k] -= share * s.beliefs[v*s.arms+k].Own
				}
			}
		}
		if finding := twoway.Weigh(nil, rest); finding.LogEvidence > most.LogEvidence {
			best, most, beliefs = other, finding, finding.Borrow(rest, 1)
		}
	}
	return best, beliefs
}

// Shares gives each of an attribute's segments the split that a policy gives its units on average.
func Shares(policy allocation.Policy, attributes []counting.Attribute, of counting.Attribute) [][]float64 {
	read := slices.DeleteFunc(slices.Clone(attributes), func(a counting.Attribute) bool { return !policy.Strata.Read(a.Name) })
	// Each combination of the values that the policy reads has one split.
	combinations := []allocation.Segment{{}}
	for _, attribute := range read {
		var longer []allocation.Segment
		for _, start := range combinations {
			for _, segment := range attribute.Segments {
				longer = append(longer, start.With(attribute.Name, segment.Value))
			}
		}
		combinations = longer
	}
	splits := make([][]float64, len(combinations))
	for i, combination := range combinations {
		splits[i] = splitOf(policy, combination)
	}
	shares := make([][]float64, len(of.Segments))
	for v := range shares {
		weights := []float64{1}
		for _, attribute := range read {
			var longer []float64
			mix := attribute.Mix(of, v)
			for _, weight := range weights {
				longer = append(longer, floats.ScaleTo(make([]float64, len(mix)), weight, mix)...)
			}
			weights = longer
		}
		shares[v] = floats.ScaleTo(make([]float64, len(policy.Split)), max(1-floats.Sum(weights), 0), policy.Split)
		for i, weight := range weights {
			floats.AddScaled(shares[v], weight, splits[i])
		}
	}
	return shares
}

func splitOf(p allocation.Policy, s allocation.Segment) []float64 {
	return p.SplitOf(p.Strata.OfSegment(s))
}
