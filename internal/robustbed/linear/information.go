package linear

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"temper/internal/robustbed/internal/numeric"
)

// Gains holds the eigenvalues of HSHᵀ/σ² for a design H and a belief with
// covariance S: the ratio of signal to noise in each direction.
type Gains []float64

// Gains gives the gains of spending units[j] more units at each point. It is nil where they overflow.
func (p *Posterior) Gains(points [][]float64, units []float64) Gains {
	design, features := numeric.NewRoot(len(p.root)), p.fit.featuresOf(points)
	for j, count := range units {
		design.Add(math.Sqrt(count)/p.NoiseSD, features.RawRowView(j), 0)
	}
	return numeric.SquaredSingularValues(p.root.Whiten(design.Matrix()))
}

// Information gives Sibson's α-information, ½ log det(Id + αHSHᵀ/σ²).
func (g Gains) Information(alpha float64) float64 {
	information := 0.0
	for _, gain := range g {
		information += math.Log1p(alpha*gain) / 2
	}
	return information
}

// Rho gives (1 − α)²·∂I/∂α, the size of the ambiguity set for which α is the best answer.
func (g Gains) Rho(alpha float64) float64 {
	slope := 0.0
	for _, gain := range g {
		slope += gain / (1 + alpha*gain) / 2
	}
	return (1 - alpha) * (1 - alpha) * slope
}

// FlatRho is the limit of Gains.Rho as the prior on that many terms becomes flat.
func FlatRho(terms int, alpha float64) float64 {
	return float64(terms) * (1 - alpha) * (1 - alpha) / (2 * alpha)
}

// RealizedInformation gives the Rényi divergence of order α from this posterior,
// which should be the nominal one, to the prior. A flat prior has none.
func (p *Posterior) RealizedInformation(alpha float64) (float64, bool) {
	if p.fit.model.PriorMean == nil {
		return 0, false
	}
	// Where the prior is N(0, Id), the posterior's principal axes are independent.
	prior := p.fit.prior.Matrix()
	shift := mat.NewVecDense(len(p.mean), floats.SubTo(make([]float64, len(p.mean)), p.mean, p.fit.prior.Solve()))
	var whiteShift mat.VecDense
	whiteShift.MulVec(prior, shift)
	spread := p.root.Whiten(prior)
	var svd mat.SVD
	if !numeric.Usable(spread.RawMatrix().Data...) || !svd.Factorize(spread, mat.SVDThinU) {
		return 0, false
	}
	var axes mat.Dense
	svd.UTo(&axes)
	divergence := 0.0
	for i, sd := range svd.Values(nil) {
		distance, narrowing := mat.Dot(axes.ColView(i), &whiteShift), sd*sd-1
		divergence += alpha*distance*distance/(2*(1+(1-alpha)*narrowing)) - math.Log(sd)
		if alpha == 1 {
			divergence += narrowing / 2
		} else {
			divergence += math.Log1p((1-alpha)*narrowing) / (2 * (1 - alpha))
		}
	}
	return max(divergence, 0), numeric.Usable(divergence)
}
