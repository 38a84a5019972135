package counting

import (
	"cmp"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"temper/internal/experiment"
)

// Attribute holds the primary metric's tallies by the values of one of Definition.Groupings.
type Attribute struct {
	Name string
	// Segments starts with the largest, and ends with other and unknown where they have units.
	Segments []Segment
}

// Segment is the units with one value of an attribute.
type Segment struct {
	Value string
	// Cells is in the order of Summary.Cells. It has only the primary metric, without covariates.
	Cells []Tally
	// Joint is by arm, and covers the units that have a value.
	Joint map[int32]*Joint
}

// Joint says what else is known of a segment's units.
type Joint struct {
	// Covariates holds their sums.
	Covariates [jointCovariates]float64
	// Units counts the units that are in each segment of each other attribute, by its name.
	Units map[string][]float64
}

// jointOn gives the segment's Joint on an arm, which starts empty.
func (s *Segment) jointOn(arm int32) *Joint {
	if s.Joint == nil {
		s.Joint = map[int32]*Joint{}
	}
	if s.Joint[arm] == nil {
		s.Joint[arm] = &Joint{Units: map[string][]float64{}}
	}
	return s.Joint[arm]
}

// AddShared counts units on an arm that are in one of the attribute's segments and one of another's.
func (a Attribute) AddShared(segment int, other Attribute, theirs int, arm int32, units float64) {
	add := func(own *Segment, to Attribute, at int) {
		shared := own.jointOn(arm).Units
		if shared[to.Name] == nil {
			shared[to.Name] = make([]float64, len(to.Segments))
		}
		shared[to.Name][at] += units
	}
	add(&a.Segments[segment], other, theirs)
	add(&other.Segments[theirs], a, segment)
}

// Mix gives the shares of the attribute's segments among the units of one of another's. They are 0 while it has none.
func (a Attribute) Mix(other Attribute, segment int) []float64 {
	mix := make([]float64, len(a.Segments))
	if a.Name == other.Name {
		mix[segment] = 1
		return mix
	}
	for _, joint := range other.Segments[segment].Joint {
		floats.Add(mix[:len(joint.Units[a.Name])], joint.Units[a.Name])
	}
	floats.Scale(1/max(floats.Sum(mix), 1), mix)
	return mix
}

// attributes takes the rows by their measure, in the order of their cells.
func (s *Summary) attributes(d experiment.Definition, byMeasure map[Measure][]row, labels map[string][]string) (all []Attribute) {
	names := d.Groupings()
	id, places := groupingID(names, s.metrics[0].id), make([][slots]int, len(names))
	for i, name := range names {
		entered := byMeasure[segmentMeasure(id, i, enteredMeasure)]
		attribute := Attribute{Name: name}
		attribute.Segments, places[i] = chooseSegments(entered, labels[name])
		for v, rows := range unpack(entered, byMeasure[segmentMeasure(id, i, valueKind)], &s.metrics[0], places[i], len(attribute.Segments)) {
			attribute.Segments[v].Cells = s.summarize(rows, s.metrics[:1])
		}
		all = append(all, attribute)
	}
	for i, attribute := range all {
		for slot, v := range places[i] {
			for _, r := range byMeasure[segmentMeasure(id, i, Measure(strconv.Itoa(slot)))] {
				for _, t := range r.terms {
					if at := t.at - jointCovariates; at >= 0 {
						later := i + 1 + at/slots
						attribute.AddShared(v, all[later], places[later][at%slots], r.Arm, asFloat(t.sum))
					} else {
						attribute.Segments[v].jointOn(r.Arm).Covariates[t.at] += asFloat(t.sum)
					}
				}
			}
		}
	}
	return all
}

// chooseSegments keeps the values with the most units, and gives each slot that has any its place among them.
func chooseSegments(entered []row, labels []string) (segments []Segment, places [slots]int) {
	var units [slots]float64
	for _, r := range entered {
		for slot := range units {
			units[slot] += asFloat(r.Term(2 * slot))
		}
	}
	var kept []int
	for i, label := range labels {
		// A label is empty once its last unit has been erased.
		if label != "" && units[firstLabelSlot+i] > 0 {
			kept = append(kept, firstLabelSlot+i)
		}
	}
	slices.SortFunc(kept, func(a, b int) int {
		return cmp.Or(cmp.Compare(units[b], units[a]), cmp.Compare(labels[a-firstLabelSlot], labels[b-firstLabelSlot]))
	})
	kept = kept[:min(len(kept), experiment.SegmentValues)]
	for _, slot := range kept {
		places[slot], segments = len(segments), append(segments, Segment{Value: labels[slot-firstLabelSlot]})
	}
	for slot := otherSlot; slot < slots; slot++ {
		if units[slot] > 0 && !slices.Contains(kept, slot) {
			places[slot], segments = len(kept), append(segments[:len(kept)], Segment{Value: experiment.OtherSegment})
		}
	}
	if units[unknownSlot] > 0 {
		places[unknownSlot], segments = len(segments), append(segments, Segment{Value: experiment.UnknownSegment})
	}
	return segments, places
}

// unpack gives each segment the rows that an experiment of only its units would have.
func unpack(entered, values []row, metric *metricRule, places [slots]int, segments int) [][]row {
	rows, width := make([][]row, segments), 1+termsBefore(metric.ownVariables())
	add := func(packed row, at, slot int, measure Measure, terms int) {
		if count := packed.Term(at); !count.IsZero() {
			packed.Measure, packed.Sums = measure, packed.part(at+1, terms, int64(asFloat(count)))
			rows[places[slot]] = append(rows[places[slot]], packed)
		}
	}
	for _, r := range entered {
		for slot := range slots {
			add(r, 2*slot, slot, enteredMeasure, 0)
			add(r, 2*slot+1, slot, pendingMeasure, 0)
		}
		for ; len(values) > 0 && values[0].Cell == r.Cell; values = values[1:] {
			for slot := range slots {
				add(values[0], slot*width, slot, metric.id, width-1)
			}
		}
	}
	return rows
}
