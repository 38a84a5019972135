package analysis

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
	"gonum.org/v1/gonum/stat"

	"temper/internal/experiment"
	"temper/internal/robustbed"
)

const (
	// leastUnitsATerm, beside leastArmUnits in all, is the data that a verdict needs.
	leastUnitsATerm = 10
	// missReach turns a miss's root mean square into about the most that it changes the gap between two points.
	missReach = 4
)

// conclude fills in the best point and the points' posteriors, and gives the verdict.
func (a *linearAnalysis) conclude(report *LinearReport, miss float64, span runSpan) Verdict {
	early := a.tooEarlyOpening()
	if a.posterior == nil || a.units == 0 {
		return Verdict{State: TooEarly, Summary: early + a.whyNoFit()}
	}
	sign := 1.0
	if a.Experiment.Direction == experiment.Lower {
		sign = -1
	}
	optimum, predictions := a.posterior.Optimum(a.points, sign), a.posterior.Predict(a.points)
	a.describePoints(optimum, predictions)
	report.BestPoint = a.bestPoint(optimum)
	if miss > 0 {
		report.BestPoint.Summary += " The terms miss the shape of the data, so this may be wrong."
	}

	level := max(math.Abs(stat.Mean(predictions.Means, nil)), a.posterior.NoiseSD/10)
	// A proven miss of the shape uses up some of the gap that does not matter.
	minEffect := settingOr(a.Experiment.MinEffect, defaultMinEffect)
	margin := minEffect - miss*missReach/level
	// The evidence is for a normal, so the scale is widened to a t's reach.
	widening := a.posterior.Reach(intervalMass) / robustbed.Z95
	var race pointRace
	for rival := range a.points {
		if gap := predictions.Difference(optimum.Leader, rival); rival != optimum.Leader {
			race = append(race, contest{lead: sign * gap.Mean, variance: widening * widening * gap.Scale * gap.Scale, level: level})
		}
	}

	leader, metric := report.BestPoint.Arm, a.Experiment.Metric
	v := Verdict{Leader: &leader}
	switch lacking := a.whatIsLacking(span); {
	// In the first days, one day's luck cannot be told from a lasting shape.
	case margin < 0 && span.left == 0:
		v.State, v.Summary = Unhealthy, "Do not rely on the fitted curve. "+report.LackOfFit.Detail
	case lacking != "":
		v.State, v.Summary = TooEarly, early+lacking+" So far "+leader+" leads."
	case miss == 0 && race.proven(0):
		v.State, v.Summary = Winner, prose.Sprintf("Ship %s: on the fitted curve it beats every other point on %s.", leader, metric)
	case race.proven(margin):
		// The gap is in the metric's units, since level may be many times the leader's mean.
		v.State, v.Summary = SafeToShip, fmt.Sprintf(
			"Ship %s if you like: it is not proven the best, but on the fitted curve no other point is better on %s by more than %s a unit.",
			leader, metric, figure(minEffect*level))
	default:
		v.State, v.Summary = Continue, a.continueOpening()+leader+" leads, but another point may yet be better."
		if growth, ok := race.growthNeeded(margin); ok {
			v.UnitsNeeded = new(roundedUp(min(max((growth-1)*float64(a.units), 1), 1e15)))
			v.Summary += " If the curve holds, a verdict takes about " + countOf(*v.UnitsNeeded, "more unit") + "."
		}
	}
	if a.fit.Pooled && (v.State == Winner || v.State == SafeToShip) {
		v.Summary += " This compares points across periods or files, so it holds only if nothing else differed between them."
	}
	return v
}

// pointRace is the leader's contest with each other point.
type pointRace []contest

func (r pointRace) proven(margin float64) bool {
	return !slices.ContainsFunc(r, func(c contest) bool { return !c.proves(margin, verdictEvidence) })
}

// growthNeeded gives the factor by which the units must grow for the leads, as they are, to be proven.
func (r pointRace) growthNeeded(margin float64) (float64, bool) {
	growth := 1.0
	for _, c := range r {
		for !(contest{lead: c.lead, variance: c.variance / growth, level: c.level}).proves(margin, verdictEvidence) {
			if growth *= 1.03; growth > 1e9 {
				return 0, false
			}
		}
	}
	return growth, true
}

func (a *linearAnalysis) describePoints(optimum robustbed.Optimum, predictions robustbed.Predictions) {
	for j, posterior := range pointPosteriors(a.posterior, predictions) {
		arm := &a.arms[j]
		arm.Posterior, arm.ProbabilityBest, arm.ExpectedLoss = &posterior, &optimum.ProbabilityBest[j], &optimum.ExpectedLoss[j]
	}
	if a.nominal != nil {
		for j, posterior := range pointPosteriors(a.nominal, a.nominal.Predict(a.points)) {
			a.arms[j].Nominal = &posterior
		}
	}
}

