package curve

import (
	"slices"

	"temper/internal/analysis/model"
	"temper/internal/robustbed/departure"
	"temper/internal/robustbed/linear"
)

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
		l.plains[alpha] = l.judged.PlainLogistic(l.settings.LinearModel(), alpha)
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
	rate := l.judged.estimates[point].Mean
	return max(rate*(1-rate), 1e-15)
}

func (l *logisticFamily) measureAlpha() (alpha, discount float64, reason string) {
	var pairs []*model.Lasting
	switch {
	case l.judged == nil:
		return model.StartingAlpha, model.StartingAlpha, "α is 0.5, the cautious start: it takes a fit to measure how much its shape moves from day to day."
	case l.solved.Pooled && l.solved.Noise.Freedom > 0:
		alpha = l.solved.Noise.Discount()
		return alpha, alpha, dailyAlphaReason(alpha, 1, l.solved.Noise)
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
