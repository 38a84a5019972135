package simulate

import (
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"temper/internal/allocation"
)

// attributes describes a world's independent attributes, if it has any. The first is the one that may matter.
type attributes struct {
	// shares holds, for each attribute, the share of the units with each value.
	shares [][]float64
	// levels multiplies all rates, by the first attribute's value. It may be nil.
	levels []float64
	// rotated moves the arms' rates on by one arm with each value of the first attribute.
	rotated bool
	// mixDrifts takes the first attribute's shares, over the test, to their reverse.
	mixDrifts bool
	// ownNoise is the log-sd of a factor drawn for each arm, value of the first attribute and day.
	ownNoise float64
}

// group is the units with one value of every attribute. A world without attributes has one group.
type group struct {
	values  []int
	segment allocation.Segment
	// rates holds each arm's long-run rate.
	rates []float64
}

func attributeName(attribute int) string { return "a" + strconv.Itoa(attribute) }

func (w World) groups() []group {
	all := []group{{rates: w.Rates}}
	for attribute, shares := range w.shares {
		var narrower []group
		for _, g := range all {
			for value := range shares {
				values := append(slices.Clone(g.values), value)
				segment := g.segment.With(attributeName(attribute), strconv.Itoa(value))
				narrower = append(narrower, group{values, segment, w.rates(values[0])})
			}
		}
		all = narrower
	}
	return all
}

// shareWith is the share of the units before a look whose first attributes have these values.
func (w World) shareWith(values []int, look int) float64 {
	share := 1.0
	for attribute, value := range values {
		shares := w.shares[attribute]
		if attribute == 0 && w.mixDrifts {
			share *= (1-w.gone(look))*shares[value] + w.gone(look)*shares[len(shares)-1-value]
		} else {
			share *= shares[value]
		}
	}
	return share
}

// factor takes an arm's rate in Rates to its long-run rate at a value of the first attribute.
func (w World) factor(value, arm int) float64 {
	factor := 1.0
	if w.levels != nil {
		factor = w.levels[value]
	}
	if arms := len(w.Rates); w.rotated {
		factor *= w.Rates[(arm+arms-value%arms)%arms] / w.Rates[arm]
	}
	return factor
}

func (w World) rates(value int) []float64 {
	rates := slices.Clone(w.Rates)
	for arm := range rates {
		rates[arm] *= w.factor(value, arm)
	}
	return rates
}

// overallRates gives what each arm would have done with all of the test's units.
func (w World) overallRates() []float64 {
	overall := make([]float64, len(w.Rates))
	for look := range w.looks() {
		for value := range w.shares[0] {
			weight := w.shareWith([]int{value}, look) * w.season(look) / float64(w.looks())
			floats.AddScaled(overall, weight, w.rates(value))
		}
	}
	return overall
}