func (a *linearAnalysis) bestPoint(optimum robustbed.Optimum) *BestPoint {
	outcome := pointPosteriors(a.posterior, a.posterior.Predict([][]float64{optimum.Point}))[0]
	best := &BestPoint{
		Value: a.Experiment.PointArm(optimum.Point).Value, Mean: outcome.Mean, Interval: outcome.Interval,
		Arm: a.arms[optimum.Leader].Key, ProbabilityBest: optimum.ProbabilityBest[optimum.Leader], ExpectedLoss: optimum.ExpectedLoss[optimum.Leader],
	}
	var places, edges []string
	for i, f := range a.Experiment.Factors {
		x, interval := optimum.Point[i], optimum.Intervals[i]
		best.Factors = append(best.Factors, BestFactor{Name: f.Name, Value: x, Interval: interval, AtEdge: x == f.Min || x == f.Max})
		place := f.Name + " " + factorText(f, x)
		if low, high := factorText(f, interval[0]), factorText(f, interval[1]); low != high {
			place += " (95% interval " + low + " to " + high + ")"
		}
		places = append(places, place)
		if best.Factors[i].AtEdge {
			edges = append(edges, f.Name)
		}
	}
	extreme := map[bool]string{true: "lowest", false: "highest"}[a.Experiment.Direction == experiment.Lower]
	best.Summary = prose.Sprintf("The fitted %s is %s at %s. Of the experiment's own points, %s is %s likely to be the best.",
		a.Experiment.Metric, extreme, strings.Join(places, ", "), best.Arm, likelihoodText(best.ProbabilityBest))
	if len(edges) > 0 {
		best.Summary += " A better value of " + strings.Join(edges, " or ") + " may lie beyond the range."
	}
	if unreached := a.unreached(); unreached != "" {
		best.Summary += " " + asSentence(unreached)
	}
	return best
}

// whyNoFit ends a sentence that says why there is no posterior from data.
func (a *linearAnalysis) whyNoFit() string {
	e, terms := a.Experiment, a.Experiment.TermNames()
	switch {
	case a.units == 0 && a.pending > 0:
		return prose.Sprintf("no unit has finished its window of %s.", e.Window)
	case a.units == 0:
		return "no units have been counted."
	case a.units <= int64(len(terms)):
		return prose.Sprintf("there is too little data to fit %d terms, with %s.", len(terms), countOf(a.units, "unit"))
	case len(a.fit.Unvaried) > 0:
		i := a.fit.Unvaried[0]
		return prose.Sprintf("%s never varied from %s, so its effect cannot be measured.", e.Factors[i].Name, factorText(e.Factors[i], a.seen[i][0]))
	case a.fit.Aliased >= 0:
		return prose.Sprintf("the points with data cannot tell %s from the other terms. It takes units at more points, or fewer terms.", terms[a.fit.Aliased])
	case a.fit.Constant:
		return a.valuesAllEqual()
	}
	return fmt.Sprintf("there is too little data to fit %d terms, since at α = %.2g the %s count as %.1f.",
		len(terms), a.alpha, countOf(a.units, "unit"), a.alpha*float64(a.units))
}

// whatIsLacking ends a sentence that says why a fit is not yet enough for a verdict, or is empty.
func (a *linearAnalysis) whatIsLacking(span runSpan) string {
	least := int64(max(leastArmUnits, leastUnitsATerm*len(a.Experiment.Basis())))
	switch unreached := a.unreached(); {
	case a.units < least:
		return prose.Sprintf("a verdict needs %d units, and the count is %d.", least, a.units)
	case a.fit.Constant:
		// With a known noise sd there is a fit even so.
		return a.valuesAllEqual()
	case unreached != "":
		return unreached
	case span.left > 0:
		return a.durationLacking(span)
	}
	return ""
}

// unreached names a factor whose data stops well short of an end of its range, or is empty.
func (a *linearAnalysis) unreached() string {
	for i, f := range a.Experiment.Factors {
		if slack, seen := (f.Max-f.Min)/10, a.seen[i]; seen[0] > f.Min+slack || seen[1] < f.Max-slack {
			return prose.Sprintf("the data has %s only from %s to %s, so over the rest of its range the curve is a guess.", f.Name, factorText(f, seen[0]), factorText(f, seen[1]))
		}
	}
	return ""
}

// factorText writes a value of the factor to four digits of its range.
func factorText(f experiment.Factor, x float64) string {
	return decimal.NewFromFloat(x).Round(max(0, 3-int32(math.Floor(math.Log10(f.Max-f.Min))))).String()
}

// figure writes an outcome to two significant digits.
func figure(x float64) string {
	if x >= 99.5 {
		return prose.Sprintf("%d", roundedUp(x))
	}
	return strconv.FormatFloat(x, 'g', 2, 64)
}
