package robustbed

import "math"

// The gap between two arms on day t is modelled as
//
//	lasting gap + u(t) + sampling error
//
// in units of the metric's level. Nobody knows the shape of u, so this file fits
// each of a fixed list of Gaussian processes, in one pass over the days.

// Pattern is a kind of shape.
type Pattern int

const (
	// Steady has u = 0.
	Steady Pattern = iota
	// Wandering has a u that is new each day, or carries over in part from the day before.
	Wandering
	// Fading has a u that decays from the first day, as novelty does.
	Fading
)

// Odds holds the prior odds of each kind of shape against the steady one.
type Odds struct {
	// Daily is for wandering that is new each day, and Persistent for wandering that carries over.
	Daily, Persistent, Fading float64
	// Elsewhere is what other arms on the same traffic have shown. If they were quiet, this pair
	// is less likely to wander. It never raises the odds, as their noise may be their own.
	Elsewhere WanderEvidence
}

// leastWanderOdds is the share of the odds that other arms cannot take away, since one arm alone may wander.
const leastWanderOdds = 0.1

// WanderEvidence holds each wandering shape's log Bayes factor against the steady one, whatever the lasting gap.
type WanderEvidence [wanderShapes]float64

// Add adds a multiple of the evidence in a series of gaps.
func (e *WanderEvidence) Add(days []Gap, multiple float64) {
	if len(days) < 2 {
		return
	}
	days = Gaps{Days: days}.Scaled(1, 1).Days
	all := pool(days)
	steady := quadratic{precision: all.Precision}
	for _, day := range days {
		steady.squares += day.Precision * (day.Estimate - all.Estimate) * (day.Estimate - all.Estimate)
	}
	logMarginal := func(q quadratic) float64 {
		return -(q.logDet + q.squares - q.score*q.score/q.precision + math.Log(q.precision/all.Precision)) / 2
	}
	for p, persistence := range persistences {
		for i, q := range filterWandering(days, all.Estimate, persistence.size) {
			e[p*len(wanderSDs)+i] += multiple * (logMarginal(q) - logMarginal(steady))
		}
	}
}

// Without leaves out the evidence in one pair's own gaps. Where e is nil there is none.
func (e *WanderEvidence) Without(days []Gap) (rest WanderEvidence) {
	if e != nil {
		rest = *e
		rest.Add(days, -1)
	}
	return rest
}

// weighted is one size of something, and its share of the prior.
type weighted struct{ size, weight float64 }

// The weights are calibrated by simulation: docs/simulation.md has what they achieve.
var (
	// Each sd and each persistence from one day to the next make a wandering shape. The weights of those above 0 add up to 1.
	wanderSDs    = [...]weighted{{0.02, 0.125}, {0.04, 0.125}, {0.08, 0.2}, {0.16, 0.25}, {0.32, 0.3}}
	persistences = [...]weighted{{0, 1}, {0.5, 0.4}, {0.8, 0.3}, {0.93, 0.3}}

	// A fading shape sums decays at three neighbouring half-lives, each of its own size.
	// With one alone, heavy traffic would reject every half-life but the exact one.
	fadeSDs = [...]weighted{{0.2, 0.2}, {0.4, 0.8}}
	// fadeSpeeds weighs the shorter three half-lives, and the longer three.
	fadeSpeeds = [...]float64{0.3, 0.7}
)

const (
	wanderShapes = len(wanderSDs) * len(persistences)
	fadeShapes   = len(fadeSDs) * len(fadeSpeeds)
	decaysAShape = 3
	// Each half-life is twice the one before: 1, 2, 4 and 8 days.
	halfLives, longestHalfLife = 4, 8
)

// shapeFit is the likelihood of a lasting gap θ under one shape:
//
//	exp(logFit − precision·(θ − mean)²/2)
type shapeFit struct {
	pattern                 Pattern
	odds, wanderSD          float64
	logFit, mean, precision float64
}

// quadratic is −2 log likelihood: logDet + squares − 2·score·θ + precision·θ², less a constant that all shapes share.
type quadratic struct{ logDet, squares, score, precision float64 }

