package analysis

import (
	"cmp"
	"math"
	"slices"

	"temper/internal/robustbed"
)

// The e-values at which the terms are said to miss the shape, and at which the data is said to hint so.
const misfitEvidence, hintEvidence = 20.0, 3.0

// lackOfFit gives the check and, when it fails, the typical size of the miss.
func (a *linearAnalysis) lackOfFit() (LackOfFit, float64) {
	probes := a.fit.Probes()
	if len(probes) == 0 {
		if _, fitted := a.fit.ResidualSD(); fitted && !a.fit.Constant {
			return LackOfFit{Detail: "The data has too few different points to show any shape but that of the terms, so the fit cannot be checked."}, 0
		}
		return LackOfFit{Detail: "There is too little data to check whether the terms fit."}, 0
	}
	logEvidence := robustbed.MisfitEvidence(probes)
	check := LackOfFit{OK: new(logEvidence < math.Log(misfitEvidence)), PValue: new(min(math.Exp(-logEvidence), 1))}
	strongest := slices.MaxFunc(probes, func(p, q robustbed.Probe) int { return cmp.Compare(p.LogEvidence, q.LogEvidence) })
	if *check.OK {
		check.Detail = prose.Sprintf("The data shows no shape that the %s terms miss.", a.Experiment.Terms)
		if logEvidence > math.Log(hintEvidence) {
			check.Detail = prose.Sprintf("The data hints at %s, which the %s terms lack, but that may still be chance.", a.Experiment.TermName(strongest.Term), a.Experiment.Terms)
		}
		return check, 0
	}

	// Where the data calls for several terms, name the largest of the simplest.
	enough := min(math.Log(misfitEvidence*float64(len(probes))), strongest.LogEvidence)
	probes = slices.DeleteFunc(probes, func(p robustbed.Probe) bool { return p.LogEvidence < enough })
	named := slices.MinFunc(probes, func(p, q robustbed.Probe) int {
		return cmp.Or(cmp.Compare(len(p.Term), len(q.Term)), cmp.Compare(q.Miss, p.Miss))
	})
	miss := slices.MaxFunc(probes, func(p, q robustbed.Probe) int { return cmp.Compare(p.Miss, q.Miss) }).Miss
	check.MissingTerm = new(a.Experiment.TermName(named.Term))
	check.Detail = prose.Sprintf("The %s terms miss the shape of the data, typically by %s of %s a unit: it calls for %s. %s",
		a.Experiment.Terms, figure(miss), a.Experiment.Metric, *check.MissingTerm, mendFor(named.Term))
	return check, miss
}

func mendFor(missing robustbed.Term) string {
	switch {
	case len(missing) > 2:
		return "No choice of terms has that; go by the observed means, or try narrower ranges."
	case missing[0] == missing[1]:
		return `Set "terms": "quadratic".`
	}
	return `Set "terms": "interactions".`
}
