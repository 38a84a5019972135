package counting

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"temper/internal/allocation"
	"temper/internal/experiment"
)

func revenueUnder(limit experiment.Cap) experiment.Definition {
	return experiment.Definition{Measurement: experiment.Measurement{Event: "purchase", Cap: &limit}, Model: experiment.Model{Type: experiment.Value}}
}

// spent gives the outcome of a unit with a sum and covariates.
func spent(d experiment.Definition, arm int32, sum float64, covariates ...float64) *Outcome {
	rule, y := metricRules(d)[0], decimal.NewFromFloat(sum)
	return &Outcome{Arm: arm, Source: allocation.UndatedFile(0), Status: Counted, Detail: Detail{
		Values: []Value{{Metric: rule.id, Sum: y, Band: rule.band(&Value{Sum: y}), Covariates: asDecimals(covariates)}},
	}}
}

func summaryOf(limit experiment.Cap, sums ...float64) Summary {
	d, tallies := revenueUnder(limit), Tallies{}
	for _, sum := range sums {
		tallies.Add(spent(d, 0, sum), 1)
	}
	return tallies.Summarize(d)
}

func TestTheSpreadOfLargeCloseValuesKeepsItsDigits(t *testing.T) {
	for _, limit := range []experiment.Cap{{}, {None: true}} {
		d, tallies := revenueUnder(limit), Tallies{}
		tallies.Add(spent(d, 0, 1e15), 1)
		for _, sum := range []float64{1e12 + 0.1, 1e12 + 0.2, 1e12 + 0.3} {
			tallies.Add(spent(d, 0, sum), 1)
		}
		tallies.Add(spent(d, 0, 1e15), -1)
		assert.Equal(t, Moments{Units: 3, Sum: 3e12 + 0.6, Spread: 0.02}, tallies.Summarize(d).Cells[0].Metrics[0])
	}
}

func TestARatioIsSummedAtEveryPointOfALargeCurve(t *testing.T) {
	d, tallies := revenueUnder(experiment.Cap{None: true}), Tallies{}
	d.Type, d.Per = experiment.Linear, d.Event
	for _, sum := range []float64{30, 50} {
		o := spent(d, experiment.MaxPoints-1, sum)
		o.Values[0].Per = new(int64(2))
		tallies.Add(o, 1)
	}
	assert.Equal(t, Moments{Units: 2, Sum: 40, Spread: 50, Total: 80, Per: 4}, tallies.Summarize(d).Cells[0].Metrics[0])
}

func TestASummaryIsThatOfTheUnitsCappedOneByOne(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 1))
		d := revenueUnder([]experiment.Cap{{}, {None: true}, {Limit: 75}}[seed%3])
		tallies := Tallies{}
		var kept []*Outcome
		for range 50 + rng.IntN(400) {
			// Sums are often zero, sometimes refunds, and sometimes exactly at a cap. Covariates end early.
			sum := []float64{0, 1, 1, 1, -1}[rng.IntN(5)] * 25 * math.Round(math.Exp(2*rng.NormFloat64()))
			o := spent(d, rng.Int32N(2), sum, []float64{float64(rng.IntN(3)), float64(rng.IntN(9) - 4)}[:rng.IntN(3)]...)
			if tallies.Add(o, 1); rng.IntN(4) == 0 {
				tallies.Add(o, -1)
			} else {
				kept = append(kept, o)
			}
		}
		summary := tallies.Summarize(d)
		limit := summary.Caps[0]
		require.Equal(t, d.Cap.None, limit == 0)
		require.Len(t, summary.Cells, 2)
		for _, cell := range summary.Cells {
			var sent, capped []float64
			var x [2][]float64
			var touched int64
			for _, o := range slices.DeleteFunc(slices.Clone(kept), func(o *Outcome) bool { return o.Arm != cell.Arm }) {
				value := o.Values[0]
				y := value.Sum.InexactFloat64()
				if sent = append(sent, y); limit > 0 && math.Abs(y) > limit {
					y, touched = math.Copysign(limit, y), touched+1
				}
				capped = append(capped, y)
				require.Equal(t, y, summary.Capped(o)[0].Sum.InexactFloat64())
				for i := range x {
					x[i] = append(x[i], slices.Concat(value.Covariates, make([]decimal.Decimal, 2))[i].InexactFloat64())
				}
			}
			got, capping := cell.Metrics[0], cell.Capping(0)
			assertMoments(t, capped, got)
			assertMoments(t, sent, capping.Uncapped)
			assert.Equal(t, touched, capping.Units)
			assert.Equal(t, &Covariates{
				Sums: []float64{floats.Sum(x[0]), floats.Sum(x[1])}, WithOutcome: []float64{floats.Dot(x[0], capped), floats.Dot(x[1], capped)},
				Products: []float64{floats.Dot(x[0], x[0]), floats.Dot(x[0], x[1]), floats.Dot(x[1], x[1])},
			}, got.Covariates)
		}
	}
}

func assertMoments(t *testing.T, values []float64, got Moments) {
	t.Helper()
	assert.EqualValues(t, len(values), got.Units)
	assert.Equal(t, floats.Sum(values), got.Sum)
	assert.InEpsilon(t, stat.Variance(values, nil)*float64(len(values)-1), got.Spread, 1e-12)
}
