package nested

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/robustbed"
	"temper/internal/robustbed/linear"
)

// LinearSampler is the linear model with a Gaussian belief as its prior, and units[j] units at each point. Its parameters
// are those of drawNormals. Its data are each point's mean outcome, less the expected one, in units of that mean's noise.
func LinearSampler(p *linear.Posterior, points [][]float64, units []float64) Sampler {
	loadings := p.Loadings(points)
	for j, count := range units {
		floats.Scale(math.Sqrt(count)/p.NoiseSD, loadings.RawRowView(j))
	}
	s := Sampler{Parameters: len(p.Fit.Basis), Data: len(points), DrawPrior: drawNormals}
	s.DrawDatum = func(rng *rand.Rand, parameters []float64, j int) float64 {
		return floats.Dot(loadings.RawRowView(j), parameters) + rng.NormFloat64()
	}
	s.LogLikelihood = func(parameters, data []float64) (total float64) {
		for j, outcome := range data {
			residual := outcome - floats.Dot(loadings.RawRowView(j), parameters)
			total -= residual * residual / 2
		}
		return total
	}
	return s
}

// logisticSampler is LinearSampler for a belief about logits, and whole numbers of units. Its data are each point's conversions.
func logisticSampler(p *linear.Posterior, points [][]float64, units []float64) Sampler {
	logits, loadings := p.Predict(points), p.Loadings(points)
	s := Sampler{Parameters: len(p.Fit.Basis), Data: len(points), DrawPrior: drawNormals}
	s.DrawDatum = func(rng *rand.Rand, parameters []float64, j int) float64 {
		rate, _ := robustbed.Logistic(logits[j].Mean + floats.Dot(loadings.RawRowView(j), parameters))
		// gonum's draw needs a rate strictly between 0 and 1.
		return distuv.Binomial{N: units[j], P: min(max(rate, 1e-15), 1-1e-15), Src: rng}.Rand()
	}
	s.LogLikelihood = func(parameters, data []float64) (total float64) {
		for j, conversions := range data {
			logit := logits[j].Mean + floats.Dot(loadings.RawRowView(j), parameters)
			total += conversions*logit - units[j]*(max(logit, 0)+math.Log1p(math.Exp(-math.Abs(logit))))
		}
		return total
	}
	return s
}

// drawNormals draws the coefficients in coordinates where the belief is N(0, Id).
func drawNormals(rng *rand.Rand, parameters []float64) {
	for i := range parameters {
		parameters[i] = rng.NormFloat64()
	}
}

// boxCells is how many ranges a factor is cut into. A policy's density is level within each.
const boxCells = 128

// BoxSpace is every way to place len(Units) points anywhere in a model's
// box, with Units[j] units at each. π₀ is uniform. The coordinates are the first
// point's factors, then the second's, and so on.
type BoxSpace struct {
	// Belief must be Gaussian.
	Belief *linear.Posterior
	Units  []float64
}

// cellEdge gives a place among the cells as a part of the factor's range.
// The cells narrow toward the ends, where the best designs lie.
func cellEdge(cell float64) float64 { return (1 - math.Cos(math.Pi*cell/boxCells)) / 2 }

// Shape gives the middles of the cells.
func (b BoxSpace) Shape() (coordinates int, places []float64) {
	return len(b.Units) * len(b.Belief.Fit.Low), floats.Span(make([]float64, boxCells), 0.5/boxCells, 1-0.5/boxCells)
}

// Gibbs draws each coordinate on its own.
func (b BoxSpace) Gibbs(scores [][]float64, lambda float64) SpacePolicy {
	var policy SpacePolicy
	cumulative := make([][]float64, len(scores))
	for c := range scores {
		logs := make([]float64, boxCells)
		for cell := range logs {
			logs[cell] = math.Log(cellEdge(float64(cell+1))-cellEdge(float64(cell))) + lambda*scores[c][cell]
		}
		logTotal, total := floats.LogSumExp(logs), 0.0
		for cell := range logs {
			chance := math.Exp(logs[cell] - logTotal)
			total += chance
			cumulative[c] = append(cumulative[c], total)
			policy.KL += chance * (lambda*scores[c][cell] - logTotal)
		}
	}
	policy.KL = max(policy.KL, 0)
	policy.Draw = func(rng *rand.Rand) []int {
		design := make([]int, len(cumulative))
		for c := range design {
			design[c], _ = slices.BinarySearch(cumulative[c][:boxCells-1], rng.Float64())
		}
		return design
	}
	return policy
}

