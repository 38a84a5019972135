package analysis

import (
	"math"

	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// estimates gives the arm's difference from the control, and its lift where that is bounded.
//
// Both are measured in the periods that compare the arms, whose level may be far from that of the whole test. Set against
// the overall rate, the gap of a low season would turn a lift of 30% into 20%. The other periods can seldom tell
// whether it was the difference or the lift that held in them, so each interval allows for either.
func (c comparison) estimates() (difference, lift *Estimate) {
	difference, lift = c.estimatesOfMeans()
	then, ok := c.inSeason()
	if !ok || lift == nil {
		return difference, lift
	}
	differenceThen, liftThen := then.estimatesOfMeans()
	if liftThen == nil {
		return difference, lift
	}
	scale := c.Means[1] / then.Means[1]
	difference.Interval = spanning(difference.Interval, Interval{scale * differenceThen.Interval[0], scale * differenceThen.Interval[1]})
	return difference, &Estimate{liftThen.Estimate, spanning(lift.Interval, liftThen.Interval)}
}

// inSeason moves the means to the level of the periods that compare them. ok is false where that leaves no lift to speak of.
func (c comparison) inSeason() (then comparison, ok bool) {
	then = c
	for i, mean := range c.Means {
		moved := mean + c.Season
		then.Means[i] = moved
		if c.ofRates() {
			if moved <= 0 || moved >= 1 {
				return then, false
			}
			// A contest's variances already allow for a season that raises them.
			then.Variances[i] *= min(moved*(1-moved)/(mean*(1-mean)), 1)
		}
	}
	return then, then.Means[1]*c.Means[1] > 0
}

func spanning(a, b Interval) Interval { return Interval{min(a[0], b[0]), max(a[1], b[1])} }

func (c comparison) ofRates() bool { return c.metric.Type == experiment.Conversion && !c.Paid }

// estimatesOfMeans takes no account of the season.
func (c comparison) estimatesOfMeans() (difference, lift *Estimate) {
	mean, control := c.Means[0], c.Means[1]
	// Each margin is the square of half a 95% interval.
	const scale = robustbed.Z95 * robustbed.Z95
	margin, controlMargin := scale*c.Variances[0], scale*c.Variances[1]
	gap, radius := mean-control, math.Sqrt(margin+controlMargin)
	difference = &Estimate{gap, Interval{gap - radius, gap + radius}}

	ratio, slack := mean/control, controlMargin/(control*control)
	if c.ofRates() {
		difference.Interval = robustbed.RateGapInterval(c.Means, c.Variances)
		// The log of a ratio of rates is close to normal.
		spread := math.Exp(math.Sqrt(margin/(mean*mean) + slack))
		if spread > 1e100 {
			return difference, nil
		}
		return difference, &Estimate{ratio - 1, Interval{ratio/spread - 1, ratio*spread - 1}}
	}
	// Fieller's interval, which is unbounded when the control's mean may be zero.
	if slack >= 1 {
		return difference, nil
	}
	radius = math.Sqrt(ratio*ratio*slack+(1-slack)*margin/(control*control)) / (1 - slack)
	// Over a negative control, a rise is still a positive lift.
	sign := math.Copysign(1, control)
	centre := sign * (ratio/(1-slack) - 1)
	return difference, &Estimate{sign * (ratio - 1), Interval{centre - radius, centre + radius}}
}
