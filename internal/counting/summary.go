package counting

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"temper/internal/allocation"
	"temper/internal/experiment"
)

// Summary is what a decision reads of one experiment's tallies.
type Summary struct {
	// Cells is ordered by period, day, stratum and arm.
	Cells []Tally
	// Caps follows Definition.Metrics, and has the cap in force or 0.
	Caps []float64
	// Attributes follows Definition.Groupings.
	Attributes []Attribute

	metrics []metricRule
	// policies is nil unless some units were in strata.
	policies allocation.Policies
}

// Summarize applies each metric's cap to one experiment's tallies, and turns their exact sums into moments.
func (t Tallies) Summarize(d experiment.Definition) Summary { return t.SummarizeBy(d, nil, nil) }

// SummarizeBy also gives the tallies by attribute, unless labels is nil. It holds the values in each attribute's slots.
func (t Tallies) SummarizeBy(d experiment.Definition, labels map[string][]string, policies allocation.Policies) Summary {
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
	var rows []row
	byAttribute := map[Measure][]row{}
	for _, entry := range t.Entries() {
		if strings.HasPrefix(string(entry.Measure), string(segmentPrefix)) {
			byAttribute[entry.Measure] = append(byAttribute[entry.Measure], row{entry, t[entry]})
		} else if !entry.Measure.IsTotal() {
			rows = append(rows, row{entry, t[entry]})
		}
	}
	if slices.ContainsFunc(rows, func(r row) bool { return r.Stratum > 0 }) {
		s.policies = policies
	}
	if s.Cells = s.summarize(rows, s.metrics); labels != nil {
		s.Attributes = s.attributes(d, byAttribute, labels)
	}
	return s
}

// row is one tally.
type row struct {
	Entry
	*Sums
}

// summarize takes rows in the order of their cells.
func (s *Summary) summarize(rows []row, metrics []metricRule) (cells []Tally) {
	var rowsOf [][]row
	for len(rows) > 0 {
		cell, end := Tally{Cell: rows[0].Cell, Metrics: make([]Moments, len(metrics))}, 0
		for ; end < len(rows) && rows[end].Cell == cell.Cell; end++ {
			switch rows[end].Measure {
			case enteredMeasure:
				cell.Entered += rows[end].Count
			case pendingMeasure:
				cell.Pending += rows[end].Count
			}
		}
		cells, rowsOf, rows = append(cells, cell), append(rowsOf, rows[:end]), rows[end:]
	}
	for i := range metrics {
		metric := &metrics[i]
		within, uncapped, capped := make([]Sums, len(cells)), make([]Sums, len(cells)), make([]int64, len(cells))
		for c := range cells {
			for _, r := range rowsOf[c] {
				if r.Measure != metric.id {
					continue
				}
				if capped[c] += metric.addCapped(&within[c], r, s.Caps[i]); s.Caps[i] > 0 {
					uncapped[c].Add(r.part(0, termsBefore(metric.ownVariables()), r.Count), 1)
				}
			}
		}
		for c, moments := range s.moments(metric, cells, within) {
			cells[c].Metrics[i] = moments
		}
		if slices.ContainsFunc(capped, func(units int64) bool { return units > 0 }) {
			noteCapping(cells, i, capped, s.moments(metric, cells, uncapped))
		}
	}
	for _, cell := range cells {
		for i := range cell.Capped {
			if cell.Capped[i].Uncapped.Units == 0 {
				cell.Capped[i].Uncapped = cell.Metrics[i]
				cell.Capped[i].Uncapped.Covariates = nil
			}
		}
	}
	return cells
}

// noteCapping fills in every cell of an arm that the cap touched, since a ratio's outcomes depend on all of the arm's units.
func noteCapping(cells []Tally, metric int, capped []int64, uncapped []Moments) {
	touched := map[int32]bool{}
	for c, units := range capped {
		touched[cells[c].Arm] = touched[cells[c].Arm] || units > 0
	}
	for c := range cells {
		if cell := &cells[c]; touched[cell.Arm] {
			if cell.Capped == nil {
				cell.Capped = make([]Capping, len(cell.Metrics))
			}
			cell.Capped[metric] = Capping{capped[c], uncapped[c]}
		}
	}
}

// ownVariables counts those that come before the covariates.
func (m *metricRule) ownVariables() int {
	if m.Per != "" {
		return 1 + ratioVariables
	}
	return 1
}

// addCapped adds a row's units under a cap, and says how many of them were past it.
func (m *metricRule) addCapped(to *Sums, r row, limit float64) (capped int64) {
	switch signed := math.Copysign(limit, r.Band); {
	case limit == 0 || math.Abs(r.Band) < limit:
		to.Add(r.Sums, 1)
		return 0
	case m.Per != "":
		to.Add(r.withOutcome(0, []float64{capUnitsVariable: signed}...), 1)
	default:
		to.Add(r.withOutcome(signed), 1)
	}
	return r.Count
}

// moments turns each cell's sums into moments.
func (s *Summary) moments(m *metricRule, cells []Tally, sums []Sums) []Moments {
	all := make([]Moments, len(cells))
	if m.Per == "" {
		for c := range cells {
			all[c] = sums[c].moments()
		}
		return all
	}
	arms := map[int32]*ratio{}
	for c, cell := range cells {
		arms[cell.Arm] = cmp.Or(arms[cell.Arm], new(ratio))
		// An arm that went mostly to some segments is still to be judged on all of them.
		weight := 1.0
		if share := s.policies.Share(cell.Period, cell.Stratum, cell.Arm); share > 0 {
			weight /= share
		}
		arms[cell.Arm].add(&sums[c], weight)
	}
	for c := range cells {
		all[c] = arms[cells[c].Arm].moments(&sums[c])
	}
	return all
}

// Capped gives an outcome's value for each metric as the report counts it. It is nil where there is none.
func (s *Summary) Capped(o *Outcome) []*Value {
	values := make([]*Value, len(s.metrics))
	for i, limit := range s.Caps {
		if at := slices.IndexFunc(o.Values, func(v Value) bool { return v.Metric == s.metrics[i].id }); at >= 0 {
			value := o.Values[at]
			if values[i] = &value; limit > 0 && math.Abs(value.Band) >= limit {
				value.Sum = decimal.NewFromFloat(math.Copysign(limit, value.Band)).Mul(value.capUnits())
			}
		}
	}
	return values
}
