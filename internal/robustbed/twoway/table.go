// Package twoway asks whether arms differ from segment to segment. Its model of an arm's result in a segment is
//
//	the segment's level + the arm's effect + the arm's own effect in that segment
//
// The first two are free. The third is normal, with a size that is averaged over, from none to large.
package twoway

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

const (
	// armPrecision is that of a nearly flat prior on the arms' effects, which lets any table be solved.
	armPrecision = 0.01
	// leastVariance keeps a fit from losing its digits.
	leastVariance = 1e-9
)

// Table holds independent estimates, as fractions of the metric's level. A cell without one has no Precision.
type Table struct {
	Arms int
	// Estimate and Precision hold one segment's arms after another's.
	Estimate, Precision []float64
}

// NewTable gives an empty one.
func NewTable(segments, arms int) Table {
	cells := make([]float64, 2*segments*arms)
	return Table{arms, cells[:segments*arms], cells[segments*arms:]}
}

// fit is the weighted least squares fit of the segments' levels and the arms' effects.
type fit struct {
	// weight and fitted follow the cells, and total has each segment's weight.
	weight, fitted, total []float64
	// logLikelihood has the levels and effects integrated out, and lacks a constant.
	logLikelihood float64

	normal, excess, effect []float64
}

func newFit(t Table) *fit {
	cells, arms := len(t.Estimate), t.Arms
	return &fit{
		weight: make([]float64, cells), fitted: make([]float64, cells), total: make([]float64, cells/arms),
		normal: make([]float64, arms*arms), excess: make([]float64, arms), effect: make([]float64, arms),
	}
}

// solve fits a table whose cells each have a further error of some size.
func (f *fit) solve(t Table, size float64) {
	arms := t.Arms
	clear(f.normal)
	clear(f.excess)
	var deviance float64
	for s := range f.total {
		weights, estimates := f.weight[s*arms:][:arms], t.Estimate[s*arms:][:arms]
		for k, precision := range t.Precision[s*arms:][:arms] {
			weights[k] = precision / (1 + precision*(size*size+leastVariance))
		}
		if f.total[s] = floats.Sum(weights); f.total[s] == 0 {
			continue
		}
		mean := floats.Dot(weights, estimates) / f.total[s]
		deviance += math.Log(f.total[s])
		for k, weight := range weights {
			if weight == 0 {
				continue
			}
			gap := estimates[k] - mean
			deviance += weight*gap*gap - math.Log(weight)
			f.excess[k] += weight * gap
			f.normal[k*arms+k] += weight
			floats.AddScaled(f.normal[k*arms+k:(k+1)*arms], -weight/f.total[s], weights[k:])
		}
	}
	for k := range arms {
		f.normal[k*arms+k] += armPrecision
	}
	root, _ := lapack64.Potrf(blas64.Symmetric{N: arms, Stride: arms, Data: f.normal, Uplo: blas.Upper})
	copy(f.effect, f.excess)
	lapack64.Potrs(root, blas64.General{Rows: arms, Cols: 1, Stride: 1, Data: f.effect})
	for k := range arms {
		deviance += 2*math.Log(root.Data[k*arms+k]) - f.effect[k]*f.excess[k]
	}
	f.logLikelihood = -deviance / 2
	for s, total := range f.total {
		var level float64
		if weights := f.weight[s*arms:][:arms]; total > 0 {
			level = (floats.Dot(weights, t.Estimate[s*arms:][:arms]) - floats.Dot(weights, f.effect)) / total
		}
		for k, effect := range f.effect {
			f.fitted[s*arms+k] = level + effect
		}
	}
}

// Overlap adds up how much an arm was compared with others, over several groups of arms that each have their own level.
type Overlap struct{ Own, Compared float64 }

// Add takes the arm's weight in one group, and that of the whole group.
func (o *Overlap) Add(own, all float64) {
	if own > 0 {
		o.Own, o.Compared = o.Own+own, o.Compared+own*(1-own/all)
	}
}

// effective fills in the weight with which each arm would be as well compared in a single group.
func effective(weights []float64, arms []Overlap) []float64 {
	var all float64
	for _, arm := range arms {
		all += arm.Own
	}
	clear(weights)
	for k, arm := range arms {
		if arm.Compared > 1e-12*all {
			weights[k] = arm.Compared * all / (all - arm.Own)
		}
	}
	return weights
}
