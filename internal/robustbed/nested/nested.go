package nested

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"temper/internal/robustbed/internal/numeric"
)

// Sampler is a model under one design: all that nested Monte Carlo needs.
type Sampler interface {
	// Size gives how many numbers hold the parameters, and how many the data.
	Size() (parameters, data int)
	DrawPrior(rng *rand.Rand, parameters []float64)
	DrawData(rng *rand.Rand, parameters, data []float64)
	// LogLikelihood may leave out what does not depend on the parameters.
	LogLikelihood(parameters, data []float64) float64
}

// Estimator estimates Sibson's α-information from Outer draws x_i of data, and for
// each Inner draws θ_ij from the prior. With w_ij = p(x_i|θ_ij) / mean_j p(x_i|θ_ij),
//
//	Z = mean_i (mean_j w_ij^α)^(1/α)      Ĩ = α/(α−1) · log Z
//
// and at α = 1 the limit, the mean of w log w. Ĩ cannot exceed log Inner.
type Estimator struct {
	Alpha        float64
	Outer, Inner int
}

// shannon is true where the general formula would lose more digits than the limit does.
func (n Estimator) shannon() bool { return n.Alpha > 1-1e-7 }

// Estimate gives one estimate.
func (n Estimator) Estimate(rng *rand.Rand, model Sampler) float64 {
	parameterCount, dataCount := model.Size()
	parameters, data := make([]float64, parameterCount), make([]float64, dataCount)
	logs, terms := make([]float64, n.Inner), make([]float64, n.Outer)
	for i := range terms {
		model.DrawPrior(rng, parameters)
		model.DrawData(rng, parameters, data)
		for j := range logs {
			model.DrawPrior(rng, parameters)
			logs[j] = model.LogLikelihood(parameters, data)
		}
		terms[i] = n.innerTerm(logs)
	}
	if n.shannon() {
		return floats.Sum(terms) / float64(n.Outer)
	}
	return n.Alpha / (n.Alpha - 1) * (floats.LogSumExp(terms) - math.Log(float64(n.Outer)))
}

// innerTerm gives log (mean w^α)^(1/α), or at α = 1 the mean of w log w.
func (n Estimator) innerTerm(logs []float64) float64 {
	peak, count := floats.Max(logs), float64(len(logs))
	var plain, other float64
	for _, logLikelihood := range logs {
		below := logLikelihood - peak
		likelihood := numeric.ExpOrZero(below)
		plain += likelihood
		if n.shannon() {
			other += likelihood * below
		} else {
			other += numeric.ExpOrZero(n.Alpha * below)
		}
	}
	if n.shannon() {
		return other/plain - math.Log(plain/count)
	}
	return math.Log(other/count)/n.Alpha - math.Log(plain/count)
}

// EstimateEach gives one estimate for each model, using all cores. Each has a
// seed of its own from rng, so the results do not depend on the number of cores.
func (n Estimator) EstimateEach(ctx context.Context, rng *rand.Rand, models []Sampler) ([]float64, error) {
	seeds, estimates := make([][2]uint64, len(models)), make([]float64, len(models))
	for i := range seeds {
		seeds[i] = [2]uint64{rng.Uint64(), rng.Uint64()}
	}
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := int(taken.Add(1)) - 1; i < len(models) && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
				estimates[i] = n.Estimate(rand.New(rand.NewPCG(seeds[i][0], seeds[i][1])), models[i])
			}
		})
	}
	workers.Wait()
	return estimates, ctx.Err()
}

// Bound is the PAC-Bayes lower bound on a policy's expected information.
// With probability 1 − δ, for all policies at once,
//
//	E I ≥ E Ĩ − λL²/(2N) − (KL + log(1/δ))/λ
//
// where L = α/((1−α)·Z) is the slope of Ĩ at the smallest Z among the designs.
// That Z is itself estimated, and the bias of the inner means is left out.
type Bound struct {
	// Estimate, Noise and Complexity are the three terms, each as a positive number.
	Estimate, Noise, Complexity float64
}

// Lower is the bound itself.
func (b Bound) Lower() float64 { return b.Estimate - b.Noise - b.Complexity }

// Bound gives the bound on a search's policy. There is none at α = 1, where L is infinite.
func (n Estimator) Bound(found SearchResult, lambda, delta float64) (Bound, bool) {
	if n.shannon() {
		return Bound{}, false
	}
	smallestZ := math.Exp((n.Alpha - 1) / n.Alpha * found.Largest)
	slope := n.Alpha / ((1 - n.Alpha) * smallestZ)
	b := Bound{
		Estimate:   found.Expected,
		Noise:      lambda * slope * slope / (2 * float64(n.Outer)),
		Complexity: (found.KL - math.Log(delta)) / lambda,
	}
	return b, numeric.Usable(b.Noise, b.Complexity)
}
