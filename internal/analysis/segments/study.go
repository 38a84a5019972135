// Package segments says how the arms do among the units with each value of an attribute, and what split each should get.
package segments

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"temper/internal/analysis/model"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed"
	"temper/internal/robustbed/twoway"
)

const (
	// differsEvidence, times the number of attributes, finds a false difference by any of them in at most 1 in 20 tests.
	differsEvidence = 20
	// A segment needs leastValues of a metric that is no conversion, or its spread is too uncertain.
	// One arm's ratio needs leastPer events to divide by.
	leastValues, leastPer = 30, 10
)

// Study is what the primary metric's tallies say about one attribute.
type Study struct {
	counting.Attribute
	// Differs says that the arms' effects are shown not to be the same in every segment.
	Differs bool

	metric   experiment.Metric
	arms     int
	segments []segment
	finding  twoway.Finding
	// estimates and beliefs are fractions of each segment's level.
	estimates twoway.Table
	beliefs   []twoway.Belief
	// payoffs has what one conversion is worth on each arm, or is nil.
	payoffs []float64
}

// segment holds the outcomes of the units with one value.
type segment struct {
	// groups has a row for each period, day and stratum, within which the split was one.
	groups   []robustbed.Period
	totals   []counting.Moments
	units    float64
	adjusted robustbed.Comparison
	// level is the size of the outcome, and 0 where the data are too few to use. variances has that of one unit on each arm.
	level, variance float64
	variances       []float64
}

// Studies has one for each of the definition's segments. alpha is the primary metric's.
func Studies(in model.Input, alpha float64) []*Study {
	var studies []*Study
	for _, name := range in.Experiment.Segments {
		studies = append(studies, newStudy(in, name, alpha))
	}
	return studies
}

func newStudy(in model.Input, name string, alpha float64) *Study {
	s := &Study{metric: in.Experiment.Metrics()[0], arms: len(in.Experiment.ServedArms())}
	s.Name, s.payoffs = name, in.Experiment.Payoffs()
	for _, attribute := range in.Attributes {
		if attribute.Name == name {
			s.Attribute = attribute
		}
	}
	for _, each := range s.Segments {
		s.segments = append(s.segments, s.newSegment(in, each.Cells))
	}
	s.finding = s.weigh(func(g *segment) float64 { return g.level })
	s.Differs = s.differs(math.Log(differsEvidence * float64(len(in.Experiment.Segments))))
	s.estimates = twoway.NewTable(len(s.segments), s.arms)
	for v, g := range s.segments {
		for k, units := range g.adjusted.Units {
			if c := v*s.arms + k; g.level > 0 && units > 0 {
				s.estimates.Estimate[c], s.estimates.Precision[c] = g.adjusted.Sums[k]/units/g.level, s.finding.Kept*units*g.level*g.level/g.variances[k]
			}
		}
	}
	s.beliefs = s.finding.Borrow(s.estimates, alpha)
	return s
}

// differs asks for a difference on every scale. Where base rates differ, a lift that is the same in percent
// is not the same in points, nor in odds, and none of those is a reason to treat the segments differently.
func (s *Study) differs(bar float64) bool {
	if s.finding.LogEvidence < bar {
		return false
	}
	var units, level, variance float64
	for _, g := range s.usable {
		units += g.units
		level += g.units * g.level
		variance += g.units * g.variance
	}
	return s.weigh(func(*segment) float64 { return level / units }).LogEvidence >= bar &&
		(s.metric.Type != experiment.Conversion || s.weigh(func(g *segment) float64 { return g.variance * level / variance }).LogEvidence >= bar)
}

func (s *Study) newSegment(in model.Input, cells []counting.Tally) segment {
	g := segment{totals: make([]counting.Moments, s.arms), variances: make([]float64, s.arms)}
	for cell, moments := range in.Outcomes(cells, 0) {
		if int(cell.Arm) < s.arms {
			g.totals[cell.Arm] = g.totals[cell.Arm].Plus(moments)
		}
	}
	var all counting.Moments
	for k, arm := range g.totals {
		if s.metric.Per != "" && arm.Per < leastPer {
			g.totals[k] = counting.Moments{}
		}
		all = all.Plus(g.totals[k])
	}
	var last counting.Cell
	newGroup := robustbed.PeriodMaker(s.arms)
	g.groups = make([]robustbed.Period, 0, len(cells)/s.arms)
	for cell, moments := range in.Outcomes(cells, 0) {
		if int(cell.Arm) >= s.arms || g.totals[cell.Arm].Units == 0 {
			continue
		}
		if len(g.groups) == 0 || cell.Group() != last {
			g.groups = append(g.groups, newGroup(cell.Day))
			last = cell.Group()
		}
		row := &g.groups[len(g.groups)-1]
		row.Units[cell.Arm], row.Sums[cell.Arm] = float64(moments.Units), moments.Sum
	}
	g.adjusted = robustbed.Compare(g.groups, s.arms)
	g.units, g.variance = float64(all.Units), all.Spread/float64(all.Units-1)
	mean := all.Sum / g.units
	if !(g.variance > 1e-22*mean*mean) || s.metric.Type != experiment.Conversion && all.Sample(s.metric) < leastValues {
		return g
	}
	if g.level = math.Abs(mean); s.metric.Type != experiment.Conversion {
		g.level = max(g.level, math.Sqrt(g.variance)/10)
	}
	for k, arm := range g.totals {
		// An arm that has been unlucky would otherwise look both worse and surer than it is.
		g.variances[k] = max(g.variance, arm.Spread/float64(max(arm.Units-1, 1)))
	}
	return g
}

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
			if tables[group.Day] == nil {
				tables[group.Day] = newTable()
			}
			table := tables[group.Day]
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
	var rows []robustbed.Period
	newRow := robustbed.PeriodMaker(s.arms)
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
