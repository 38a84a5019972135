package curve

import (
	"fmt"
	"math"
	"slices"

	"temper/internal/analysis/model"
	"temper/internal/robustbed"
	"temper/internal/robustbed/departure"
	"temper/internal/robustbed/linear"
)

// family is all that differs between a curve of values and a curve of conversions.
type family interface {
	// likelihood is nil while the data determine no fit.
	likelihood(shape *departure.Shape, data departure.Data) *departure.Likelihood
	// measureAlpha gives the α that the data call for, and why. discount is the part of it that the likelihood does not already allow for.
	measureAlpha() (alpha, discount float64, reason string)
	// plain is the posterior of the terms alone, or nil while there is none.
	plain(alpha float64) *linear.Posterior
	// probes tries each of the next terms.
	probes() []linear.Probe
	// unitPrecision is that of one unit at a point, on the model's scale.
	unitPrecision(point int) float64
}

// linearFamily is the family for values, whose mean is a polynomial in the factors.
type linearFamily struct {
	*fit
	// variances holds that of one unit's outcome at each point.
	variances []float64
}

func (l *linearFamily) likelihood(shape *departure.Shape, data departure.Data) *departure.Likelihood {
	plain := l.plain(1)
	if plain == nil {
		return nil
	}
	spreads, freedoms := make([]float64, len(l.points)), make([]float64, len(l.points))
	for _, tally := range l.tallies {
		spreads[tally.Index] += tally.Spread
		freedoms[tally.Index] += tally.Units - 1
	}
	widening := math.Pow(plain.Reach(intervalMass)/robustbed.Z95, 2)
	mean, pooled := l.all.Sum/float64(l.all.Units), plain.NoiseSD*plain.NoiseSD
	worst := pooled
	if uneven, ok := l.solved.Alpha(); ok {
		worst /= max(uneven, robustbed.MinAlpha)
	}
	for j, point := range l.observed {
		variance := model.UnitVariance(spreads[j]/max(freedoms[j], 1), point.Units, mean, pooled)
		if sample := float64(point.Sample(l.metric)); min(freedoms[j], sample) < model.LeastUnits {
			// So few cannot show their own noise, which may be as large as it is anywhere. A ratio's grows as its events get rarer.
			rarity := float64(l.all.Sample(l.metric)) / float64(l.all.Units) * float64(point.Units) / max(sample, 1)
			variance = max(variance, worst*max(rarity, 1))
		}
		l.variances = append(l.variances, widening*variance)
	}
	// Departures are parts of the outcome's level, or of its noise where that is smaller, as it is in a laboratory.
	scale := min(max(math.Abs(mean), plain.NoiseSD/10), plain.NoiseSD)
	miss, _ := l.solved.ResidualSD()
	return shape.Linear(data, plain, l.variances, scale, miss)
}

func (l *linearFamily) plain(alpha float64) *linear.Posterior { return l.solved.Posterior(alpha) }

func (l *linearFamily) probes() []linear.Probe { return l.solved.Probes() }

func (l *linearFamily) unitPrecision(point int) float64 { return 1 / l.variances[point] }

func (l *linearFamily) measureAlpha() (alpha, discount float64, reason string) {
	uneven, ok := l.solved.Alpha()
	noise := l.solved.Noise
	alpha = max(uneven*noise.Discount(), robustbed.MinAlpha)
	switch {
	case !ok:
		return model.StartingAlpha, model.StartingAlpha, "α is 0.5, the cautious start: it takes a fit to measure how uneven the noise around it is."
	case noise.Freedom > 0:
		reason = l.dailyAlphaReason(alpha, uneven)
	case uneven > 0.985:
		reason = fmt.Sprintf("α is %.2g: the noise is nowhere larger than the model assumes, so the data count in full.", alpha)
	default:
		reason = fmt.Sprintf("α is %.2g: where the model understates the noise most, its sd is %.2f times what is assumed, so the data count for less.",
			alpha, 1/math.Sqrt(uneven))
	}
	return alpha, noise.Discount(), reason
}

// mostAlphaPairs is how many of the leader's rivals are enough to measure the noise between days.
const mostAlphaPairs = 8

// logisticFamily is the family for conversions, the logit of whose rate is a polynomial in the factors.
type logisticFamily struct {
	*fit
	// plains keeps the posteriors of the terms alone by α, since each takes many passes over all points.
	plains map[float64]*linear.Posterior
}

func (l *logisticFamily) likelihood(shape *departure.Shape, data departure.Data) *departure.Likelihood {
	if l.solved.Constant || l.solved.Aliased >= 0 && l.settings.Prior == nil {
		return nil
	}
	return shape.Logistic(data)
}

func (l *logisticFamily) plain(alpha float64) *linear.Posterior {
	if len(l.tallies) == 0 {
		return l.solved.Posterior(alpha)
	}
	if l.judged == nil {
		return nil
	}
	if l.plains[alpha] == nil {
		l.plains[alpha] = l.judged.PlainLogistic(alpha)
	}
	return l.plains[alpha]
}

// probes allows for the noise between days even where the definition sets α, as a linear curve's do.
func (l *logisticFamily) probes() []linear.Probe {
	if l.judged == nil {
		return nil
	}
	alpha, _, _ := l.measureAlpha()
	return l.judged.Probes(l.solved.NextTerms(), alpha)
}

func (l *logisticFamily) unitPrecision(point int) float64 {
	rate := l.judged.Estimates[point].Mean
	return max(rate*(1-rate), 1e-15)
}

func (l *logisticFamily) measureAlpha() (alpha, discount float64, reason string) {
	var pairs []*model.Lasting
	switch {
	case l.judged == nil:
		return model.StartingAlpha, model.StartingAlpha, "α is 0.5, the cautious start: it takes a fit to measure how much its shape moves from day to day."
	case l.solved.Pooled && l.solved.Noise.Freedom > 0:
		alpha = l.solved.Noise.Discount()
		return alpha, alpha, l.dailyAlphaReason(alpha, 1)
	}
	leader := l.leader(l.active)
	rivals := slices.DeleteFunc(slices.Clone(l.active), func(j int) bool { return j == leader })
	for i := range min(len(rivals), mostAlphaPairs) {
		pairs = append(pairs, l.movement(l.lasting(leader, rivals[max(i, i*len(rivals)/mostAlphaPairs)]).Pair))
	}
	alpha = model.AlphaOf(pairs)
	return alpha, alpha, model.AlphaReason(pairs)
}

// movement fits how a pair's gaps move around their average. The ends of a curve are often far apart
// by design, and so large a gap would itself be taken as a sign of wandering.
func (l *logisticFamily) movement(pair model.Pair) *model.Lasting {
	average := pair.Gaps.Average().Estimate
	pair.Gaps.Days = slices.Clone(pair.Gaps.Days)
	for i := range pair.Gaps.Days {
		pair.Gaps.Days[i].Estimate -= average
	}
	pair.Gaps.Undated.Estimate -= average
	return model.FitLasting(&l.Experiment.Definition, pair, l.alpha)
}
