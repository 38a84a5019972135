package nested

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/robustbed"
)

// ArmSampler is the conversion model with whole numbers of Units on arms with
// these Priors. Its parameters are each arm's log rate and log (1 − rate).
type ArmSampler struct {
	Priors []robustbed.Beta
	Units  []float64
}

// Size gives two parameters and one count for each arm.
func (a ArmSampler) Size() (parameters, data int) { return 2 * len(a.Priors), len(a.Priors) }

// DrawPrior draws each rate as a ratio of gamma variates.
func (a ArmSampler) DrawPrior(rng *rand.Rand, parameters []float64) {
	for k, prior := range a.Priors {
		x, y := drawGamma(rng, prior.A), drawGamma(rng, prior.B)
		parameters[2*k], parameters[2*k+1] = math.Log(x/(x+y)), math.Log(y/(x+y))
	}
}

// drawGamma never gives zero, as a small shape otherwise does by underflow.
func drawGamma(rng *rand.Rand, shape float64) float64 {
	return max(distuv.Gamma{Alpha: shape, Beta: 1, Src: rng}.Rand(), 1e-280)
}

// DrawData draws each arm's conversions.
func (a ArmSampler) DrawData(rng *rand.Rand, parameters, data []float64) {
	for k, units := range a.Units {
		data[k] = distuv.Binomial{N: units, P: math.Exp(parameters[2*k]), Src: rng}.Rand()
	}
}

// LogLikelihood is binomial.
func (a ArmSampler) LogLikelihood(parameters, data []float64) float64 {
	total := 0.0
	for k, units := range a.Units {
		total += data[k]*parameters[2*k] + (units-data[k])*parameters[2*k+1]
	}
	return total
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
	return ArmSampler{Priors: a.Priors, Units: units}
}

// Best gives each arm's steps.
func (ArmSpace) Best(scores [][]float64) []int {
	design, _ := robustbed.BestDesign(scores)
	return design
}
