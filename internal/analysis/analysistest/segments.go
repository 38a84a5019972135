package analysistest

import (
	"slices"

	"temper/internal/counting"
)

// AddToSegment stores the part of a cell whose units have one value of an attribute. Add stores the whole cell.
func (t *Trial) AddToSegment(attribute, value string, cell counting.Cell, moments counting.Moments) {
	a := slices.IndexFunc(t.Attributes, func(a counting.Attribute) bool { return a.Name == attribute })
	if a < 0 {
		a = len(t.Attributes)
		t.Attributes = append(t.Attributes, counting.Attribute{Name: attribute})
	}
	own := &t.Attributes[a]
	v := slices.IndexFunc(own.Segments, func(s counting.Segment) bool { return s.Value == value })
	if v < 0 {
		v = len(own.Segments)
		own.Segments = append(own.Segments, counting.Segment{Value: value})
	}
	tally := counting.Tally{Cell: cell, Entered: moments.Units, Metrics: []counting.Moments{moments}}
	own.Segments[v].Cells = append(own.Segments[v].Cells, tally)
}

// RunByDevice runs days on which each arm gets so many mobile units and as many desktop ones, and converts
// exactly the arms' rates of them. The further lists are the arms' rates on the secondary metrics.
func (t *Trial) RunByDevice(days int, units []int64, mobile, desktop []float64, secondary ...[]float64) {
	converted := func(rate float64, n int64) counting.Moments { return OutOf(int64(rate*float64(n)+0.5), n) }
	for range days {
		for arm, n := range units {
			cell := t.Today(arm)
			onMobile := converted(mobile[arm], n)
			onDesktop := converted(desktop[arm], n)
			t.AddToSegment("device", "mobile", cell, onMobile)
			t.AddToSegment("device", "desktop", cell, onDesktop)
			metrics := []counting.Moments{onMobile.Plus(onDesktop)}
			for _, rates := range secondary {
				metrics = append(metrics, converted(rates[arm], 2*n))
			}
			t.Add(cell, metrics...)
		}
		t.Now = t.Now.AddDate(0, 0, 1)
	}
}

// Today is the cell of an arm's units that enter now.
func (t *Trial) Today(arm int) counting.Cell {
	return counting.Cell{Period: t.Policy().Version, Day: counting.DayOf(t.Now), Arm: int32(arm)}
}
