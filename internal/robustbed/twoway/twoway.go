// Package twoway asks whether arms differ from segment to segment. Its model of an arm's result in a segment is
//
//	the segment's level + the arm's effect + the arm's own effect in that segment
//
// The first two are free. The third is normal, with a size that is averaged over, from none to large.
package twoway

import (
	"math"
	"slices"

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
}

// solve fits a table whose cells each have a further error of some size.
func solve(t Table, size float64) fit {
	cells, arms := len(t.Estimate), t.Arms
	f := fit{weight: make([]float64, cells), fitted: make([]float64, cells), total: make([]float64, cells/arms)}
	normal, excess := make([]float64, arms*arms), make([]float64, arms)
	var deviance float64
	for s := range f.total {
		weights, estimates := f.weight[s*arms:][:arms], t.Estimate[s*arms:][:arms]
		for k, precision := range t.Precision[s*arms:][:arms] {
			weights[k] = precision / (1 + precision*(size*size+leastVariance))
		}
		f.total[s] = floats.Sum(weights)
		if f.total[s] == 0 {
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
			excess[k] += weight * gap
			normal[k*arms+k] += weight
			floats.AddScaled(normal[k*arms+k:(k+1)*arms], -weight/f.total[s], weights[k:])
		}
	}
	for k := range arms {
		normal[k*arms+k] += armPrecision
	}
	root, _ := lapack64.Potrf(blas64.Symmetric{N: arms, Stride: arms, Data: normal, Uplo: blas.Upper})
	effects := slices.Clone(excess)
	lapack64.Potrs(root, blas64.General{Rows: arms, Cols: 1, Stride: 1, Data: effects})
	for k := range arms {
		deviance += 2*math.Log(root.Data[k*arms+k]) - effects[k]*excess[k]
	}
	f.logLikelihood = -deviance / 2
	for s, total := range f.total {
		var level float64
		if weights := f.weight[s*arms:][:arms]; total > 0 {
			level = (floats.Dot(weights, t.Estimate[s*arms:][:arms]) - floats.Dot(weights, effects)) / total
		}
		for k, effect := range effects {
			f.fitted[s*arms+k] = level + effect
		}
	}
	return f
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

type weighted struct{ size, prior float64 }

var (
	// ownSizes are the standard deviations that an arm's own effects in the segments may have, given that it has any.
	ownSizes = [...]weighted{{0.05, 0.2}, {0.1, 0.45}, {0.3, 0.28}, {1, 0.07}}
	// dailySizes are those of noise that strikes one arm in one segment for one day.
	dailySizes = [...]weighted{{0, 0.6}, {0.05, 0.2}, {0.12, 0.14}, {0.3, 0.06}}
)

const (
	// priorChance is that of the arms differing by an attribute. With 0.3, personalized splits were slow to part.
	priorChance = 0.7
	// oneDaySizes is how many of dailySizes apply to a single day. It cannot tell noise from a
	// difference, so allowing for large noise would keep even the plainest difference from showing.
	oneDaySizes = 2
)

// Finding is what the data say about the size of the arms' own effects.
type Finding struct {
	// LogEvidence is the log Bayes factor for there being any. If there are none, it
	// ever reaches log c with probability at most about 1/c, however often it is read.
	LogEvidence float64
	// Kept is the share of the precision that daily noise leaves.
	Kept float64
	// chances follows ownSizes, given that there are effects.
	chances [len(ownSizes)]float64
}

// chance is the probability that the arms differ by segment.
func (f Finding) chance() float64 {
	return 1 / (1 + (1-priorChance)/priorChance*math.Exp(-f.LogEvidence))
}

// Weigh takes a table for each day, and one for the units that have none. Each day has its own levels and its own
// effects of the arms, so neither a lift that moves with time nor a mix of segments that does can pass for a difference.
func Weigh(days []Table, undated Table) Finding {
	noises := dailySizes[:]
	if len(days) == 0 {
		noises = noises[:1]
	} else if len(days) == 1 {
		noises = noises[:oneDaySizes]
	}
	var none, some, precisions []float64
	for _, noise := range noises {
		pooled, logLikelihood := pool(days, undated, noise.size)
		none, precisions = append(none, math.Log(noise.prior)+logLikelihood), append(precisions, floats.Sum(pooled.Precision))
		without := solve(pooled, 0).logLikelihood
		for _, own := range ownSizes {
			some = append(some, none[len(none)-1]+math.Log(own.prior)+solve(pooled, own.size).logLikelihood-without)
		}
	}
	logSome, logNone := floats.LogSumExp(some), floats.LogSumExp(none)
	finding := Finding{LogEvidence: logSome - logNone}
	chance := finding.chance()
	for n := range noises {
		posterior := (1 - chance) * math.Exp(none[n]-logNone)
		for i := range ownSizes {
			given := math.Exp(some[n*len(ownSizes)+i] - logSome)
			finding.chances[i], posterior = finding.chances[i]+given, posterior+chance*given
		}
		if precisions[0] > 0 {
			posterior *= precisions[n] / precisions[0]
		}
		finding.Kept += posterior
	}
	return finding
}

// pool averages what each day's fit leaves unexplained. It also gives the likelihood of that being only noise.
// The pooled precisions are exact while the days' weights keep their proportions. If not they are high, which lowers the evidence.
func pool(days []Table, undated Table, noise float64) (pooled Table, logLikelihood float64) {
	cells, arms := len(undated.Estimate), undated.Arms
	pooled, overlaps := NewTable(cells/arms, arms), make([]Overlap, cells)
	for i, day := range append(slices.Clip(days), undated) {
		if i == len(days) {
			noise = 0
		}
		f := solve(day, noise)
		logLikelihood += f.logLikelihood
		for c, weight := range f.weight {
			pooled.Estimate[c] += weight * (day.Estimate[c] - f.fitted[c])
			overlaps[c].Add(weight, f.total[c/arms])
		}
	}
	for s := range cells / arms {
		pooled.Average(s, overlaps[s*arms:][:arms])
	}
	return pooled, logLikelihood
}

// Average turns a segment's weighted sums of residuals, which stand in Estimate, into estimates whose precisions are their effective weights.
func (t Table) Average(segment int, arms []Overlap) {
	for k, weight := range effective(t.Precision[segment*t.Arms:][:t.Arms], arms) {
		if weight > 0 {
			t.Estimate[segment*t.Arms+k] /= weight
		}
	}
}

// Belief is a normal summary of the posterior of one arm in one segment. Its variances are for comparing the segment's arms.
type Belief struct {
	Mean, Variance float64
	// Own is the part of Mean by which the arm does better here than elsewhere.
	Own, OwnVariance float64
}

// Borrow draws each cell toward what its arm does in all segments, by as much as the finding allows.
// alpha tempers the arms' overall effects. An arm that was never compared has an infinite variance.
func (found Finding) Borrow(t Table, alpha float64) []Belief {
	beliefs, chance := make([]Belief, len(t.Estimate)), found.chance()
	sizes := []weighted{{0, 1 - chance}}
	for i, own := range ownSizes {
		sizes = append(sizes, weighted{own.size, chance * found.chances[i]})
	}
	var untempered []float64
	for _, own := range sizes {
		f := solve(t, own.size)
		effectVariances := f.effectVariances(t.Arms)
		if untempered == nil {
			untempered = effectVariances
		}
		for c := range beliefs {
			s, k := c/t.Arms, c%t.Arms
			if f.total[s] == 0 || math.IsInf(untempered[k], 1) {
				beliefs[c].Variance = math.Inf(1)
				continue
			}
			// trust is the share of the cell's residual that is its own effect, and not chance.
			trust, most := f.weight[c]*own.size*own.size, floats.Max(f.weight[s*t.Arms:][:t.Arms])*own.size*own.size
			effect, effectVariance := trust*(t.Estimate[c]-f.fitted[c]), (1-trust)*own.size*own.size
			variance := effectVariance + (1-trust)*(1-trust)*effectVariances[k] + (most-trust)*(most-trust)/f.total[s] + (1/alpha-1)*untempered[k]
			b, mean := &beliefs[c], f.fitted[c]+effect
			b.Mean, b.Variance = b.Mean+own.prior*mean, b.Variance+own.prior*(variance+mean*mean)
			b.Own, b.OwnVariance = b.Own+own.prior*effect, b.OwnVariance+own.prior*(effectVariance+effect*effect)
		}
	}
	for c := range beliefs {
		b := &beliefs[c]
		b.Variance, b.OwnVariance = max(b.Variance-b.Mean*b.Mean, leastVariance), max(b.OwnVariance-b.Own*b.Own, 0)
	}
	return beliefs
}

func (f fit) effectVariances(arms int) []float64 {
	overlaps, variances := make([]Overlap, arms), make([]float64, arms)
	for c, weight := range f.weight {
		overlaps[c%arms].Add(weight, f.total[c/arms])
	}
	for k, weight := range effective(variances, overlaps) {
		variances[k] = 1 / weight
	}
	return variances
}
