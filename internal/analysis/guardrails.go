package analysis

import (
	"math"
	"slices"

	"temper/internal/analysis/model"
	"temper/internal/experiment"
)

const (
	// likelyHarmZ holds back a winner that is 95% likely to do harm. That is far short
	// of proof, but it costs a harmless arm only a wait.
	likelyHarmZ = 1.645
	// harmlessEvidence clears an arm that does max_harm in at most 1 in 20 tests, however often they are read.
	harmlessEvidence = 20
)

// guardrails sets an arm against the control on each. It is empty for the control, and where either is missing.
func (a *analysis) guardrails(arm int) (all []comparison) {
	for _, f := range a.metrics {
		if f.Guardrail && min(arm, a.control) >= 0 && arm != a.control {
			all = append(all, a.versusControl(f, arm))
		}
	}
	return all
}

// allowingHarm sets an arm against a control that is made worse by the guardrail's max_harm.
func allowingHarm(guardrail experiment.Metric, c model.Contest) model.Contest {
	harm := experiment.SettingOr(guardrail.MaxHarm, 0)
	if harm > 0 {
		// The limit is on the harm done so far, whether or not it will last.
		c.Lasting = nil
	}
	scale := 1 - harm*guardrail.Direction.Sign()*math.Copysign(1, c.Means[1])
	c.Lead += harm * math.Abs(c.Means[1])
	c.Variance += (scale*scale - 1) * c.Variances[1]
	return c
}

// harmedBy names the guardrails that an arm is proven to harm.
func (a *analysis) harmedBy(arm int) (metrics []string) {
	for _, c := range a.guardrails(arm) {
		if c.harmed {
			metrics = append(metrics, c.metric.Title())
		}
	}
	return metrics
}

// harmfulArms lists the arms that lose their traffic to a guardrail. The goals learn and fixed promise every arm its share.
func (a *analysis) harmfulArms() []int {
	if goal := a.Experiment.Goal; goal != experiment.Earn && goal != experiment.PickWinner {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.active), func(arm int) bool { return len(a.harmedBy(arm)) == 0 })
}

// heldBack says whether a guardrail keeps an arm from being shipped.
func (a *analysis) heldBack(arm int) bool {
	return slices.ContainsFunc(a.guardrails(arm), comparison.holdsBack)
}

func (c comparison) holdsBack() bool {
	switch {
	case c.harmed:
		return true
	case c.metric.MaxHarm != nil:
		return !c.Solid() || !allowingHarm(*c.metric, c.Contest).Proves(0, harmlessEvidence)
	}
	return c.likelyWorse()
}

func (c comparison) likelyWorse() bool {
	return c.Held() && c.Lead < -likelyHarmZ*math.Sqrt(c.Variance)
}
