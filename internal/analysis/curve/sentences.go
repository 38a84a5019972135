package curve

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
	"gonum.org/v1/gonum/floats"

	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed/linear"
)

// reason says in words why the split in force gives way to the proposal.
func (f *fit) reason(p model.Proposal) string {
	goal, before := f.Experiment.Goal, f.Policy().Split
	switch {
	case goal == experiment.Fixed:
		return "The goal is fixed, so the points share traffic evenly."
	case p.Gap == nil && p.Relevance == nil && len(p.Harmful) == 0:
		return "The points share traffic evenly until there is a fit."
	case len(before) != len(p.Split):
		return "The split starts from the prior, and favours the points that teach most about the coefficients."
	}
	change := floats.SubTo(make([]float64, len(before)), p.Split, before)
	moved, up, down := floats.Norm(change, 1)/2, floats.MaxIdx(change), floats.MinIdx(change)
	where := "toward the points that now teach most about the curve"
	switch {
	case moved < 0.001:
		return "The split stays as it was."
	case !slices.Contains(f.active, down):
		where = "away from " + f.key(down) + ", which is retired"
	case slices.Contains(p.Harmful, down):
		where = "away from " + f.key(down) + ", which harms a guardrail"
	case goal == experiment.PickWinner:
		where = "toward the points that now do most to show which is best"
	case goal == experiment.Earn:
		where = "toward the points that are likely to be best"
	}
	return fmt.Sprintf("%.1f%% of traffic moved %s; the share of %s rose most, from %.3g%% to %.3g%%.", 100*moved, where, f.key(up), 100*before[up], 100*p.Split[up])
}

// subject names what the points are ranked by.
func (f *fit) subject() string {
	if f.settings.Payoff != "" {
		return "expected payoff"
	}
	return f.metric.Title()
}

// whyNoFit ends a sentence that says why there is no posterior from data.
func (f *fit) whyNoFit() string {
	factors, terms := f.settings.Factors, f.settings.TermNames()
	switch {
	case f.all.Units <= int64(len(terms)):
		return prose.Sprintf("there is too little data to fit %d terms, with %s.", len(terms), prose.Count(f.all.Units, "unit"))
	case len(f.solved.Unvaried) > 0:
		i := f.solved.Unvaried[0]
		return prose.Sprintf("%s never varied from %s, so its effect cannot be measured.", factors[i].Name, factorText(factors[i], f.solved.Seen[i][0]))
	case f.solved.Aliased >= 0:
		return prose.Sprintf("the points with data cannot tell %s from the other terms. It takes units at more points, or fewer terms.", terms[f.solved.Aliased])
	case f.solved.Constant && f.settings.Type == experiment.Linear:
		return model.AllEqual(f.metric.Event)
	case f.solved.Constant && f.all.Sum == 0:
		return prose.Sprintf("no unit has sent %s.", f.metric.Event)
	case f.solved.Constant:
		return prose.Sprintf("every unit has sent %s.", f.metric.Event)
	}
	return fmt.Sprintf("there is too little data to fit %d terms, since at α = %.2g the %s count as %.1f.",
		len(terms), f.alpha, prose.Count(f.all.Units, "unit"), f.alpha*float64(f.all.Units))
}

// dailyAlphaReason explains an α that is the product of the one for uneven noise and the days' discount.
func (f *fit) dailyAlphaReason(alpha, uneven float64) string {
	noise, finding := f.solved.Noise, "no more from day to day than chance explains"
	switch {
	case noise.Dispersion() >= 1.15:
		finding = prose.Sprintf("%.1f times as much from day to day as chance explains", math.Sqrt(noise.Dispersion()))
	case noise.Discount() <= 0.985:
		finding += ", though it takes more days to confirm that"
	}
	if uneven <= 0.985 {
		finding += prose.Sprintf(". Where the model understates the noise between units most, its sd is %.2f times what is assumed", 1/math.Sqrt(uneven))
	}
	effect := "The data count in full"
	if alpha <= 0.985 {
		effect = "So the data count for less"
	}
	return fmt.Sprintf("α is %.2g: over %d days the shape of the curve has moved %s. %s.", alpha, f.solved.Days(), finding, effect)
}

func mendFor(missing linear.Term) string {
	switch {
	case len(missing) > 2:
		return "No choice of terms has that shape."
	case missing[0] == missing[1]:
		return `Set "terms": "quadratic".`
	}
	return `Set "terms": "interactions".`
}

func (f *fit) checks(shape model.LackOfFit) []model.Check {
	checks := []model.Check{{Check: "lack_of_fit", OK: experiment.SettingOr(shape.OK, true), Detail: shape.Detail}}
	if f.solved.Pooled {
		checks = append(checks, model.Check{Check: "periods", Detail: "No period or imported file holds enough different points to fit the terms, " +
			"so the fit compares points across them. Anything else that differed between them would pass for an effect of the factors."})
	}
	if f.settings.Type == experiment.Linear && f.yesOrNo() {
		checks = append(checks, model.Check{Check: "outcome_type", Detail: "Every value of " + f.metric.Event + " is 0 or 1, and a linear curve can leave that range " +
			`or peak where a rate only levels off. Use "type": "logistic" for such an outcome.`})
	}
	return checks
}

