package segments

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/robustbed"
	"temper/internal/robustbed/twoway"
)

// undated is the Day of units from a file without times.
const undated = 0

// weigh gives the evidence against each arm's effect being the same multiple of every segment's scale.
func (s *Study) weigh(scale func(*segment) float64) twoway.Finding {
	effects := s.commonEffects(scale)
	tables := map[int32]twoway.Table{undated: twoway.NewTable(len(s.segments), s.arms)}
	for v := range s.segments {
		g := &s.segments[v]
		if g.level == 0 {
			continue
		}
		size, overlaps := scale(g), map[int32][]twoway.Overlap{}
		for _, group := range g.groups {
			if tables[group.Day].Arms == 0 {
				tables[group.Day] = twoway.NewTable(len(s.segments), s.arms)
			}
			if overlaps[group.Day] == nil {
				overlaps[group.Day] = make([]twoway.Overlap, s.arms)
			}
			// What the common effects explain goes first. Under several splits it would look different in each segment.
			residuals, overlap, units := tables[group.Day].Estimate[v*s.arms:], overlaps[group.Day], floats.Sum(group.Units)
			level := (floats.Sum(group.Sums)/size - floats.Dot(group.Units, effects)) / units
			for k, n := range group.Units {
				residuals[k] += group.Sums[k]/size - n*(level+effects[k])
				overlap[k].Add(n, units)
			}
		}
		for day, overlap := range overlaps {
			tables[day].Average(v, overlap)
			for k, variance := range g.variances {
				tables[day].Precision[v*s.arms+k] *= size * size / variance
			}
		}
	}
	var days []twoway.Table
	for _, day := range slices.Sorted(maps.Keys(tables)) {
		if day != undated {
			days = append(days, tables[day])
		}
	}
	return twoway.Weigh(days, tables[undated])
}

// commonEffects fits one effect for each arm, in multiples of each segment's scale.
func (s *Study) commonEffects(scale func(*segment) float64) []float64 {
	var rows []robustbed.Period
	for v := range s.segments {
		g := &s.segments[v]
		if g.level == 0 {
			continue
		}
		size, spare := scale(g), make([]float64, 2*s.arms*len(g.groups))
		for _, group := range g.groups {
			rows = append(rows, robustbed.Period{
				Units: floats.ScaleTo(spare[:s.arms], size*size/g.variance, group.Units), Sums: floats.ScaleTo(spare[s.arms:2*s.arms], size/g.variance, group.Sums),
			})
			spare = spare[2*s.arms:]
		}
	}
	compared := robustbed.Compare(rows, s.arms)
	effects := make([]float64, s.arms)
	for k, weight := range compared.Units {
		if weight > 0 {
			effects[k] = compared.Sums[k] / weight
		}
	}
	return effects
}
