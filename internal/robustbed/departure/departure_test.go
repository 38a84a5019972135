package departure

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"temper/internal/robustbed/linear"
)

var (
	levels = []float64{-1, -0.5, 0, 0.5, 1}
	points = slices.Collect(slices.Chunk(levels, 1))
	line   = linear.Model{Basis: linear.NewBasis(1, false, false), Low: []float64{-1}, High: []float64{1}, NoiseSD: 1}
)

// talliesOf gives a period with the same units at every level.
func talliesOf(period int, units float64, means ...float64) (tallies []linear.PointTally) {
	for j, mean := range means {
		tallies = append(tallies, linear.PointTally{Period: period, Index: j, Point: points[j], Units: units, Mean: mean, Spread: units})
	}
	return tallies
}

func shapeOf(m linear.Model, tallies []linear.PointTally) (*Shape, Data) {
	return NewShape(m.Fit(tallies), [][]float64{levels}, points), Data{Tallies: tallies, Points: points, Own: len(points)}
}

// lineBelief takes each unit's variance, and the scale of departures, to be 1.
func lineBelief(m linear.Model, tallies []linear.PointTally) *Belief {
	shape, data := shapeOf(m, tallies)
	return shape.Linear(data, shape.terms.Posterior(1), slices.Repeat([]float64{1}, len(points)), 1, 0).Posterior(1)
}

func gapOf(b *Belief, point, rival int) Contrast {
	return b.Contrast([2]int{point, rival}, [2]float64{1, -1})
}

func TestTheBeliefIsTheMixtureOfGaussianProcesses(t *testing.T) {
	m := line
	m.PriorMean, m.PriorCovariance = []float64{0, 0}, [][]float64{{4, 0}, {0, 4}}
	means, units := []float64{0.1, 0.5, 0.45, 0.9, 0.8}, 150.0
	b := lineBelief(m, talliesOf(0, units, means...))

	// The same model, solved over the five means in place of the coefficients.
	var chances, gaps, squares []float64
	for _, size := range b.sizes {
		prior, noisy := mat.NewSymDense(5, nil), mat.NewSymDense(5, nil)
		for i, row := range b.Rows {
			for j, other := range b.Rows {
				covariance := 4 + 4*levels[i]*levels[j]
				for c, sd := range b.sds {
					covariance += size.sd * size.sd * sd * sd * row.values[2+c] * other.values[2+c]
				}
				prior.SetSym(i, j, covariance)
				noisy.SetSym(i, j, covariance)
			}
			noisy.SetSym(i, i, prior.At(i, i)+1/units)
		}
		var inverse mat.Dense
		require.NoError(t, inverse.Inverse(noisy))
		density := math.Exp(-mat.Inner(mat.NewVecDense(5, means), &inverse, mat.NewVecDense(5, means))/2) / math.Sqrt(mat.Det(noisy))
		contrast := mat.NewVecDense(5, []float64{0, 0, -1, 1, 0})
		var cross, solved mat.VecDense
		cross.MulVec(prior, contrast)
		solved.MulVec(&inverse, &cross)
		gap := mat.Dot(&solved, mat.NewVecDense(5, means))
		chances, gaps = append(chances, size.chance*density), append(gaps, gap)
		squares = append(squares, gap*gap+mat.Dot(contrast, &cross)-mat.Dot(&cross, &solved))
	}
	got, want := gapOf(b, 3, 2), stat.Mean(gaps, chances)
	assert.InDelta(t, chances[0]/floats.Sum(chances), b.PlainSupport*plainChance, 1e-9)
	assert.InDelta(t, want, got.Mean, 1e-9)
	assert.InDelta(t, stat.Mean(squares, chances)-want*want, got.Variance, 1e-9)

	var drawn []float64
	for _, surface := range b.Draws(rand.New(rand.NewPCG(1, 1)), 20_000) {
		drawn = append(drawn, surface.Draw(b.Rows[3], nil)-surface.Draw(b.Rows[2], nil))
	}
	assert.InDelta(t, got.Mean, stat.Mean(drawn, nil), 0.003)
	assert.InEpsilon(t, got.Variance, stat.Variance(drawn, nil), 0.04)
}

func TestARightShapeKeepsItsPrecisionAndAWrongOneGivesWay(t *testing.T) {
	const units = 10_000
	straight := gapOf(lineBelief(line, talliesOf(0, units, 0, 1, 2, 3, 4)), 3, 2)
	assert.InDelta(t, 1, straight.Mean, 1e-6)
	assert.Less(t, straight.Variance, 0.4*2/units)

	bent := gapOf(lineBelief(line, talliesOf(0, units, 0, 1, 3, 2, 4)), 3, 2)
	assert.InDelta(t, -1, bent.Mean, 0.002)
	assert.InEpsilon(t, 2.0/units, bent.Variance, 0.01)
}

func TestAShiftBetweenPeriodsIsNoDeparture(t *testing.T) {
	tallies := slices.Concat(talliesOf(0, 1000, 0, 1, 2, 3, 4), talliesOf(1, 10, 50, 51, 52, 53, 54))
	tallies[7].Units = 20_000
	b := lineBelief(line, tallies)
	assert.Greater(t, b.PlainSupport, 3.0)
	assert.InDelta(t, 1, gapOf(b, 2, 1).Mean, 1e-6)
	assert.InDelta(t, 52, b.Fitted()[7], 1e-6)
}

