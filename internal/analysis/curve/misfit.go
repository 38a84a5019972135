package curve

import (
	"cmp"
	"math"
	"slices"

	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// The e-values at which the terms are said to miss the shape, and at which the data is said to hint so.
const misfitEvidence, hintEvidence = 20.0, 3.0

// checkShape gives the check and, when it fails, the typical size of the miss.
func (f *fit) checkShape() (model.LackOfFit, float64) {
	probes := f.solved.Probes()
	if len(probes) == 0 {
		if _, fitted := f.solved.ResidualSD(); fitted && !f.solved.Constant {
			return model.LackOfFit{Detail: "The data has too few different points to show any shape but that of the terms, so the fit cannot be checked."}, 0
		}
		return model.LackOfFit{Detail: "There is too little data to check whether the terms fit."}, 0
	}
	logEvidence := robustbed.MisfitEvidence(probes)
	check := model.LackOfFit{OK: new(logEvidence < math.Log(misfitEvidence)), PValue: new(min(math.Exp(-logEvidence), 1))}
	strongest := slices.MaxFunc(probes, func(p, q robustbed.Probe) int { return cmp.Compare(p.LogEvidence, q.LogEvidence) })
	if *check.OK {
		check.Detail = prose.Sprintf("The data shows no shape that the %s terms miss.", f.Experiment.Terms)
		if logEvidence > math.Log(hintEvidence) {
			check.Detail = prose.Sprintf("The data hints at %s, which the %s terms lack, but that may still be chance.", f.Experiment.TermName(strongest.Term), f.Experiment.Terms)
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
	check.MissingTerm = new(f.Experiment.TermName(named.Term))
	check.Detail = prose.Sprintf("The %s terms miss the shape of the data, typically by %s of %s a unit: it calls for %s. %s",
		f.Experiment.Terms, prose.Figure(miss), f.metric.Name, *check.MissingTerm, mendFor(named.Term))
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

func (f *fit) checks() []model.Check {
	checks := []model.Check{{Check: "lack_of_fit", OK: experiment.SettingOr(f.lackOfFit.OK, true), Detail: f.lackOfFit.Detail}}
	if f.solved.Pooled {
		checks = append(checks, model.Check{Check: "periods", Detail: "No period or imported file holds enough different points to fit the terms, " +
			"so the fit compares points across them. Anything else that differed between them would pass for an effect of the factors."})
	}
	return checks
}
