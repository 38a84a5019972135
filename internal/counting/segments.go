package counting

import (
	"math"
	"slices"

	"github.com/shopspring/decimal"

	"temper/internal/experiment"
	"temper/internal/expression"
)

// Each attribute has its own tallies, and no tally is for a combination of values.
// A tally knows its segment by a number, so that a value which is personal stands in one place, and can be erased there.
const (
	// MostLabels is how many values of an attribute have a number. They are more than are reported, so that the largest can be chosen.
	MostLabels = 32

	unknownSegment, otherSegment, firstLabelled = 0, 1, 2
	mostSegments                                = firstLabelled + MostLabels
	// mostCovariates is more than a unit can have.
	mostCovariates = 16
)

const (
	// OverflowPrefix with an attribute's name counts the units whose value found no number.
	OverflowPrefix = TotalPrefix + "overflow:"
	// primaryMeasure is the only metric that is tallied by segment.
	primaryMeasure Measure = "primary"
	// These are kept by segment and arm, for all days together. The terms of covariatesMeasure are their sums.
	// Those of sharedPrefix with another attribute's name count the units in each of its segments.
	covariatesMeasure Measure = "covariates"
	sharedPrefix      Measure = "shared:"
)

// Grouping says which segments a unit is in. It is part of the unit's outcome.
type Grouping struct {
	// Segments is by attribute.
	Segments map[string]int32 `json:"of"`
	// Valued says that the first of the unit's values is the primary metric's.
	Valued bool `json:"valued,omitzero"`
}

// LabelPlace gives a value's place among an attribute's labels, or −1 if there is no room for it.
type LabelPlace func(attribute, label string) (int, error)

// Group puts a unit that has entered in its segments. An outcome is complete only after this.
func (r *Rules) Group(o *Outcome, placeOf LabelPlace) error {
	if len(r.groupings) == 0 || !o.Status.Entered() {
		return nil
	}
	segments := make(map[string]int32, len(r.groupings))
	o.Grouping = &Grouping{segments, len(o.Values) > 0 && o.Values[0].Metric == r.metrics[0].id}
	for _, attribute := range r.groupings {
		switch label := experiment.SegmentOf(o.Attributes[attribute]); label {
		case experiment.UnknownSegment:
			segments[attribute] = unknownSegment
		case experiment.OtherSegment:
			segments[attribute] = otherSegment
		default:
			place, err := placeOf(attribute, label)
			if err != nil {
				return err
			}
			segments[attribute] = int32(firstLabelled + place)
			if place < 0 {
				segments[attribute] = otherSegment
				o.countEvents(OverflowPrefix+Measure(attribute), 1)
			}
		}
	}
	return nil
}

// covariates puts the unit's numbers among the definition's covariates before those of its history.
func (r *Rules) covariates(attributes expression.Fields, history []decimal.Decimal) []decimal.Decimal {
	var all []decimal.Decimal
	for _, name := range r.numbers {
		number, _ := attributes[name].(float64)
		if attributes[name] == true {
			number = 1
		}
		all = append(all, decimal.NewFromFloat(math.Round(number*1e6)/1e6))
	}
	if len(history) == 0 && !slices.ContainsFunc(all, func(x decimal.Decimal) bool { return !x.IsZero() }) {
		return nil
	}
	return append(all, history...)
}

func (t Tallies) addGrouped(o *Outcome, times int64) {
	var primary []Value
	if o.Grouping.Valued {
		primary = []Value{o.Values[0]}
		primary[0].Metric, primary[0].Covariates = primaryMeasure, nil
	}
	for attribute, segment := range o.Grouping.Segments {
		slice := Slice{Attribute: attribute, Segment: segment}
		t.addUnit(o, slice, o.Status, primary, times)
		if primary == nil {
			continue
		}
		joint := func(measure Measure) *Sums {
			sums := t.At(Entry{o.Experiment, measure, Cell{Arm: o.Arm}, slice, 0})
			sums.Count += times
			return sums
		}
		covariates := joint(covariatesMeasure)
		for i, x := range o.Values[0].Covariates {
			covariates.addTerm(i, x, times)
		}
		for other, theirs := range o.Grouping.Segments {
			if other > attribute {
				joint(sharedPrefix+Measure(other)).addTerm(int(theirs), one, times)
			}
		}
	}
}