func TestThePlainLogisticFitIsTheMaximumLikelihood(t *testing.T) {
	rates := []float64{0.30, 0.62, 0.80, 0.95, 0.97}
	shape, data := shapeOf(line, talliesOf(0, 100, rates...))
	likelihood := shape.Logistic(data)
	for _, alpha := range []float64{1, 0.25} {
		got := likelihood.PlainLogistic(alpha).Coefficients()
		// There the score is zero, and the covariance is the inverse of the tempered information.
		var score, moment [3]float64
		for j, x := range levels {
			p := 1 / (1 + math.Exp(-got[0].Mean-got[1].Mean*x))
			for power := range 3 {
				score[power] += (rates[j] - p) * math.Pow(x, float64(power))
				moment[power] += alpha * 100 * p * (1 - p) * math.Pow(x, float64(power))
			}
		}
		assert.InDeltaSlice(t, []float64{0, 0}, score[:2], 1e-4)
		assert.InEpsilon(t, math.Sqrt(moment[0]/(moment[0]*moment[2]-moment[1]*moment[1])), got[1].Scale, 0.01)
	}
}

func TestLogisticPeriodsHaveTheirOwnOdds(t *testing.T) {
	rates := func(intercept float64) (rates []float64) {
		for _, x := range levels {
			rates = append(rates, 1/(1+math.Exp(-intercept-x)))
		}
		return rates
	}
	tallies := slices.Concat(talliesOf(0, 20_000, rates(-3)...), talliesOf(1, 500, rates(-1.5)...))
	tallies[6].Units = 100_000
	shape, data := shapeOf(line, tallies)
	likelihood := shape.Logistic(data)
	assert.InDelta(t, 1, likelihood.PlainLogistic(1).Coefficients()[1].Mean, 1e-3)
	assert.Negative(t, linear.MisfitEvidence(likelihood.Probes(shape.terms.NextTerms(), 1)))
}

func TestPointsWithNoConversionsGiveRatesWithinBounds(t *testing.T) {
	shape, data := shapeOf(line, talliesOf(0, 400, 1, 1, 0, 0, 0))
	b := shape.Logistic(data).Posterior(1)
	first, last := b.Estimate(b.Rows[0]), b.Estimate(b.Rows[4])
	assert.True(t, first.Mean > 0.97 && first.Mean < 1 && last.Mean > 0 && last.Mean < 0.03, "%v and %v", first.Mean, last.Mean)
	assert.Greater(t, gapOf(b, 1, 2).Mean/math.Sqrt(gapOf(b, 1, 2).Variance), 10.0)
}

func TestDailyGapsAddUpToTheContrastAndDifferByChance(t *testing.T) {
	const days, runs = 10, 300
	rng, dispersion := rand.New(rand.NewPCG(2, 2)), 0.0
	for range runs {
		tallies := talliesOf(0, 0, 0, 0, 0, 0, 0)
		for j := range tallies {
			tally := &tallies[j]
			for day := range days {
				units := float64(100 * (1 + day%3) * (1 + j))
				mean := 7*float64(day) + levels[j] + rng.NormFloat64()/math.Sqrt(units)
				tally.Days, tally.Units = append(tally.Days, linear.DayTally{Day: int32(day), Units: units, Mean: mean}), tally.Units+units
				tally.Mean += (mean - tally.Mean) * units / tally.Units
			}
		}
		b := lineBelief(line, tallies)
		contrast := gapOf(b, 3, 1)
		gaps := b.Calendar().Gaps(contrast)[0]
		require.Len(t, gaps.Days, days)
		require.InDelta(t, contrast.Mean, gaps.Average().Estimate, 1e-9)
		require.InEpsilon(t, 1/contrast.Variance, gaps.Average().Precision, 1e-9)
		for _, day := range gaps.Days {
			dispersion += day.Precision * (day.Estimate - contrast.Mean) * (day.Estimate - contrast.Mean) / (days - 1) / runs
		}
	}
	assert.InDelta(t, 1, dispersion, 0.08)
}

func TestClimbFindsPeaksAndEdges(t *testing.T) {
	low, high := []float64{0, 10}, []float64{4, 20}
	bowl := func(p []float64) float64 {
		return (p[0]-1.3)*(p[0]-1.3) + (p[0]-1.3)*(p[1]-17)/4 + (p[1]-17)*(p[1]-17)/9
	}
	assert.InDeltaSlice(t, []float64{1.3, 17}, Climb(func(p []float64) float64 { return -bowl(p) }, low, low, high, 1e-9), 1e-6)
	assert.Equal(t, high, Climb(bowl, []float64{3, 19}, low, high, 1e-9))
}

func TestQuietDaysAreEvidenceAgainstWanderingAndNoisyOnesForIt(t *testing.T) {
	evidenceAt := func(noise float64) float64 {
		rng, tallies := rand.New(rand.NewPCG(3, 3)), talliesOf(0, 14*2500, 0, 0, 0, 0, 0)
		for j := range tallies {
			for day := range int32(14) {
				mean := float64(day) + levels[j] + math.Hypot(noise, 0.02)*rng.NormFloat64()
				tallies[j].Days, tallies[j].Mean = append(tallies[j].Days, linear.DayTally{Day: day, Units: 2500, Mean: mean}), tallies[j].Mean+mean/14
			}
		}
		evidence := lineBelief(line, tallies).Calendar().Wander(len(points), 1)
		return floats.Max(evidence[:])
	}
	assert.Less(t, evidenceAt(0), 1.0)
	assert.Greater(t, evidenceAt(0.1), 50.0)
}
