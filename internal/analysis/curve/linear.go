package curve

import (
	"fmt"
	"math"

	"temper/internal/analysis/model"
	"temper/internal/robustbed"
	"temper/internal/robustbed/departure"
	"temper/internal/robustbed/linear"
)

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
		reason = dailyAlphaReason(alpha, uneven, noise)
	case uneven > 0.985:
		reason = fmt.Sprintf("α is %.2g: the noise is nowhere larger than the model assumes, so the data count in full.", alpha)
	default:
		reason = fmt.Sprintf("α is %.2g: where the model understates the noise most, its sd is %.2f times what is assumed, so the data count for less.",
			alpha, 1/math.Sqrt(uneven))
	}
	return alpha, noise.Discount(), reason
}
