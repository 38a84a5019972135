// Package nested estimates information by nested Monte Carlo, from nothing but draws and likelihoods, and searches for
// a policy with those estimates.
package nested

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"temper/internal/robustbed/linear"
)

// Sampler is a model under one design: all that nested Monte Carlo needs.
type Sampler struct {
	// Parameters and Data say how many numbers hold each.
	Parameters, Data int
	DrawPrior        func(rng *rand.Rand, parameters []float64)
	// DrawDatum draws one of the data, which are independent given the parameters.
	DrawDatum func(rng *rand.Rand, parameters []float64, index int) float64
	// LogLikelihood may leave out what does not depend on the parameters.
	LogLikelihood func(parameters, data []float64) float64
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
	parameters, data := make([]float64, model.Parameters), make([]float64, model.Data)
	logs, terms := make([]float64, n.Inner), make([]float64, n.Outer)
	for i := range terms {
		model.DrawPrior(rng, parameters)
		for j := range data {
			data[j] = model.DrawDatum(rng, parameters, j)
		}
		for j := range logs {
			model.DrawPrior(rng, parameters)
			logs[j] = model.LogLikelihood(parameters, data)
		}
		terms[i] = n.innerTerm(logs)
	}
	if n.shannon() {
		return floats.Sum(terms) / float64(n.Outer)
	}
	return n.Alpha / (n.Alpha - 1) * logMeanExp(terms)
}

// innerTerm gives log (mean w^α)^(1/α), or at α = 1 the mean of w log w. It overwrites the log likelihoods.
func (n Estimator) innerTerm(logs []float64) (term float64) {
	floats.AddConst(-floats.Max(logs), logs)
	floats.AddConst(-logMeanExp(logs), logs)
	if !n.shannon() {
		floats.Scale(n.Alpha, logs)
		return logMeanExp(logs) / n.Alpha
	}
	for _, logW := range logs {
		term += math.Exp(logW) * logW / float64(len(logs))
	}
	return term
}

func logMeanExp(logs []float64) float64 { return floats.LogSumExp(logs) - math.Log(float64(len(logs))) }

// EstimateEach gives one estimate for each model, using all cores. Each has a
// seed of its own from rng, so the results do not depend on the number of cores.
func (n Estimator) EstimateEach(ctx context.Context, rng *rand.Rand, models []Sampler) ([]float64, error) {
	estimates := make([]float64, len(models))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, model := range models {
		own := rand.New(rand.NewPCG(rng.Uint64(), rng.Uint64()))
		workers.Go(func() error {
			if ctx.Err() == nil {
				estimates[i] = n.Estimate(own, model)
			}
			return ctx.Err()
		})
	}
	return estimates, workers.Wait()
}

// Bound is the PAC-Bayes lower bound on a policy's expected information.
// With probability 1 − δ, for all policies at once,
//
//	E I ≥ E Ĩ − λL²/(2N) − (KL + log(1/δ))/λ
//
// where L = α/((1−α)·Z) is the slope of Ĩ at the smallest Z among the designs.
// That Z is itself estimated, and the bias of the inner means is left out.
type Bound struct {
	// Lower is Estimate less Noise and Complexity: the three terms, each as a positive number.
	Lower      float64 `json:"lower"`
	Estimate   float64 `json:"estimate"`
	Noise      float64 `json:"noise"`
	Complexity float64 `json:"complexity"`
}

// Bound gives the bound on a search's policy. There is none at α = 1, where L is infinite.
func (n Estimator) Bound(found SearchResult, lambda, delta float64) (Bound, bool) {
	if n.shannon() {
		return Bound{}, false
	}
	smallestZ := math.Exp((n.Alpha - 1) / n.Alpha * found.Largest)
	slope := n.Alpha / ((1 - n.Alpha) * smallestZ)
	noise, complexity := lambda*slope*slope/(2*float64(n.Outer)), (found.KL-math.Log(delta))/lambda
	return Bound{found.Expected - noise - complexity, found.Expected, noise, complexity}, linear.Usable(noise, complexity)
}
