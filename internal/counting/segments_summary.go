package counting

import (
	"cmp"
	"slices"
	"strings"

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
	Covariates [mostCovariates]float64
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

// attributes takes the rows of each slice.
func (s *Summary) attributes(names []string, bySlice map[Slice][]*Row, labels map[string][]string) []Attribute {
	all, places := make([]Attribute, len(names)), make([][mostSegments]int, len(names))
	for i, name := range names {
		var units [mostSegments]int64
		for segment := range units {
			for _, r := range bySlice[Slice{Attribute: name, Segment: int32(segment)}] {
				if r.Measure == enteredMeasure {
					units[segment] += r.Count
				}
			}
		}
		all[i].Name = name
		all[i].Segments, places[i] = chooseSegments(units, labels[name])
	}
	primary := s.metrics[0]
	primary.id = primaryMeasure
	for i, attribute := range all {
		byCell := make([][]*Row, len(attribute.Segments))
		for segment, place := range places[i] {
			for _, r := range bySlice[Slice{Attribute: attribute.Name, Segment: int32(segment)}] {
				other, shared := strings.CutPrefix(string(r.Measure), string(sharedPrefix))
				switch {
				case r.Measure == covariatesMeasure:
					floats.Add(attribute.Segments[place].jointOn(r.Arm).Covariates[:len(r.Terms)], r.Terms)
				case !shared:
					byCell[place] = append(byCell[place], r)
				case slices.Contains(names, other):
					j := slices.Index(names, other)
					for theirs, units := range r.Terms {
						if units != 0 {
							attribute.AddShared(place, all[j], places[j][theirs], r.Arm, units)
						}
					}
				}
			}
		}
		for place, rows := range byCell {
			attribute.Segments[place].Cells = s.cells(rows, []metricRule{primary})
		}
	}
	return all
}

// chooseSegments keeps the values with the most units, and gives each segment that has any its place among them.
func chooseSegments(units [mostSegments]int64, labels []string) (segments []Segment, places [mostSegments]int) {
	var kept []int
	for i, label := range labels {
		// A label is empty once its last unit has been erased.
		if label != "" && units[firstLabelled+i] > 0 {
			kept = append(kept, firstLabelled+i)
		}
	}
	slices.SortFunc(kept, func(a, b int) int {
		return cmp.Or(cmp.Compare(units[b], units[a]), cmp.Compare(labels[a-firstLabelled], labels[b-firstLabelled]))
	})
	kept = kept[:min(len(kept), experiment.SegmentValues)]
	for _, number := range kept {
		places[number] = len(segments)
		segments = append(segments, Segment{Value: labels[number-firstLabelled]})
	}
	for number := otherSegment; number < mostSegments; number++ {
		if units[number] > 0 && !slices.Contains(kept, number) {
			places[number] = len(kept)
			segments = append(segments[:len(kept)], Segment{Value: experiment.OtherSegment})
		}
	}
	if units[unknownSegment] > 0 {
		places[unknownSegment] = len(segments)
		segments = append(segments, Segment{Value: experiment.UnknownSegment})
	}
	return segments, places
}
