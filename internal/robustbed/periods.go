package robustbed

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
)

// Period holds each arm's units, and the sum of their outcomes, over a stretch with one split.
type Period struct {
	// Day is for the caller: Compare ignores it.
	Day         int32
	Units, Sums []float64
}

// PeriodMaker gives a function that makes empty periods. It allocates for several at a time, as a year has thousands.
func PeriodMaker(arms int) func(day int32) Period {
	var spare []float64
	return func(day int32) Period {
		if len(spare) == 0 {
			spare = make([]float64, 32*arms)
		}
		period := Period{Day: day, Units: spare[:arms], Sums: spare[arms : 2*arms]}
		spare = spare[2*arms:]
		return period
	}
}

// Comparison is the least squares fit of outcome = period effect + arm effect.
// Unlike pooled counts, it is not misled when the split and the base rate both
// move. Under a constant split it gives the pooled counts.
type Comparison struct {
	// Units is each arm's effective units, and Sums is that times its adjusted mean.
	Units, Sums []float64

	periods []Period
	// anchor is the largest of the arms that a chain of shared periods connects to each arm.
	anchor []int
	// covariance is that of the arms' distances from their anchors, at unit variance.
	covariance *mat.SymDense
}

// Compare fits the arms' effects: it solves P·d = q, where
//
//	P = Σ_t diag(n_t) − n_t n_tᵀ/N_t      q = Σ_t x_t − n_t X_t/N_t
func Compare(periods []Period, arms int) Comparison {
	c := Comparison{Units: make([]float64, arms), Sums: make([]float64, arms), periods: periods}
	p, q := make([]float64, arms*arms), make([]float64, arms)
	for _, period := range periods {
		units, sum := floats.Sum(period.Units), floats.Sum(period.Sums)
		for k, n := range period.Units {
			if n > 0 {
				c.Units[k] += n
				c.Sums[k] += period.Sums[k]
				q[k] += period.Sums[k] - n/units*sum
				floats.AddScaled(p[k*arms:][:arms], -n/units, period.Units)
			}
		}
	}
	c.anchor = anchors(p, c.Units)
	precision := make([]float64, arms)
	for k := range arms {
		// Each row sums to zero, which gives its diagonal with no digits lost.
		row := p[k*arms:][:arms]
		row[k] = 0
		precision[k] = -floats.Sum(row)
		// A diagonal that strictly dominates keeps Cholesky from failing through rounding.
		row[k] = precision[k] * (1 + 1e-13)
		if c.anchor[k] == k {
			row[k] = 1e100 // holds the anchor's effect at zero
		}
	}
	c.covariance = mat.NewSymDense(arms, p)
	factor, _ := lapack64.Potrf(c.covariance.RawSymmetric())
	lapack64.Potri(factor)
	var effects mat.VecDense
	effects.MulVec(c.covariance, mat.NewVecDense(arms, q))
	c.adjust(precision, effects.RawVector().Data)
	return c
}

// anchors finds the groups of arms that overlap connects, and names each by its arm with the most units.
func anchors(overlap, units []float64) []int {
	arms := len(units)
	anchor := make([]int, arms)
	for k := range anchor {
		anchor[k] = k
		for j := range k {
			kept, merged := anchor[j], anchor[k]
			if overlap[k*arms+j] == 0 || kept == merged {
				continue
			}
			if units[merged] > units[kept] {
				kept, merged = merged, kept
			}
			for i := range k + 1 {
				if anchor[i] == merged {
					anchor[i] = kept
				}
			}
		}
	}
	return anchor
}

// adjust turns the pooled counts into effective ones, group by group.
func (c Comparison) adjust(precision, effect []float64) {
	units, sums := slices.Clone(c.Units), slices.Clone(c.Sums)
	for k := range units {
		if precision[k] == 0 {
			continue
		}
		var others, sumAsArm float64
		for j, n := range units {
			if j != k && c.anchor[j] == c.anchor[k] {
				others += n
				sumAsArm += sums[j] + n*(effect[k]-effect[j])
			}
		}
		group := others + units[k]
		effective, mean := precision[k]*group/others, (sumAsArm+sums[k])/group
		// Under a constant split only rounding tells these from the pooled counts.
		sameUnits := math.Abs(effective-units[k]) <= 1e-12*units[k]
		if !sameUnits || math.Abs(mean*units[k]-sums[k]) > 1e-10*math.Abs(sumAsArm) {
			c.Units[k], c.Sums[k] = effective, mean*effective
		}
	}
}

// Connected says whether a chain of shared periods lets two arms be compared.
func (c Comparison) Connected(j, k int) bool { return c.anchor[j] == c.anchor[k] }

// PairFactor is at least 1, and multiplies the variance of the difference of two
// connected arms: a pair that seldom ran side by side is known less well than
// its effective units suggest.
func (c Comparison) PairFactor(j, k int) float64 {
	variance := c.covariance.At(j, j) + c.covariance.At(k, k) - 2*c.covariance.At(j, k)
	return max(1, variance/(1/c.Units[j]+1/c.Units[k]))
}

// Season is how far two arms stood above their adjusted means in the periods that compare them. Those are mostly
// the evenly split ones, and weigh as in Mantel and Haenszel's ratio. It is 0 for arms that never shared a period.
func (c Comparison) Season(j, k int) float64 {
	var weight, sum float64
	for _, period := range c.periods {
		if n, m := period.Units[j], period.Units[k]; n > 0 && m > 0 {
			weight, sum = weight+n*m/(n+m), sum+(m*period.Sums[j]+n*period.Sums[k])/(n+m)
		}
	}
	if weight == 0 {
		return 0
	}
	return (sum/weight - c.Sums[j]/c.Units[j] - c.Sums[k]/c.Units[k]) / 2
}
