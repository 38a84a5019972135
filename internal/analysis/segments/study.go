// Package segments says how the arms do among the units with each value of an attribute, and what split each should get.
package segments

import (
	"math"
	"slices"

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
	adjusted robustbed.Comparison
	// level is the size of the outcome, and 0 where the data are too few to use. variances has that of one unit on each arm.
	level, variance float64
	variances       []float64
}

// Studies has one for each of the definition's segments. alpha is the primary metric's.
func Studies(in model.Input, alpha float64) []*Study {
	var studies []*Study
	for _, name := range in.Experiment.Segments {
		attribute := counting.Attribute{Name: name}
		if at := slices.IndexFunc(in.Attributes, func(a counting.Attribute) bool { return a.Name == name }); at >= 0 {
			attribute = in.Attributes[at]
		}
		study := newStudy(in, attribute, alpha)
		study.payoffs, studies = model.Payoffs(in.Experiment.Model), append(studies, study)
	}
	return studies
}

func newStudy(in model.Input, attribute counting.Attribute, alpha float64) *Study {
	s := &Study{Attribute: attribute, metric: in.Experiment.Metrics()[0], arms: len(in.Experiment.ServedArms())}
	for _, each := range attribute.Segments {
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
		n := float64(g.units())
		units, level, variance = units+n, level+n*g.level, variance+n*g.variance
	}
	return s.weigh(func(*segment) float64 { return level / units }).LogEvidence >= bar &&
		(s.metric.Type != experiment.Conversion || s.weigh(func(g *segment) float64 { return g.variance * level / variance }).LogEvidence >= bar)
}

func (g *segment) units() (units int64) {
	for _, arm := range g.totals {
		units += arm.Units
	}
	return units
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
	mean := all.Sum / float64(all.Units)
	if g.variance = all.Spread / float64(all.Units-1); !(g.variance > 1e-22*mean*mean) || s.metric.Type != experiment.Conversion && all.Sample(s.metric) < leastValues {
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
