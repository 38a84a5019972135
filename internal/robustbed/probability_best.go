package robustbed

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
)

// ProbabilityBest gives each belief's probability of being the highest, and how
// far it is expected to fall short of the highest. The beliefs are independent
// and of one kind. Probabilities come from quadrature, and are good to 1e-6.
func ProbabilityBest(beliefs []Belief) (probability, expectedLoss []float64) {
	arms := make([]descent, len(beliefs))
	top, bottom, bestMean := math.Inf(-1), math.Inf(-1), math.Inf(-1)
	for k, belief := range beliefs {
		arms[k] = descent{density: belief.density(), below: 1}
		low, high := arms[k].support()
		arms[k].high = high
		top, bottom, bestMean = max(top, high), max(bottom, low), max(bestMean, belief.Mean())
	}

	// Going down from the top, each arm's distribution function is the running
	// integral of its density. Below the highest low end, no arm can be highest.
	probability = make([]float64, len(beliefs))
	var gainOverBestMean float64
	for top > bottom {
		width := nextPanelWidth(arms, top)
		var allBelow, winning [panelNodes]float64
		for i := range allBelow {
			allBelow[i] = panelRule.weight[i] * width
		}
		for k := range arms {
			if top <= arms[k].high {
				arms[k].cross(top, width)
				floats.Mul(allBelow[:], arms[k].nodeBelow[:])
			}
		}
		for k := range arms {
			for i, hazard := range arms[k].nodeHazard {
				probability[k] += hazard * allBelow[i]
				winning[i] += hazard * allBelow[i]
			}
		}
		for i, chance := range winning {
			gainOverBestMean += chance * (arms[0].outcome(top-width*panelRule.depth[i]) - bestMean)
		}
		top -= width
	}

	total := floats.Sum(probability)
	expectedLoss = make([]float64, len(beliefs))
	for k, belief := range beliefs {
		probability[k] /= total
		expectedLoss[k] = bestMean - belief.Mean() + max(gainOverBestMean/total, 0)
	}
	return probability, expectedLoss
}

// nextPanelWidth is the widest panel below top that every arm allows. An arm
// that the panel would reach starts at once if it can bear the width, and
// otherwise ends the panel at its own high end.
func nextPanelWidth(arms []descent, top float64) float64 {
	width := math.Inf(1)
	for k := range arms {
		arm := &arms[k]
		if top <= arm.high {
			width = min(width, arm.panelWidth(top))
		} else if top-arm.high < width {
			width = min(width, max(top-arm.high, arm.panelWidth(arm.high)))
		}
	}
	for k := range arms {
		if top-width < arms[k].high {
			arms[k].high = max(arms[k].high, top)
		}
	}
	return width
}

// descent follows one arm's distribution function downward.
type descent struct {
	density
	high float64
	// below is the probability under the current panel, and nodeBelow under each of its nodes.
	below     float64
	nodeBelow [panelNodes]float64
	// nodeHazard is the density at each node over nodeBelow.
	nodeHazard [panelNodes]float64
}

func (d *descent) cross(top, width float64) {
	var heights [panelNodes]float64
	for i, depth := range panelRule.depth {
		heights[i] = d.at(top - width*depth)
	}
	for i, height := range heights {
		d.nodeBelow[i] = max(d.below-width*floats.Dot(panelRule.partial[i][:], heights[:]), 1e-12)
		d.nodeHazard[i] = height / d.nodeBelow[i]
	}
	d.below -= width * floats.Dot(panelRule.weight[:], heights[:])
}

// upperQuantile finds the point that has the given probability above it.
func upperQuantile(d density, probability float64) float64 {
	massBelow := func(top, width float64) (mass float64) {
		for i, depth := range panelRule.depth {
			mass += width * panelRule.weight[i] * d.at(top-width*depth)
		}
		return mass
	}
	low, top := d.support()
	for top > low {
		width := d.panelWidth(top)
		mass := massBelow(top, width)
		if mass >= probability {
			depth := width * probability / mass
			for range 6 {
				depth -= (massBelow(top, depth) - probability) / d.at(top-depth)
				depth = min(max(depth, 0), width)
			}
			return top - depth
		}
		top, probability = top-width, probability-mass
	}
	return low
}

const panelNodes = 8

// legendreRule integrates over [0, 1] by weight, and from 0 to node i by partial[i].
type legendreRule struct {
	depth, weight [panelNodes]float64
	partial       [panelNodes][panelNodes]float64
}

var panelRule = func() (rule legendreRule) {
	quad.Legendre{}.FixedLocations(rule.depth[:], rule.weight[:], 0, 1)
	powers, integrals := mat.NewDense(panelNodes, panelNodes, nil), mat.NewDense(panelNodes, panelNodes, nil)
	for degree := range panelNodes {
		for i, x := range rule.depth {
			powers.Set(degree, i, math.Pow(x, float64(degree)))
			integrals.Set(degree, i, math.Pow(x, float64(degree+1))/float64(degree+1))
		}
	}
	var partial mat.Dense
	if err := partial.Solve(powers, integrals); err != nil {
		panic(err) // the matrix is a constant, and is not singular
	}
	for i := range rule.partial {
		mat.Col(rule.partial[i][:], i, &partial)
	}
	return rule
}()
