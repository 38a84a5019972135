package linear

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Best places steps, each an equal part of the traffic above the floor, for the most
// information. It places them one by one, and then moves them until no single move
// gains (Fedorov's exchange), which ends at a local optimum. With nothing known it
// needs at least as many steps as terms. If ctx ends, the result is of no use.
func (d PointDesigns) Best(ctx context.Context, steps int, floor float64) []int {
	count, _ := d.features.Dims()
	design := make([]int, count)
	step := (1 - float64(count)*floor) / float64(steps)
	// A trace of traffic everywhere gives the first steps something to add to.
	trace := 1e-7 * step / float64(count)
	_, white := d.evaluate(slices.Repeat([]float64{floor + trace}, count))
	if white == nil {
		white = mat.DenseCopyOf(d.features)
	}
	x := exchange{white: white, variance: make([]float64, count), covariance: make([]float64, count)}
	x.add(0, 0)
	for range steps {
		if ctx.Err() != nil {
			return design
		}
		j := floats.MaxIdx(x.variance)
		design[j]++
		x.add(j, step)
	}
	// Later passes gain less than the last digit that anyone reads.
	const passes = 20
	for range passes {
		if !x.improve(ctx, design, step) {
			break
		}
	}
	return design
}

// exchange keeps the points' features in coordinates where the design's matrix is the identity.
type exchange struct {
	white                *mat.Dense
	variance, covariance []float64
}

// relate fills in each point's covariance with point i.
func (x exchange) relate(i int) {
	for j := range x.covariance {
		x.covariance[j] = floats.Dot(x.white.RawRowView(i), x.white.RawRowView(j))
	}
}

// add gives point i more of the traffic, or less.
func (x exchange) add(i int, share float64) {
	x.relate(i)
	direction := slices.Clone(x.white.RawRowView(i))
	growth := math.Sqrt(1 + share*x.covariance[i])
	for j, covariance := range x.covariance {
		row := x.white.RawRowView(j)
		floats.AddScaled(row, -covariance*share/(growth*(1+growth)), direction)
		x.variance[j] = floats.Dot(row, row)
	}
}

// improve makes the best move from each point that has a step, and reports whether any gained.
func (x exchange) improve(ctx context.Context, design []int, step float64) (moved bool) {
	for from := range design {
		if design[from] == 0 || ctx.Err() != nil {
			continue
		}
		x.relate(from)
		to, most := from, 1+1e-9
		for j, covariance := range x.covariance {
			// The factor by which the move multiplies the determinant.
			if gain := (1+step*x.variance[j])*(1-step*x.variance[from]) + step*step*covariance*covariance; gain > most {
				to, most = j, gain
			}
		}
		if to != from {
			x.add(to, step)
			x.add(from, -step)
			design[from], design[to], moved = design[from]-1, design[to]+1, true
		}
	}
	return moved
}
