package curve

import (
	"fmt"
	"math"
	"strings"

	"github.com/shopspring/decimal"

	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
	"temper/internal/experiment"
)

const (
	// leastUnitsATerm is how many units a verdict needs for each term.
	leastUnitsATerm = 10
	// missReach turns a miss's root mean square into about the most that it changes the gap between two points.
	missReach = 4
)

func (f *fit) Status() model.Status {
	status := model.Status{Leader: -1, Noun: "point", Premise: "on the fitted curve "}
	if f.optimum == nil {
		status.Lacking = f.whyNoFit()
		return status
	}
	status.Leader, status.Lacking = f.optimum.Leader, f.lacking()
	if f.miss > 0 {
		status.Bias, status.Fault = f.miss*missReach/f.level, "Do not rely on the fitted curve. "+f.lackOfFit.Detail
	}
	if f.solved.Pooled {
		status.Caveat = " This compares points across periods or files, so it holds only if nothing else differed between them."
	}
	return status
}

func (f *fit) Compare(point, rival int) (c model.Contest, ok bool) {
	if f.optimum == nil {
		return c, false
	}
	gap := f.predictions.Difference(point, rival)
	return model.Contest{Lead: f.metric.Direction.Sign() * gap.Mean, Variance: f.widening * f.widening * gap.Scale * gap.Scale, Level: f.level}, true
}

// Shrinkage takes further units to be spread over the points as those so far were.
func (f *fit) Shrinkage(_, _ int, more float64, _ []float64) float64 {
	return float64(f.units) / (float64(f.units) + more)
}

func (f *fit) bestPoint() *model.BestPoint {
	optimum := f.optimum
	outcome := pointPosteriors(f.posterior, f.posterior.Predict([][]float64{optimum.Point}))[0]
	best := &model.BestPoint{
		Value: f.Experiment.PointArm(optimum.Point).Value, Mean: outcome.Mean, Interval: outcome.Interval,
		Arm: f.key(optimum.Leader), ProbabilityBest: optimum.ProbabilityBest[optimum.Leader], ExpectedLoss: optimum.ExpectedLoss[optimum.Leader],
	}
	var places, edges []string
	for i, factor := range f.Experiment.Factors {
		x, interval := optimum.Point[i], optimum.Intervals[i]
		best.Factors = append(best.Factors, model.BestFactor{Name: factor.Name, Value: x, Interval: interval, AtEdge: x == factor.Min || x == factor.Max})
		place := factor.Name + " " + factorText(factor, x)
		if low, high := factorText(factor, interval[0]), factorText(factor, interval[1]); low != high {
			place += " (95% interval " + low + " to " + high + ")"
		}
		places = append(places, place)
		if best.Factors[i].AtEdge {
			edges = append(edges, factor.Name)
		}
	}
	extreme := map[bool]string{true: "lowest", false: "highest"}[f.metric.Direction == experiment.Lower]
	best.Summary = prose.Sprintf("The fitted %s is %s at %s. Of the experiment's own points, %s is %s likely to be the best.",
		f.metric.Name, extreme, strings.Join(places, ", "), best.Arm, prose.Likelihood(best.ProbabilityBest))
	if len(edges) > 0 {
		best.Summary += " A better value of " + strings.Join(edges, " or ") + " may lie beyond the range."
	}
	if unreached := f.unreached(); unreached != "" {
		best.Summary += " " + prose.Sentence(unreached)
	}
	if f.miss > 0 {
		best.Summary += " The terms miss the shape of the data, so this may be wrong."
	}
	return best
}

// whyNoFit ends a sentence that says why there is no posterior from data.
func (f *fit) whyNoFit() string {
	e, terms := f.Experiment, f.Experiment.TermNames()
	switch {
	case f.units <= int64(len(terms)):
		return prose.Sprintf("there is too little data to fit %d terms, with %s.", len(terms), prose.Count(f.units, "unit"))
	case len(f.solved.Unvaried) > 0:
		i := f.solved.Unvaried[0]
		return prose.Sprintf("%s never varied from %s, so its effect cannot be measured.", e.Factors[i].Name, factorText(e.Factors[i], f.seen[i][0]))
	case f.solved.Aliased >= 0:
		return prose.Sprintf("the points with data cannot tell %s from the other terms. It takes units at more points, or fewer terms.", terms[f.solved.Aliased])
	case f.solved.Constant:
		return model.AllEqual(f.metric.Name)
	}
	return fmt.Sprintf("there is too little data to fit %d terms, since at α = %.2g the %s count as %.1f.",
		len(terms), f.alpha, prose.Count(f.units, "unit"), f.alpha*float64(f.units))
}

// lacking ends a sentence that says why a fit is not yet enough for a verdict, or is empty.
func (f *fit) lacking() string {
	least := int64(max(model.LeastUnits, leastUnitsATerm*len(f.Experiment.Basis())))
	switch {
	case f.units < least:
		return prose.Sprintf("a verdict needs %d units, and the count is %d.", least, f.units)
	case f.solved.Constant:
		// With a known noise sd there is a fit even so.
		return model.AllEqual(f.metric.Name)
	}
	return f.unreached()
}

// unreached names a factor whose data stops well short of an end of its range, or is empty.
func (f *fit) unreached() string {
	for i, factor := range f.Experiment.Factors {
		if slack, seen := (factor.Max-factor.Min)/10, f.seen[i]; seen[0] > factor.Min+slack || seen[1] < factor.Max-slack {
			return prose.Sprintf("the data has %s only from %s to %s, so over the rest of its range the curve is a guess.", factor.Name, factorText(factor, seen[0]), factorText(factor, seen[1]))
		}
	}
	return ""
}

// factorText writes a value of the factor to four digits of its range.
func factorText(factor experiment.Factor, x float64) string {
	return decimal.NewFromFloat(x).Round(max(0, 3-int32(math.Floor(math.Log10(factor.Max-factor.Min))))).String()
}