// fitShapes fits every shape that has odds, the steady one first. Gaps are measured
// from centre, so that the sums of squares keep their digits under heavy traffic.
func fitShapes(gaps Gaps, centre float64, prior Odds) []shapeFit {
	fits := make([]shapeFit, 0, 1+fadeShapes+wanderShapes)
	add := func(q quadratic, pattern Pattern, odds, wanderSD float64) {
		if odds > 0 {
			// Only the lasting gap can explain the units without times.
			y, weight := gaps.Undated.Estimate-centre, gaps.Undated.Precision
			precision, score := q.precision+weight, q.score+weight*y
			residual := q.squares + weight*y*y - score*score/precision
			fits = append(fits, shapeFit{pattern, odds, wanderSD, -(q.logDet + residual) / 2, centre + score/precision, precision})
		}
	}
	products := sumProducts(gaps.Days, centre)
	add(products.given(0, 0, 0), Steady, 1, 0)
	for _, sd := range fadeSDs {
		for first, weight := range fadeSpeeds {
			add(products.given(first, decaysAShape, sd.size*sd.size/decaysAShape), Fading, prior.Fading*sd.weight*weight, 0)
		}
	}
	for p, persistence := range persistences {
		odds := prior.Persistent * persistence.weight
		if persistence.size == 0 {
			odds = prior.Daily
		}
		for i, q := range filterWandering(gaps.Days, centre, persistence.size) {
			kept := max(math.Exp(min(prior.Elsewhere[p*len(wanderSDs)+i], 0)), leastWanderOdds)
			add(q, Wandering, odds*wanderSDs[i].weight*kept, wanderSDs[i].size)
		}
	}
	return fits
}

// filterWandering runs a Kalman filter for each sd over both the gaps and a
// constant 1, which gives the generalised least squares fit of the lasting gap.
func filterWandering(days []Gap, centre, persistence float64) (fits [len(wanderSDs)]quadratic) {
	// Each state predicts u for the gaps and for the constant. det gathers factors, to save logarithms.
	var states [len(wanderSDs)]struct{ gap, constant, variance, det float64 }
	for t, day := range days {
		var carried float64
		if t > 0 {
			carried = math.Pow(persistence, float64(day.Day-days[t-1].Day))
		}
		for i := range states {
			s, q, sd := &states[i], &fits[i], wanderSDs[i].size
			variance := sd*sd + carried*carried*(s.variance-sd*sd)
			gapError, constantError := day.Estimate-centre-carried*s.gap, 1-carried*s.constant
			inflation := 1 + variance*day.Precision
			shrink := 1 / inflation
			precision := day.Precision * shrink
			q.squares += precision * gapError * gapError
			q.score += precision * gapError * constantError
			q.precision += precision * constantError * constantError
			s.gap, s.constant, s.variance = day.Estimate-centre-shrink*gapError, 1-shrink*constantError, shrink*variance
			if s.det = max(s.det, 1) * inflation; s.det > 1e200 || t == len(days)-1 {
				q.logDet, s.det = q.logDet+math.Log(s.det), 1
			}
		}
	}
	return fits
}

// The columns of dayProducts after those of the half-lives.
const (
	constantColumn = halfLives + iota
	gapColumn
	dayColumns
)

// dayProducts is the upper triangle of the weighted sums of products of the decays, a constant and the gaps.
type dayProducts [dayColumns][dayColumns]float64

func sumProducts(days []Gap, centre float64) (sums dayProducts) {
	// By this age nothing is left of any decay, and their products have not yet become slow subnormal numbers.
	const oldest = 400
	launch := launchDay(days)
	for _, day := range days {
		row := [dayColumns]float64{constantColumn: 1, gapColumn: day.Estimate - centre}
		decay := math.Exp2(-float64(min(max(day.Day-launch, 0), oldest)) / longestHalfLife)
		for i := halfLives - 1; i >= 0; i-- {
			row[i], decay = decay, decay*decay
		}
		for i, x := range row {
			for j := i; j < dayColumns; j++ {
				sums[i][j] += day.Precision * x * row[j]
			}
		}
	}
	return sums
}

// launchDay is the first day with real traffic. A trickle of staff in the week before does not wear novelty off.
func launchDay(days []Gap) int32 {
	total := pool(days).Precision
	for _, day := range days {
		if day.Precision >= total/float64(len(days))/10 {
			return day.Day
		}
	}
	return 0
}

// given integrates out the sizes of some decays, each normal with a variance, by Gaussian elimination.
func (sums dayProducts) given(first, decays int, variance float64) quadratic {
	det := 1.0
	for k := first; k < first+decays; k++ {
		pivot := sums[k][k] + 1/variance
		det *= pivot * variance
		for i := k + 1; i < dayColumns; i++ {
			factor := sums[k][i] / pivot
			for j := i; j < dayColumns; j++ {
				sums[i][j] -= factor * sums[k][j]
			}
		}
	}
	return quadratic{math.Log(det), sums[gapColumn][gapColumn], sums[constantColumn][gapColumn], sums[constantColumn][constantColumn]}
}
