package allocation

import (
	"maps"
	"slices"
	"strings"

	"temper/internal/experiment"
	"temper/internal/expression"
)

// Segment is the units that have some values of attributes. The empty one is everyone.
type Segment map[string]string

// With narrows the segment.
func (s Segment) With(attribute, value string) Segment {
	narrower := Segment{attribute: value}
	maps.Copy(narrower, s)
	return narrower
}

// String reads like "country is DE and device is mobile".
func (s Segment) String() string {
	var parts []string
	for _, attribute := range slices.Sorted(maps.Keys(s)) {
		parts = append(parts, attribute+" is "+s[attribute])
	}
	return strings.Join(parts, " and ")
}

// Stratum is some segments that share a split.
type Stratum struct {
	Segments []Segment `json:"segments"`
	Split    []float64 `json:"split"`
}

// Strata are numbered from 1. A unit is in that of the narrowest segment that has it, or else in 0.
type Strata []Stratum

// Of gives a unit's stratum.
func (all Strata) Of(attributes expression.Fields) int32 {
	return all.find(func(name string) string { return experiment.SegmentOf(attributes[name]) })
}

// OfSegment gives the stratum of a segment's units, but for those in narrower ones.
func (all Strata) OfSegment(s Segment) int32 {
	return all.find(func(name string) string { return s[name] })
}

func (all Strata) find(valueOf func(attribute string) string) (found int32) {
	narrowest := -1
	for i := range all {
	segments:
		for _, segment := range all[i].Segments {
			if len(segment) <= narrowest {
				continue
			}
			for name, value := range segment {
				if valueOf(name) != value {
					continue segments
				}
			}
			found, narrowest = int32(i+1), len(segment)
		}
	}
	return found
}

// Read says whether an attribute decides any unit's stratum.
func (all Strata) Read(attribute string) bool {
	return slices.ContainsFunc(all, func(s Stratum) bool {
		return slices.ContainsFunc(s.Segments, func(segment Segment) bool { return segment[attribute] != "" })
	})
}

// SplitOf gives a stratum's split.
func (p Policy) SplitOf(stratum int32) []float64 {
	if stratum < 1 || int(stratum) > len(p.Strata) {
		return p.Split
	}
	return p.Strata[stratum-1].Split
}

// Policies holds every version of an experiment's policy, oldest first.
type Policies []Policy

// Of gives a version, or the zero policy if there is none.
func (all Policies) Of(version int32) Policy {
	if at, found := slices.BinarySearchFunc(all, version, func(p Policy, version int32) int { return int(p.Version - version) }); found {
		return all[at]
	}
	return Policy{}
}

// Share gives the chance that a unit of a period and stratum had of an arm, or 0 if that is unknown.
func (all Policies) Share(period, stratum, arm int32) float64 {
	if split := all.Of(period).SplitOf(stratum); int(arm) < len(split) {
		return split[arm]
	}
	return 0
}

// Stratified says whether any version had strata.
func (all Policies) Stratified() bool {
	return slices.ContainsFunc(all, func(p Policy) bool { return len(p.Strata) > 0 })
}