func (f *fit) bestSummary(best *model.BestPoint) string {
	var places, edges []string
	for i, at := range best.Factors {
		factor := f.settings.Factors[i]
		place := at.Name + " " + factorText(factor, at.Value)
		low, high := factorText(factor, at.Interval[0]), factorText(factor, at.Interval[1])
		if low != high {
			place += " (95% interval " + low + " to " + high + ")"
		}
		places = append(places, place)
		if at.AtEdge {
			edges = append(edges, at.Name)
		}
	}
	extreme := map[bool]string{true: "lowest", false: "highest"}[f.metric.Direction == experiment.Lower]
	summary := prose.Sprintf("On the curve, %s is %s at %s. "+
		"Of the experiment's own points, %s is %s likely to be the best.",
		f.subject(), extreme, strings.Join(places, ", "), best.Arm, prose.Likelihood(best.ProbabilityBest))
	if len(edges) > 0 {
		summary += " A better value of " + strings.Join(edges, " or ") + " may lie beyond the range."
	}
	return strings.TrimSpace(summary + " " + prose.Sentence(f.unreached()))
}

// factorText writes a value of the factor to four digits of its range.
func factorText(factor experiment.Factor, x float64) string {
	return decimal.NewFromFloat(x).Round(max(0, 3-int32(math.Floor(math.Log10(factor.Max-factor.Min))))).String()
}

// The e-values at which the terms are said to miss the shape, and at which the data is said to hint so.
const misfitEvidence, hintEvidence = 20.0, 3.0

func (f *fit) checkShape() model.LackOfFit {
	probes := f.probes()
	if len(probes) == 0 {
		if _, fitted := f.solved.ResidualSD(); fitted && !f.solved.Constant {
			return model.LackOfFit{Detail: "The data has too few different points to show any shape but that of the terms, so the fit cannot be checked."}
		}
		return model.LackOfFit{Detail: "There is too little data to check whether the terms fit."}
	}
	logEvidence := linear.MisfitEvidence(probes)
	check := model.LackOfFit{OK: new(logEvidence < math.Log(misfitEvidence)), PValue: new(min(math.Exp(-logEvidence), 1))}
	strongest := slices.MaxFunc(probes, func(p, q linear.Probe) int { return cmp.Compare(p.LogEvidence, q.LogEvidence) })
	if *check.OK {
		check.Detail = prose.Sprintf("The data shows no shape that the %s terms miss.", f.Experiment.Terms)
		if logEvidence > math.Log(hintEvidence) {
			check.Detail = prose.Sprintf("The data hints at %s, which the %s terms lack, but that may still be chance.", f.Experiment.TermName(strongest.Term), f.Experiment.Terms)
		}
		return check
	}

	// Within a few days, one point's run of luck looks like a shape.
	if f.span.Left > 0 {
		return model.LackOfFit{Detail: prose.Sprintf("The data hints at %s, which the %s terms lack, but until min_duration has passed that may be the luck of a few days.",
			f.Experiment.TermName(strongest.Term), f.Experiment.Terms)}
	}

	// Where the data calls for several terms, name the largest of the simplest.
	enough := min(math.Log(misfitEvidence*float64(len(probes))), strongest.LogEvidence)
	probes = slices.DeleteFunc(probes, func(p linear.Probe) bool { return p.LogEvidence < enough })
	named := slices.MinFunc(probes, func(p, q linear.Probe) int {
		return cmp.Or(cmp.Compare(len(p.Term), len(q.Term)), cmp.Compare(q.Miss, p.Miss))
	})
	miss := slices.MaxFunc(probes, func(p, q linear.Probe) int { return cmp.Compare(p.Miss, q.Miss) }).Miss
	check.MissingTerm = new(f.Experiment.TermName(named.Term))
	size := prose.Figure(miss) + " of " + f.metric.Event + " a unit"
	if f.settings.Type == experiment.Logistic {
		size = prose.Figure(miss) + " in the log odds of " + f.metric.Event
	}
	check.Detail = prose.Sprintf("The %s terms miss the shape of the data, typically by %s: it calls for %s. "+
		"The verdict and the curve allow for that, but the coefficients do not. %s", f.Experiment.Terms, size, *check.MissingTerm, mendFor(named.Term))
	return check
}

// yesOrNo says whether some outcomes are 0, some are 1 and none is anything else, as far as their sums and squares tell.
func (f *fit) yesOrNo() bool {
	return f.all.Sum > 0 && f.all.Sum < float64(f.all.Units) && !slices.ContainsFunc(f.observed, func(point counting.Moments) bool {
		spread := point.Sum * (1 - point.Sum/float64(max(point.Units, 1)))
		return math.Abs(point.Sum-math.Round(point.Sum)) > 1e-6 || math.Abs(point.Spread-spread) > 1e-9*max(spread, 1)
	})
}
