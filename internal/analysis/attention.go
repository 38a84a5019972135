package analysis

import (
	"slices"

	"temper/internal/analysis/prose"
	"temper/internal/experiment"
)

// Harm says that an arm is shown to harm a guardrail.
type Harm struct{ Arm, Metric, Summary string }

// Harms lists the harm that the report shows of arms which are not retired.
func (r Report) Harms() (all []Harm) {
	for _, metric := range r.Secondary {
		for k, arm := range metric.Arms {
			if !arm.Harmed || r.Arms[k].Retired {
				continue
			}
			summary := prose.Sprintf("The arm %s harms the guardrail %s.", arm.Key, metric.Metric)
			if arm.Lift != nil {
				summary += " It changes it by " + arm.Lift.text() + "."
			}
			all = append(all, Harm{arm.Key, metric.Metric, summary})
		}
	}
	return all
}

// Failing lists the checks of health that fail.
func (r Report) Failing() []Check {
	return slices.DeleteFunc(slices.Clone(r.Health), func(check Check) bool { return check.OK })
}

// NeedsDecision says whether the experiment waits for a person: to ship an arm, to end a halt, or to look into a fault.
func (r Report) NeedsDecision(e experiment.Experiment) bool {
	if stage := r.Rollout.Current(); stage != nil {
		return stage.Decided() || stage.Report().faulty()
	}
	if e.State == experiment.Draft || e.State == experiment.Stopped {
		return false
	}
	return r.faulty() || e.State == experiment.Halted || r.Verdict.State.Ships() || r.Verdict.State == Unhealthy
}

// faulty leaves out the worker's trouble, which is every experiment's and no reason to put one before another.
func (r Report) faulty() bool {
	return slices.ContainsFunc(r.Failing(), func(check Check) bool { return check.Check != "worker" })
}
