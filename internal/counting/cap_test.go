package counting

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"temper/internal/experiment"
)

func TestTheAutomaticCap(t *testing.T) {
	orders := func(n int, value float64, more ...float64) []float64 {
		return append(slices.Repeat([]float64{value}, n), more...)
	}
	for name, c := range map[string]struct {
		sums    []float64
		limit   float64
		touched int64
	}{
		"no values":                       {orders(5, 0), 0, 0},
		"a lone giant":                    {orders(799, 50, 100_000), 500, 1},
		"a giant among few":               {orders(2, 50, 100_000), 500, 1},
		"a giant refund":                  {orders(99, 50, -100_000), 500, 1},
		"units without a value":           {orders(5000, 0, orders(20, 50, 9000, 100_000)...), 10_000, 1},
		"a value at the cap":              {orders(99, 50, 500), 500, 0},
		"large orders that are common":    {orders(90, 50, orders(10, 2500)...), 3000, 0},
		"fractions":                       {orders(99, 0.003, 1), 0.03, 1},
		"the largest value that is taken": {orders(99, 1e-9, experiment.MaxValue), 1e-8, 1},
	} {
		summary := summaryOf(experiment.Cap{}, c.sums...)
		assert.Equal(t, c.limit, summary.Caps[0], name)
		assert.Equal(t, c.touched, summary.Cells[0].Capping(0).Units, name)
	}
}

func TestTheAutomaticCapIsTheLeastThatSparesOrdinaryValues(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 2))
		scale, skew, sums := math.Pow(10, 8*rng.Float64()-3), 3*rng.Float64(), make([]float64, 1+2*rng.IntN(300))
		for i := range sums {
			sums[i] = scale * math.Exp(skew*rng.NormFloat64())
		}
		limit := summaryOf(experiment.Cap{}, sums...).Caps[0]
		slices.Sort(sums)
		least := max(10*sums[len(sums)/2], sums[max(len(sums)-1-(len(sums)+99)/100, 0)])
		assert.GreaterOrEqual(t, limit, least, "seed %d", seed)
		assert.LessOrEqual(t, limit, least*5/3, "seed %d: that is the widest step between caps", seed)
	}
}

func TestConversionsHaveNoCap(t *testing.T) {
	d, tallies := experiment.Definition{Measurement: experiment.Measurement{Event: "purchase"}, Model: experiment.Model{Type: experiment.Conversion}}, Tallies{}
	tallies.Add(spent(d, 0, 1), 1)
	assert.Equal(t, []float64{0}, tallies.Summarize(d).Caps)
}
