package nested

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/robustbed"
	"temper/internal/robustbed/linear"
)

// linearSampler is the linear model under one design. Its parameters are the
// coefficients in coordinates where the belief is N(0, Id). Its data are each
// point's mean outcome, less the expected one, in units of that mean's noise.
type linearSampler struct{ loadings *mat.Dense }

// LinearSampler gives the model with a belief, which must be Gaussian, as its prior and units[j] units at each point.
func LinearSampler(p *linear.Posterior, points [][]float64, units []float64) Sampler {
	loadings := p.Predict(points).Loadings
	for j, count := range units {
		floats.Scale(math.Sqrt(count)/p.NoiseSD, loadings.RawRowView(j))
	}
	return linearSampler{loadings}
}

func (l linearSampler) Size() (parameters, data int) {
	data, parameters = l.loadings.Dims()
	return parameters, data
}

func (linearSampler) DrawPrior(rng *rand.Rand, parameters []float64) {
	for i := range parameters {
		parameters[i] = rng.NormFloat64()
	}
}

func (l linearSampler) DrawData(rng *rand.Rand, parameters, data []float64) {
	for j := range data {
		data[j] = floats.Dot(l.loadings.RawRowView(j), parameters) + rng.NormFloat64()
	}
}

func (l linearSampler) LogLikelihood(parameters, data []float64) float64 {
	total := 0.0
	for j, outcome := range data {
		residual := outcome - floats.Dot(l.loadings.RawRowView(j), parameters)
		total -= residual * residual / 2
	}
	return total
}

// logisticSampler is the logistic model under one design, with the same parameters. Its data are each point's conversions.
type logisticSampler struct {
	linearSampler
	logits, units []float64
}

// LogisticSampler is LinearSampler for a belief about logits, and whole numbers of units.
func LogisticSampler(p *linear.Posterior, points [][]float64, units []float64) Sampler {
	logits := p.Predict(points)
	return logisticSampler{linearSampler{logits.Loadings}, logits.Means, units}
}

func (l logisticSampler) logit(parameters []float64, point int) float64 {
	return l.logits[point] + floats.Dot(l.loadings.RawRowView(point), parameters)
}

func (l logisticSampler) DrawData(rng *rand.Rand, parameters, data []float64) {
	for j, units := range l.units {
		rate, _ := robustbed.Logistic(l.logit(parameters, j))
		// gonum's draw needs a rate strictly between 0 and 1.
		data[j] = distuv.Binomial{N: units, P: min(max(rate, 1e-15), 1-1e-15), Src: rng}.Rand()
	}
}

func (l logisticSampler) LogLikelihood(parameters, data []float64) float64 {
	total := 0.0
	for j, conversions := range data {
		logit := l.logit(parameters, j)
		total += conversions*logit - l.units[j]*(max(logit, 0)+math.Log1p(math.Exp(-math.Abs(logit))))
	}
	return total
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
	// Logistic says that the belief is about the logit of a rate.
	Logistic bool
}

// cellEdge gives a place among the cells as a part of the factor's range.
// The cells narrow toward the ends, where the best designs lie.
func cellEdge(cell float64) float64 { return (1 - math.Cos(math.Pi*cell/boxCells)) / 2 }

// Shape gives the middles of the cells.
func (b BoxSpace) Shape() (coordinates int, places []float64) {
	return len(b.Units) * len(b.Belief.Model().Low), floats.Span(make([]float64, boxCells), 0.5/boxCells, 1-0.5/boxCells)
}

// value turns a part of a coordinate's range into the user's units.
func (b BoxSpace) value(coordinate int, part float64) float64 {
	m := b.Belief.Model()
	factor := coordinate % len(m.Low)
	return (1-part)*m.Low[factor] + part*m.High[factor]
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
	values := make([]float64, len(design))
	for c, cell := range design {
		switch {
		case rng != nil:
			values[c] = b.value(c, distuv.Uniform{Min: cellEdge(float64(cell)), Max: cellEdge(float64(cell + 1)), Src: rng}.Rand())
		case cell == 0 || cell == boxCells-1:
			values[c] = b.value(c, float64(min(cell, 1)))
		default:
			values[c] = b.value(c, cellEdge(float64(cell)+0.5))
		}
	}
	return slices.Collect(slices.Chunk(values, len(b.Belief.Model().Low)))
}

// Sampler takes each coordinate's cell.
func (b BoxSpace) Sampler(rng *rand.Rand, design []int) Sampler {
	if b.Logistic {
		return LogisticSampler(b.Belief, b.Points(rng, design), b.Units)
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
