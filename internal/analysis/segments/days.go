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

// dayTable sums one day's residuals, and how much each arm was compared in each segment.
type dayTable struct {
	twoway.Table
	overlaps []twoway.Overlap
}

// weigh gives the evidence against each arm's effect being the same multiple of every segment's scale.
func (s *Study) weigh(scale func(*segment) float64) twoway.Finding {
	effects := s.commonEffects(scale)
	newTable := func() *dayTable {
		return &dayTable{twoway.NewTable(len(s.segments), s.arms), make([]twoway.Overlap, len(s.segments)*s.arms)}
	}
	tables := map[int32]*dayTable{undated: newTable()}
	for v, g := range s.usable {
		size := scale(g)
		for _, group := range g.groups {
			table := tables[group.Day]
			if table == nil {
				table = newTable()
				tables[group.Day] = table
			}
			// What the common effects explain goes first. Under several splits it would look different in each segment.
			units := floats.Sum(group.Units)
			level := (floats.Sum(group.Sums)/size - floats.Dot(group.Units, effects)) / units
			for k, n := range group.Units {
				table.Estimate[v*s.arms+k] += group.Sums[k]/size - n*(level+effects[k])
				table.overlaps[v*s.arms+k].Add(n, units)
			}
		}
	}
	var days []twoway.Table
	for _, day := range slices.Sorted(maps.Keys(tables)) {
		table := tables[day]
		for v, g := range s.usable {
			table.Average(v, table.overlaps[v*s.arms:][:s.arms])
			size := scale(g)
			for k, variance := range g.variances {
				table.Precision[v*s.arms+k] *= size * size / variance
			}
		}
		if day != undated {
			days = append(days, table.Table)
		}
	}
	return twoway.Weigh(days, tables[undated].Table)
}

// usable visits the segments that have enough data.
func (s *Study) usable(yield func(int, *segment) bool) {
	for v := range s.segments {
		if s.segments[v].level != 0 && !yield(v, &s.segments[v]) {
			return
		}
	}
}

// commonEffects fits one effect for each arm, in multiples of each segment's scale.
func (s *Study) commonEffects(scale func(*segment) float64) []float64 {
	var groups int
	for _, g := range s.usable {
		groups += len(g.groups)
	}
	rows, newRow := make([]robustbed.Period, 0, groups), robustbed.PeriodMaker(s.arms)
	for _, g := range s.usable {
		size := scale(g)
		for _, group := range g.groups {
			row := newRow(group.Day)
			floats.ScaleTo(row.Units, size*size/g.variance, group.Units)
			floats.ScaleTo(row.Sums, size/g.variance, group.Sums)
			rows = append(rows, row)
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
