package simulate

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"temper/internal/allocation"
)

// segmentWorld is a World whose units have independent attributes. The first is the one that may matter.
type segmentWorld struct {
	World
	name string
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

// combination is the units with one value of every attribute.
type combination struct {
	values  []int
	segment allocation.Segment
}

func attributeName(attribute int) string { return "a" + strconv.Itoa(attribute) }

func (w segmentWorld) combinations() []combination {
	all := []combination{{}}
	for attribute, shares := range w.shares {
		var longer []combination
		for _, c := range all {
			for value := range shares {
				longer = append(longer, combination{append(slices.Clone(c.values), value), c.segment.With(attributeName(attribute), strconv.Itoa(value))})
			}
		}
		all = longer
	}
	return all
}

// firstShare is that of a value of the first attribute before a look.
func (w segmentWorld) firstShare(value, look int) float64 {
	shares := w.shares[0]
	if gone := (float64(look) + 0.5) / float64(w.looks()); w.mixDrifts {
		return (1-gone)*shares[value] + gone*shares[len(shares)-1-value]
	}
	return shares[value]
}

// factor takes an arm's rate in World to its long-run rate at a value of the first attribute.
func (w segmentWorld) factor(value, arm int) float64 {
	factor := 1.0
	if w.levels != nil {
		factor = w.levels[value]
	}
	if arms := len(w.Rates); w.rotated {
		factor *= w.Rates[(arm+arms-value%arms)%arms] / w.Rates[arm]
	}
	return factor
}

func (w segmentWorld) rates(value int) []float64 {
	rates := slices.Clone(w.Rates)
	for arm := range rates {
		rates[arm] *= w.factor(value, arm)
	}
	return rates
}

// overallRates gives what each arm would have done with all of the test's units.
func (w segmentWorld) overallRates() []float64 {
	overall := make([]float64, len(w.Rates))
	for look := range w.looks() {
		for value := range w.shares[0] {
			floats.AddScaled(overall, w.firstShare(value, look)*w.season(look)/float64(w.looks()), w.rates(value))
		}
	}
	return overall
}

// segmentTraffic draws one run of a segmentWorld.
type segmentTraffic struct {
	*traffic
	world        segmentWorld
	combinations []combination
	// factors holds today's, by the first attribute's value and the arm.
	factors [][]float64
	regret  float64
}

// draw gives each combination's units before a look to the arms by its split, and visits what they did.
func (t *segmentTraffic) draw(look int, splitOf func(combination int) []float64, visit func(combination, arm int, units, conversions float64)) {
	w := t.world
	if look%w.Recomputes == 0 {
		t.beginDay(look / w.Recomputes)
		t.factors = make([][]float64, len(w.shares[0]))
		for value := range t.factors {
			for arm := range w.Rates {
				t.factors[value] = append(t.factors[value], w.factor(value, arm)*lognormal(t.weather.NormFloat64(), w.ownNoise))
			}
		}
	}
	unitsLeft, shareLeft := float64(w.unitsBefore(look+1)-w.unitsBefore(look)), 1.0
	for i, c := range t.combinations {
		weight, rates := w.firstShare(c.values[0], look), w.rates(c.values[0])
		for attribute, value := range c.values[1:] {
			weight *= w.shares[attribute+1][value]
		}
		for arm, share := range splitOf(i) {
			units := t.binomial(unitsLeft, weight*share/math.Max(shareLeft, 1e-12))
			if unitsLeft, shareLeft = unitsLeft-units, shareLeft-weight*share; units > 0 {
				t.regret += units * (slices.Max(rates) - rates[arm]) * w.season(look)
				visit(i, arm, units, t.binomial(units, t.today[arm]*t.factors[c.values[0]][arm]*w.season(look)))
			}
		}
	}
}
