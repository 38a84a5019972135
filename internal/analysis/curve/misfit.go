package curve

import (
	"cmp"
	"math"
	"slices"

	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed/linear"
)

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
