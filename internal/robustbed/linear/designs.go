package linear

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// PointDesigns is the choice of how to spread some more units over a list of points.
// The information of a split w is ½ log det(known + Σ w_j φ_j φ_jᵀ) plus a constant,
// in coordinates where that matrix is the identity for the even split.
type PointDesigns struct {
	known    *mat.Dense
	features *mat.Dense
}

// Designs sets out the choice for the next units, given this belief.
func (p *Posterior) Designs(points [][]float64, units float64) PointDesigns {
	return newPointDesigns(p.root, p.weighted(points), math.Sqrt(p.alpha*units)/p.NoiseSD)
}

// FlatDesigns sets out the choice when nothing is known, where α, σ and the number of units do not matter.
func (m Model) FlatDesigns(points [][]float64) PointDesigns {
	return newPointDesigns(NewRoot(len(m.Basis)), m.Fit(nil).featuresOf(points), 1)
}

func newPointDesigns(belief Root, features *mat.Dense, scale float64) PointDesigns {
	count, size := features.Dims()
	features.Scale(scale, features)
	even := NewRoot(size)
	even.merge(1, belief)
	for j := range count {
		even.Add(1/math.Sqrt(float64(count)), features.RawRowView(j), 0)
	}
	known := even.whiten(belief.matrix())
	d := PointDesigns{known: &mat.Dense{}, features: even.whiten(features)}
	d.known.Mul(known.T(), known)
	return d
}

// evaluate gives a split's information over the even split's, and the features in
// coordinates where the split's matrix is the identity. They are nil if it is singular.
func (d PointDesigns) evaluate(split []float64) (float64, *mat.Dense) {
	count, size := d.features.Dims()
	scratch := mat.DenseCopyOf(d.features)
	for j := range count {
		floats.Scale(split[j], scratch.RawRowView(j))
	}
	total := mat.DenseCopyOf(d.known)
	blas64.Gemm(blas.Trans, blas.NoTrans, 1, d.features.RawMatrix(), scratch.RawMatrix(), 1, total.RawMatrix())
	var cholesky mat.Cholesky
	if !Usable(total.RawMatrix().Data...) || !cholesky.Factorize(mat.NewSymDense(size, total.RawMatrix().Data)) {
		return math.Inf(-1), nil
	}
	scratch.Copy(d.features)
	blas64.Trsm(blas.Right, blas.NoTrans, 1, cholesky.RawU().(*mat.TriDense).RawTriangular(), scratch.RawMatrix())
	return cholesky.LogDet() / 2, scratch
}

// PointPolicy is the Gibbs policy over points.
type PointPolicy struct {
	Split []float64
	// KL is the divergence from the even split of the traffic above the floor.
	KL float64
	// Gap bounds, in nats, how far the objective is from its maximum. It is
	// negligible unless λ is so large that the search ran out of steps.
	Gap float64
}

// pointIterate is one candidate of the search for the policy.
type pointIterate struct {
	PointPolicy
	logShares, shares []float64
	objective         float64
	// pull is λ·∂I/∂w − log w less its mean: the way to the Gibbs distribution of this iterate.
	pull []float64
}

// Policy gives the split w = floor + (1 − K·floor)·v for the v that maximises
// I(w) − KL(v‖even)/λ. That is the fixed point v ∝ exp(λ·∂I/∂v).
// If ctx ends, it gives the best split so far.
func (d PointDesigns) Policy(ctx context.Context, lambda, floor float64) PointPolicy {
	count, size := d.features.Dims()
	lambda = max(lambda, 1e-9) // the split is even to every digit shown, and 1/λ stays finite
	now := d.iterate(make([]float64, count), lambda, floor)
	best := now
	// The damping starts where it is safe for the even split, and then follows the
	// curvature met along the last step (Barzilai and Borwein, 1988).
	damping := 1 / (1 + lambda*float64(size)/2)
	for range min(max(2_000_000_000/(count*size*size), 300), 5000) {
		if now.pull == nil || now.Gap < 1e-14*max(1, 1/lambda) || ctx.Err() != nil {
			break
		}
		next := d.iterate(floats.AddScaledTo(make([]float64, count), now.logShares, damping, now.pull), lambda, floor)
		// These steps need not rise each time, but must not stray far below the best.
		if next.objective < best.objective-min(best.Gap, 0.01)-1e-12*max(1, 1/lambda) {
			damping /= 4
			continue
		}
		var length, curvature float64
		for j, share := range now.shares {
			length += share * now.pull[j] * now.pull[j]
			curvature += share * now.pull[j] * (now.pull[j] - next.pull[j])
		}
		if curvature > 0 {
			damping = min(damping*length/curvature, 1)
		}
		if now = next; now.objective > best.objective || now.Gap < best.Gap {
			best = now
		}
	}
	return best.PointPolicy
}

func (d PointDesigns) iterate(logits []float64, lambda, floor float64) pointIterate {
	count := float64(len(logits))
	free := max(1-count*floor, 0)
	floats.AddConst(-floats.LogSumExp(logits), logits)
	it := pointIterate{logShares: logits}
	for _, logShare := range logits {
		share := math.Exp(logShare)
		it.shares, it.Split = append(it.shares, share), append(it.Split, floor+free*share)
		it.KL += share * (logShare + math.Log(count))
	}
	it.KL = max(it.KL, 0)
	information, white := d.evaluate(it.Split)
	if white == nil {
		it.objective = information
		return it
	}
	it.objective = information - it.KL/lambda
	it.pull = make([]float64, len(logits))
	for j, logShare := range logits {
		row := white.RawRowView(j)
		it.pull[j] = lambda*free*floats.Dot(row, row)/2 - logShare
	}
	floats.AddConst(-floats.Dot(it.shares, it.pull), it.pull)
	// I is concave, so its tangent bounds the objective.
	it.Gap = max(floats.LogSumExp(floats.AddTo(slices.Clone(logits), logits, it.pull)), 0) / lambda
	return it
}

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
