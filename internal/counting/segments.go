package counting

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
	"github.com/zeebo/xxh3"

	"temper/internal/experiment"
	"temper/internal/expression"
)

// Each attribute has its own tallies, and no tally is for a combination of values. A value is known
// by its slot, and one tally holds all of an attribute's slots side by side in its terms.

const (
	// MostLabels is how many values of an attribute have a slot. They are more than are reported, so that the largest can be chosen.
	MostLabels = 32

	unknownSlot, otherSlot, firstLabelSlot = 0, 1, 2
	slots                                  = firstLabelSlot + MostLabels

	// Measures by attribute start with segmentPrefix, the id of their grouping, and the attribute's place in it.
	segmentPrefix Measure = "by:"
	// OverflowPrefix with an attribute's name counts the units whose value found no slot.
	OverflowPrefix = TotalPrefix + "overflow:"

	// A joint tally is for one slot and arm. Its terms hold the sums of so many covariates, and then the units in each slot of each later attribute.
	jointCovariates = 16
)

// Grouping says which slots a unit is in. It is part of the unit's outcome.
type Grouping struct {
	// ID follows from the attributes and the primary metric, so the tallies of two definitions never mix.
	ID Measure `json:"id"`
	// Slots follows Definition.Groupings.
	Slots []int `json:"slots"`
	// Valued says that the first of the unit's values is the primary metric's.
	Valued bool `json:"valued,omitzero"`
}

func groupingID(attributes []string, primary Measure) Measure {
	return Measure(fmt.Sprintf("%06x", xxh3.HashString(string(primary)+strings.Join(attributes, "\n"))>>40))
}

func segmentMeasure(grouping Measure, attribute int, kind Measure) Measure {
	return segmentPrefix + grouping + ":" + Measure(strconv.Itoa(attribute)) + ":" + kind
}

// valueKind follows an attribute's place in the measure of the primary metric. Joint tallies have their slot there.
const valueKind Measure = "value"

// LabelPlace gives a value's place among an attribute's labels, or −1 if there is no room for it.
type LabelPlace func(attribute, label string) (int, error)

// Group puts a unit that has entered in its slots. An outcome is complete only after this.
func (r *Rules) Group(o *Outcome, placeOf LabelPlace) error {
	if len(r.groupings) == 0 || !o.Status.Entered() {
		return nil
	}
	o.Grouping = &Grouping{ID: r.groupingID, Slots: make([]int, len(r.groupings)), Valued: len(o.Values) > 0 && o.Values[0].Metric == r.metrics[0].id}
	for i, attribute := range r.groupings {
		label := experiment.SegmentOf(o.Attributes[attribute])
		if label == experiment.UnknownSegment {
			continue
		} else if o.Grouping.Slots[i] = otherSlot; label == experiment.OtherSegment {
			continue
		}
		if place, err := placeOf(attribute, label); err != nil {
			return err
		} else if place < 0 {
			o.countEvent(OverflowPrefix + Measure(attribute))
		} else {
			o.Grouping.Slots[i] = firstLabelSlot + place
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
	g, cell := o.Grouping, o.Cell()
	at := func(attribute int, kind Measure, cell Cell, band float64) *Sums {
		sums := t.At(Entry{o.Experiment, segmentMeasure(g.ID, attribute, kind), cell, band})
		sums.Count += times
		return sums
	}
	for i, slot := range g.Slots {
		entered := at(i, enteredMeasure, cell, 0)
		if entered.addTerm(2*slot, one, times); o.Status.waits() {
			entered.addTerm(2*slot+1, one, times)
		}
	}
	if !g.Valued {
		return
	}
	// A slot holds its count, and then the terms of the value without its covariates.
	value, own := o.Values[0], Sums{}
	value.Covariates = nil
	own.addValue(&value, 1)
	width := 1 + termsBefore(len(value.variables()))
	for i, slot := range g.Slots {
		sums, joint := at(i, valueKind, cell, value.Band), at(i, Measure(strconv.Itoa(slot)), Cell{Arm: o.Arm}, 0)
		sums.addTerm(slot*width, one, times)
		for _, t := range own.terms {
			sums.addTerm(slot*width+1+t.at, t.sum, times)
		}
		for j, x := range o.Values[0].Covariates {
			joint.addTerm(j, x, times)
		}
		for later, other := range g.Slots[i+1:] {
			joint.addTerm(jointCovariates+later*slots+other, one, times)
		}
	}
}
