package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
	"temper/internal/experiment"
)

const (
	// likelyHarmZ holds back a winner that is 95% likely to do harm. That is far short
	// of proof, but it costs a harmless arm only a wait.
	likelyHarmZ = 1.645
	// harmlessEvidence clears an arm that does max_harm in at most 1 in 20 tests, however often they are read.
	harmlessEvidence = 20
	// unitsBeforeGuardrailEvent is how many units may pass without a guardrail's event before its check fails.
	unitsBeforeGuardrailEvent = 1000
)

// guardrail is how one arm stands against the control on one guardrail.
type guardrail struct {
	metricFit
	// contest is valid only if compared is true.
	contest  model.Contest
	compared bool
}

// guardrails is empty for the control, and where there is none.
func (a *analysis) guardrails(arm int) (all []guardrail) {
	for _, fit := range a.secondary {
		if fit.Guardrail && a.control >= 0 && arm != a.control {
			c, ok := a.againstControl(fit, arm)
			g := guardrail{fit, c, ok}
			// Harm that lies in the values past the cap is harm too.
			if c, ok := fit.compareUncapped(arm, a.control); a.provesHarm(guardrail{fit, c, ok}) {
				g.contest, g.compared = c, ok
			}
			all = append(all, g)
		}
	}
	return all
}

// allowing sets the arm against a control that is made worse by a share of its own figure.
func (g guardrail) allowing(harm float64) model.Contest {
	c := g.contest
	if harm > 0 {
		// The limit is on the harm done so far, whether or not it will last.
		c.Lasting = nil
	}
	scale := 1 - harm*g.Direction.Sign()*math.Copysign(1, c.Means[1])
	c.Lead += harm * math.Abs(c.Means[1])
	c.Variance += (scale*scale - 1) * c.Variances[1]
	return c
}

// harmedBy lists the guardrails on which an arm is proven worse than the control, by more than any max_harm.
func (a *analysis) harmedBy(arm int) (metrics []string) {
	for _, g := range a.guardrails(arm) {
		if a.provesHarm(g) {
			metrics = append(metrics, g.Title())
		}
	}
	return metrics
}

func (a *analysis) provesHarm(g guardrail) bool {
	return g.compared && a.standing(g.metricFit, g.allowing(experiment.SettingOr(g.MaxHarm, 0))) == Loses
}

func (a *analysis) harms(arm int, metric metricFit) bool {
	return metric.Guardrail && slices.ContainsFunc(a.guardrails(arm), func(g guardrail) bool { return g.index == metric.index && a.provesHarm(g) })
}

// harmfulArms lists the arms that lose their traffic to a guardrail. The goals learn and fixed promise every arm its share.
func (a *analysis) harmfulArms() []int {
	if goal := a.Experiment.Goal; goal != experiment.Earn && goal != experiment.PickWinner {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.active), func(arm int) bool { return len(a.harmedBy(arm)) == 0 })
}

// holdsBack says whether the guardrail keeps the arm from being shipped.
func (g guardrail) holdsBack() bool {
	if g.MaxHarm != nil {
		return !g.compared || g.contest.Thin || !g.allowing(*g.MaxHarm).Proves(0, harmlessEvidence)
	}
	return g.likelyHarmed()
}

func (g guardrail) likelyHarmed() bool {
	return g.compared && g.contest.Lead < -likelyHarmZ*math.Sqrt(g.contest.Variance)
}

func (a *analysis) leaderHeldBack() bool {
	return slices.ContainsFunc(a.guardrails(a.status.Leader), guardrail.holdsBack)
}

// guardrailSentences say, for each guardrail, how much harm the leader may still do.
func (a *analysis) guardrailSentences() (text string) {
	for _, g := range a.guardrails(a.status.Leader) {
		if text += " " + g.sentence(); g.MaxHarm != nil && g.holdsBack() {
			text += fmt.Sprintf(" Harm of %.3g%% (max_harm) is not yet ruled out.", 100**g.MaxHarm)
		}
	}
	return text
}

func (g guardrail) sentence() string {
	if !g.compared {
		return "The guardrail " + g.Title() + " has no data, so it could not be checked."
	}
	difference, lift := estimates(g.contest, g.Type)
	worstOf := func(e *Estimate) float64 {
		return -min(g.Direction.Sign()*e.Interval[0], g.Direction.Sign()*e.Interval[1])
	}
	worst := prose.Figure(worstOf(difference)) + " a unit"
	if lift != nil {
		worst = prose.Figure(100*worstOf(lift)) + "%"
	}
	switch {
	case worstOf(cmp.Or(lift, difference)) <= 0:
		return "It does no worse on the guardrail " + g.Title() + "."
	case g.likelyHarmed():
		return "It probably harms the guardrail " + g.Title() + ", and may be up to " + worst + " worse on it."
	}
	return "On the guardrail " + g.Title() + " it may still be up to " + worst + " worse."
}

// guardrailChecks has one check if any metric is a guardrail. due says that the primary metric has its answer.
func (a *analysis) guardrailChecks(r Report, due bool) []Check {
	if !slices.ContainsFunc(a.secondary, func(fit metricFit) bool { return fit.Guardrail }) {
		return nil
	}
	var faults, waiting []string
	for _, arm := range a.active {
		if metrics := a.harmedBy(arm); len(metrics) > 0 {
			faults = append(faults, prose.Sprintf("The arm %s does worse than %s on %s.", a.key(arm), a.key(a.control), strings.Join(metrics, " and ")))
		}
	}
	if len(faults) > 0 {
		faults = append(faults, "Retire an arm that must not get more traffic.")
	}
	if due && len(a.harmedBy(a.status.Leader)) == 0 {
		for _, g := range a.guardrails(a.status.Leader) {
			if g.likelyHarmed() && g.holdsBack() {
				faults = append(faults, prose.Sprintf("The arm %s probably does worse than %s on %s.", a.key(a.status.Leader), a.key(a.control), g.Title()))
			}
		}
	}
	for _, metric := range r.Secondary {
		var units int64
		for _, arm := range metric.Arms {
			units += arm.Units
		}
		switch {
		case !metric.Guardrail || slices.ContainsFunc(metric.Arms, func(arm ArmResult) bool { return arm.Posterior != nil }):
		case units < unitsBeforeGuardrailEvent && !due:
			waiting = append(waiting, metric.Title())
		case units == 0:
			faults = append(faults, prose.Sprintf("No unit has a value for %s, so it guards nothing.", metric.Title()))
		default:
			faults = append(faults, prose.Sprintf("All %d units are alike on %s, so it guards nothing. Check that events of that name arrive, with any value that it needs.", units, metric.Title()))
		}
	}
	detail := "No arm is shown to harm a guardrail."
	if len(waiting) > 0 {
		detail += " There is no data on " + strings.Join(waiting, " or ") + " yet."
	}
	return []Check{{Check: "guardrails", OK: len(faults) == 0, Detail: cmp.Or(strings.Join(faults, " "), detail)}}
}
