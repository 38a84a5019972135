package study

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/robustbed"
	"temper/internal/robustbed/linear"
)

// The paper's misspecified A/B test: the rates do not come from the priors, and
// the counts are about three times as spread out as binomial ones.
var (
	assumedPriors = []robustbed.Beta{{A: 2, B: 2}, {A: 50, B: 50}}
	trueRates     = []robustbed.Beta{{A: 1, B: 1}, {A: 5000, B: 5000}}
)

const (
	armUnits    = 2500
	countPower  = 0.1
	robustAlpha = 0.05
)

// drawArm draws an arm's true rate, and conversions in proportion to the binomial's mass to countPower.
func drawArm(rng *rand.Rand, arm int, units float64) (rate, conversions float64) {
	rate = distuv.Beta{Alpha: trueRates[arm].A, Beta: trueRates[arm].B, Src: rng}.Rand()
	logs := make([]float64, int(units)+1)
	for k := 1; k < len(logs); k++ {
		logs[k] = logs[k-1] + countPower*math.Log((units-float64(k-1))/float64(k)*rate/(1-rate))
	}
	peak := floats.Max(logs)
	for k := range logs {
		logs[k] = math.Exp(logs[k] - peak)
	}
	return rate, distuv.NewCategorical(logs, rng).Rand()
}

// The linear studies fit a line on seven levels, and assume N(0, Id) coefficients and a noise sd of 1.
var (
	assumedLine = linear.Model{
		Basis: linear.NewBasis(1, false, false), Low: []float64{-1}, High: []float64{1},
		PriorMean: []float64{0, 0}, PriorCovariance: [][]float64{{1, 0}, {0, 1}}, NoiseSD: 1,
	}
	lineLevels = floats.Span(make([]float64, 7), -1, 1)
)

const (
	unitsALevel = 57
	lineAlpha   = 0.1
)

// lineNoise is how the true noise departs from the assumed.
type lineNoise struct {
	name string
	draw func(rng *rand.Rand, x float64) float64
}

var (
	heavyNoise = lineNoise{"Student t noise, 3 degrees of freedom", func(rng *rand.Rand, _ float64) float64 {
		return distuv.StudentsT{Sigma: 1, Nu: 3, Src: rng}.Rand()
	}}
	unevenNoise = lineNoise{"noise sd 0.2 + 3x^4", func(rng *rand.Rand, x float64) float64 {
		return (0.2 + 3*x*x*x*x) * rng.NormFloat64()
	}}
)

// drawLine draws true coefficients from the assumed prior, and outcomes with the true noise.
func drawLine(rng *rand.Rand, noise lineNoise) (truth []float64, tallies []linear.PointTally) {
	truth = []float64{rng.NormFloat64(), rng.NormFloat64()}
	outcomes := make([]float64, unitsALevel)
	for _, x := range lineLevels {
		for i := range outcomes {
			outcomes[i] = truth[0] + truth[1]*x + noise.draw(rng, x)
		}
		mean, variance := stat.PopMeanVariance(outcomes, nil)
		tallies = append(tallies, linear.PointTally{Point: []float64{x}, Units: unitsALevel, Mean: mean, Spread: variance * unitsALevel})
	}
	return truth, tallies
}

// informationBySplit gives the exact information of each number of units on the first of two arms.
func informationBySplit(priors []robustbed.Beta, units int, alpha float64) (first, information []float64) {
	first = floats.Span(make([]float64, units+1), 0, float64(units))
	for _, n := range first {
		information = append(information, priors[0].Information(n, alpha)+priors[1].Information(float64(units)-n, alpha))
	}
	return first, information
}