// Points draws a design's points uniformly from its cells. With no rng it
// takes the middle of each cell, or the end of the range for the outermost.
func (b BoxSpace) Points(rng *rand.Rand, design []int) [][]float64 {
	low, high, values := b.Belief.Fit.Low, b.Belief.Fit.High, make([]float64, len(design))
	for c, cell := range design {
		part := cellEdge(float64(cell) + 0.5)
		if rng != nil {
			part = distuv.Uniform{Min: cellEdge(float64(cell)), Max: cellEdge(float64(cell + 1)), Src: rng}.Rand()
		} else if cell == 0 || cell == boxCells-1 {
			part = float64(min(cell, 1))
		}
		values[c] = (1-part)*low[c%len(low)] + part*high[c%len(low)]
	}
	return slices.Collect(slices.Chunk(values, len(low)))
}

// Sampler takes each coordinate's cell.
func (b BoxSpace) Sampler(rng *rand.Rand, design []int) Sampler {
	if b.Belief.Fit.Logistic {
		return logisticSampler(b.Belief, b.Points(rng, design), b.Units)
	}
	return LinearSampler(b.Belief, b.Points(rng, design), b.Units)
}

// Best gives each coordinate's best cell.
func (BoxSpace) Best(scores [][]float64) []int {
	design := make([]int, len(scores))
	for c := range design {
		design[c] = floats.MaxIdx(scores[c])
	}
	return design
}

// armSampler is the conversion model with whole numbers of units on arms with these priors.
// Its parameters are each arm's log rate and log (1 − rate), and its data each arm's conversions.
func armSampler(priors []robustbed.Beta, units []float64) Sampler {
	s := Sampler{Parameters: 2 * len(priors), Data: len(priors)}
	s.DrawPrior = func(rng *rand.Rand, parameters []float64) {
		for k, prior := range priors {
			x, y := drawGamma(rng, prior.A), drawGamma(rng, prior.B)
			parameters[2*k], parameters[2*k+1] = math.Log(x/(x+y)), math.Log(y/(x+y))
		}
	}
	s.DrawDatum = func(rng *rand.Rand, parameters []float64, k int) float64 {
		return distuv.Binomial{N: units[k], P: math.Exp(parameters[2*k]), Src: rng}.Rand()
	}
	s.LogLikelihood = func(parameters, data []float64) (total float64) {
		for k, conversions := range data {
			total += conversions*parameters[2*k] + (units[k]-conversions)*parameters[2*k+1]
		}
		return total
	}
	return s
}

// drawGamma never gives zero, as a small shape otherwise does by underflow.
func drawGamma(rng *rand.Rand, shape float64) float64 {
	return max(distuv.Gamma{Alpha: shape, Beta: 1, Src: rng}.Rand(), 1e-280)
}

// ArmSpace is every way to share some steps among arms.
type ArmSpace struct {
	Priors []robustbed.Beta
	// Weights is as for NewGibbs.
	Weights []float64
	// Units[s] is the whole number of units that an arm gets for s steps, from none to all.
	Units []float64
}

// Shape spreads out the ends, where an arm's information changes fastest.
func (a ArmSpace) Shape() (coordinates int, places []float64) {
	for s := range a.Units {
		places = append(places, math.Acos(1-2*float64(s)/float64(len(a.Units)-1))/math.Pi)
	}
	return len(a.Priors), places
}

// Gibbs is exact, by convolution.
func (a ArmSpace) Gibbs(scores [][]float64, lambda float64) SpacePolicy {
	policy := robustbed.NewGibbs(scores, a.Weights, lambda)
	return SpacePolicy{Draw: policy.Draw, MeanShare: policy.MeanShare, KL: policy.KL}
}

// Sampler takes each arm's steps.
func (a ArmSpace) Sampler(_ *rand.Rand, design []int) Sampler {
	units := make([]float64, len(design))
	for k, steps := range design {
		units[k] = a.Units[steps]
	}
	return armSampler(a.Priors, units)
}

// Best gives each arm's steps.
func (ArmSpace) Best(scores [][]float64) []int { return robustbed.BestDesign(scores) }
