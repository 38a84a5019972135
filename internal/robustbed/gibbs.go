package robustbed

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Gibbs is the policy π(design) ∝ π₀(design)·exp(λ·I(design)) over every way to
// share a number of steps among arms. I is a sum over arms, so everything about
// π follows exactly from convolutions, in time arms × steps².
type Gibbs struct {
	// MeanShare is each arm's expected share of the steps.
	MeanShare           []float64
	ExpectedInformation float64
	// KL is the divergence from π to π₀.
	KL float64

	// logFactor[k][s] is arm k's part of the log weight of a design that gives it s steps.
	logFactor [][]float64
	// logBefore[k][s] sums the weights of all ways to give s steps to the arms before k.
	logBefore [][]float64
}

// NewGibbs solves the policy. information[k][s] is what arm k gives for s steps,
// from 0 to all of them, which must be at least 1. With nil weights π₀ is
// uniform over designs, and otherwise multinomial with those weights, not all 0.
func NewGibbs(information [][]float64, weights []float64, lambda float64) Gibbs {
	arms, steps := len(information), len(information[0])-1
	logFactor, logBaseScale := logBase(arms, steps, weights)
	for k := range logFactor {
		floats.AddScaled(logFactor[k], lambda, information[k])
	}
	logScale := logBaseScale + tilt(logFactor)

	g := Gibbs{MeanShare: make([]float64, arms), logFactor: logFactor, logBefore: make([][]float64, arms)}
	for k := 1; k < arms; k++ {
		g.logBefore[k] = logConvolve(g.logBefore[k-1], logFactor[k-1])
	}
	var logAfter []float64
	var logNormaliser float64
	marginal := make([]float64, steps+1)
	for k := arms - 1; k >= 0; k-- {
		logNormaliser = stepChances(marginal, logFactor[k], logConvolve(g.logBefore[k], logAfter))
		for s, chance := range marginal {
			g.MeanShare[k] += chance * float64(s) / float64(steps)
			g.ExpectedInformation += chance * information[k][s]
		}
		if k > 0 {
			logAfter = logConvolve(logAfter, logFactor[k])
		}
	}
	floats.Scale(1/floats.Sum(g.MeanShare), g.MeanShare)
	g.KL = max(lambda*g.ExpectedInformation-logNormaliser-logScale, 0)
	return g
}

// Draw gives each arm's steps in a design drawn exactly from the policy.
func (g Gibbs) Draw(rng *rand.Rand) []int {
	design := make([]int, len(g.logFactor))
	left := len(g.logFactor[0]) - 1
	chances := make([]float64, left+1)
	for k := len(design) - 1; k > 0; k-- {
		stepChances(chances[:left+1], g.logFactor[k], g.logBefore[k])
		for u := rng.Float64(); design[k] < left && u >= chances[design[k]]; design[k]++ {
			u -= chances[design[k]]
		}
		left -= design[k]
	}
	design[0] = left
	return design
}

// BestDesign gives each arm's steps in the design with the most information. Its argument is that of NewGibbs.
func BestDesign(information [][]float64) []int {
	arms, steps := len(information), len(information[0])-1
	best := information[0]
	choice := make([][]int, arms)
	for k := 1; k < arms; k++ {
		next := make([]float64, steps+1)
		choice[k] = make([]int, steps+1)
		for total := range next {
			next[total], choice[k][total] = bestSplitOf(information[k][:total+1], best[:total+1])
		}
		best = next
	}
	design := make([]int, arms)
	design[0] = steps
	for k := arms - 1; k > 0; k-- {
		design[k] = choice[k][design[0]]
		design[0] -= design[k]
	}
	return design
}

// bestSplitOf finds the s with the largest f[s] + g[last−s].
func bestSplitOf(f, g []float64) (most float64, at int) {
	most = math.Inf(-1)
	for s, x := range f {
		if sum := x + g[len(g)-1-s]; sum > most {
			most, at = sum, s
		}
	}
	return most, at
}

// logBase writes log π₀(design) as logScale plus one term for each arm.
func logBase(arms, steps int, weights []float64) (logFactor [][]float64, logScale float64) {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	logFactor = make([][]float64, arms)
	for k := range logFactor {
		logFactor[k] = make([]float64, steps+1)
	}
	if weights == nil {
		return logFactor, logFactorial(steps) + logFactorial(arms-1) - logFactorial(steps+arms-1)
	}
	logTotal := math.Log(floats.Sum(weights))
	for k, weight := range weights {
		logShare := math.Log(weight) - logTotal
		for s := 1; s <= steps; s++ {
			logFactor[k][s] = float64(s)*logShare - logFactorial(s)
		}
	}
	return logFactor, logFactorial(steps)
}

// tilt subtracts one slope from every arm's log factors and scales each to a
// peak of 1, and gives the log of what that takes from every design's weight.
// With the slope at the greedy optimum the likely designs lie near the peaks,
// which lets logConvolve work outside logs.
func tilt(logFactor [][]float64) (logScale float64) {
	steps := len(logFactor[0]) - 1
	taken := make([]int, len(logFactor))
	var slope float64
	for range steps {
		steepest := 0
		slope = math.Inf(-1)
		for k, f := range logFactor {
			if gain := f[taken[k]+1] - f[taken[k]]; gain > slope {
				steepest, slope = k, gain
			}
		}
		taken[steepest]++
	}
	logScale = slope * float64(steps)
	for _, f := range logFactor {
		for s := range f {
			f[s] -= slope * float64(s)
		}
		peak := floats.Max(f)
		floats.AddConst(-peak, f)
		logScale += peak
	}
	return logScale
}

// stepChances fills in the chance that an arm takes s of len(chances)−1 steps
// and the others the rest, and gives the log of the normaliser.
func stepChances(chances, logFactor, logOthers []float64) float64 {
	last := len(chances) - 1
	if logOthers == nil {
		clear(chances)
		chances[last] = 1
		return logFactor[last]
	}
	peak, _ := bestSplitOf(logFactor[:last+1], logOthers[:last+1])
	for s := range chances {
		chances[s] = expOrZero(logFactor[s] + logOthers[last-s] - peak)
	}
	total := floats.Sum(chances)
	floats.Scale(1/total, chances)
	return peak + math.Log(total)
}

// logConvolve convolves two sequences given by their logs, up to their common
// length. nil is the sequence of no arms. It multiplies plain numbers, and
// goes back to logs for each sum that is too small to trust.
func logConvolve(logF, logG []float64) []float64 {
	if logF == nil {
		return logG
	}
	if logG == nil {
		return logF
	}
	size := len(logF)
	peakF, peakG := floats.Max(logF), floats.Max(logG)
	buffer := make([]float64, 3*size)
	result, f, reversedG := buffer[:size:size], buffer[size:2*size], buffer[2*size:]
	for s := range f {
		f[s], reversedG[s] = expOrZero(logF[s]-peakF), expOrZero(logG[s]-peakG)
	}
	slices.Reverse(reversedG)
	for total := range result {
		if sum := floats.Dot(f[:total+1], reversedG[size-1-total:]); sum > 1e-130 {
			result[total] = math.Log(sum) + peakF + peakG
		} else {
			result[total] = logDotReversed(logF[:total+1], logG[:total+1])
		}
	}
	return result
}

// logDotReversed is log Σ_s exp(f[s] + g[last−s]).
func logDotReversed(f, g []float64) float64 {
	peak, _ := bestSplitOf(f, g)
	var sum float64
	for s, x := range f {
		if below := x + g[len(g)-1-s] - peak; below > -36 {
			sum += math.Exp(below)
		}
	}
	return peak + math.Log(sum)
}
