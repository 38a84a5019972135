package analysis

import (
	"slices"
	"strings"

	"temper/internal/analysis/prose"
)

// harmedBy lists the guardrails on which an arm loses to the control.
func (a *analysis) harmedBy(arm int) (metrics []string) {
	for _, fit := range a.secondary {
		if c, ok := a.againstControl(fit, arm); ok && fit.Guardrail && a.standing(c) == Loses {
			metrics = append(metrics, fit.Name)
		}
	}
	return metrics
}

// guardrailChecks has one check if any metric is a guardrail.
func (a *analysis) guardrailChecks() []Check {
	if !slices.ContainsFunc(a.secondary, func(fit metricFit) bool { return fit.Guardrail }) {
		return nil
	}
	var harms []string
	for _, arm := range a.active {
		if metrics := a.harmedBy(arm); len(metrics) > 0 {
			harms = append(harms, prose.Sprintf("The arm %s does worse than %s on %s.", a.key(arm), a.key(a.control), strings.Join(metrics, " and ")))
		}
	}
	if len(harms) == 0 {
		return []Check{{Check: "guardrails", OK: true, Detail: "No arm is shown to harm a guardrail."}}
	}
	return []Check{{Check: "guardrails", Detail: strings.Join(harms, " ") + " Retire an arm that must not get more traffic."}}
}
