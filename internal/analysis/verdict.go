package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"temper/internal/counting"
	"temper/internal/experiment"
)

const (
	// verdictEvidence names a false winner in at most 1 in 20 tests of two
	// equal arms, 1 in 40 for each, however long and closely they are watched.
	verdictEvidence = 40.0
	// cleanEvidence is enough on traffic that has shown no noise from day to day.
	// In simulation, noisy days use most of the 5% at verdictEvidence, and clean ones a tenth of it.
	cleanEvidence = 20.0
	// earnEvidence is higher, because earn's few even days carry most of the
	// comparison, and the lopsided days after them cannot show how noisy they were.
	earnEvidence = 80.0
	// defaultMinEffect is the relative gap that is too small to care about.
	defaultMinEffect = 0.02
)

// finding is a verdict before it is put into words.
type finding struct {
	state VerdictState
	// leader is −1 while no active arm has a posterior from data.
	leader int
}

// judge gives the first state that applies, leaving the sample ratio to Decide.
func (a *armsAnalysis) judge() finding {
	leader := -1
	for _, arm := range a.active {
		if a.primary.measured(arm) && (leader < 0 || a.primary.merit(arm) > a.primary.merit(leader)) {
			leader = arm
		}
	}
	switch {
	case leader > 0 && len(a.harmedBy(leader)) > 0:
		return finding{Unhealthy, leader}
	case a.span.left > 0 || leader < 0 || a.scarceArm() >= 0 || a.scarceConversions(leader):
		return finding{TooEarly, leader}
	case len(a.active) > 1 && a.provenAgainstAll(leader, 0):
		return finding{Winner, leader}
	case a.provenAgainstAll(leader, a.minEffect()):
		return finding{SafeToShip, leader}
	}
	return finding{Continue, leader}
}

func (a *armsAnalysis) minEffect() float64 {
	return settingOr(a.Experiment.MinEffect, defaultMinEffect)
}

func (a *armsAnalysis) evidenceWanted() float64 {
	switch {
	case !a.alphaFromData():
		return verdictEvidence
	case a.Experiment.Goal == experiment.Earn:
		return earnEvidence
	}
	return min(cleanEvidence/a.primary.alpha, verdictEvidence)
}

// standing compares an arm with the control, by a bar that is never below the verdict's.
func (a *armsAnalysis) standing(f *metricFit, arm int) (Standing, bool) {
	return f.standing(arm, max(verdictEvidence, a.evidenceWanted()))
}

// harmedBy lists the guardrails on which an arm loses to the control.
func (a *armsAnalysis) harmedBy(arm int) (metrics []string) {
	for _, fit := range a.secondary {
		if standing, _ := a.standing(fit, arm); fit.Guardrail && standing == Loses {
			metrics = append(metrics, fit.Name)
		}
	}
	return metrics
}

// scarceArm is the active arm with the fewest units if they are too few, or else −1.
func (a *armsAnalysis) scarceArm() int {
	scarcest, fewest := -1, int64(leastArmUnits)
	for _, arm := range a.active {
		if units := a.primary.totals[arm].Units; units < fewest {
			scarcest, fewest = arm, units
		}
	}
	return scarcest
}

// scarceConversions says whether the leader has too few conversions. Where
// fewer are better it may rightly have none, so any arm's will do.
func (a *armsAnalysis) scarceConversions(leader int) bool {
	return a.primary.Type == experiment.Conversion && !slices.ContainsFunc(a.active, func(arm int) bool {
		return (arm == leader || a.primary.Direction == experiment.Lower) && a.primary.totals[arm].Sum >= leastConversions
	})
}

func (a *armsAnalysis) provenAgainstAll(leader int, margin float64) bool {
	for _, rival := range a.active {
		if rival == leader {
			continue
		}
		if c, ok := a.primary.contest(leader, rival); !ok || !c.proves(margin, a.evidenceWanted()) {
			return false
		}
	}
	return true
}

// unitsNeeded estimates the further units, under a split, after which a lead
// that stays as it is gives a verdict. It also names the rival that takes the
// longest. units is +Inf when no number is enough.
func (a *armsAnalysis) unitsNeeded(leader int, split []float64) (units float64, slowest int) {
	const most = 1e15
	f := a.primary
	varianceAfter := func(arm int, more float64) float64 {
		known := f.adjusted.Units[arm]
		if f.Type == experiment.Conversion {
			known += (f.priors[arm].A + f.priors[arm].B) / f.alpha
		}
		return f.beliefs[arm].Variance() * known / (known + more*split[arm])
	}
	for _, rival := range a.active {
		if rival == leader {
			continue
		}
		now, ok := f.contest(leader, rival)
		enough := func(more float64) bool {
			later := now
			later.variance *= (varianceAfter(leader, more) + varianceAfter(rival, more)) / (varianceAfter(leader, 0) + varianceAfter(rival, 0))
			return later.proves(a.minEffect(), a.evidenceWanted())
		}
		if !ok || !enough(most) {
			return math.Inf(1), rival
		}
		if enough(units) {
			continue
		}
		low, high := max(units, 1), most
		for high > 1.005*low {
			if middle := math.Sqrt(low * high); enough(middle) {
				high = middle
			} else {
				low = middle
			}
		}
		units, slowest = high, rival
	}
	return units, slowest
}

// verdict puts a finding into words that say what to do.
func (a *armsAnalysis) verdict(found finding, split []float64, arms []ArmReport) Verdict {
	v := Verdict{State: found.state}
	if found.leader < 0 {
		v.Summary = a.tooEarlySummary(found.leader)
		return v
	}
	leader := arms[found.leader]
	v.Leader = &leader.Key
	action := "Ship " + leader.Key
	if found.leader == 0 {
		action = "Keep " + leader.Key
	}

	switch found.state {
	case Unhealthy:
		v.Summary = prose.Sprintf("Do not ship %s: it leads on %s, but does worse than %s on the guardrail %s.",
			leader.Key, a.primary.Name, a.key(0), strings.Join(a.harmedBy(found.leader), " and "))
	case TooEarly:
		v.Summary = a.tooEarlySummary(found.leader)
	case Winner:
		v.Summary = prose.Sprintf("%s: it beats every other arm on %s.", action, a.primary.Name) + a.liftSentence(leader)
	case SafeToShip:
		v.Summary = fmt.Sprintf("%s if you like: it is not proven the best, but no other arm is better on %s by more than %s.",
			action, a.primary.Name, a.gapRuledOut(found.leader)) + a.liftSentence(leader)
		if len(a.active) == 1 {
			v.Summary = action + ": every other arm is retired."
		}
	case Continue:
		v.Summary, v.UnitsNeeded = a.continueSummary(found.leader, split)
	}
	return v
}

// gapRuledOut is in a value metric's own units, since its level may be well above its mean.
func (a *armsAnalysis) gapRuledOut(leader int) string {
	if a.primary.Type == experiment.Conversion {
		return fmt.Sprintf("%.3g%%", 100*a.minEffect())
	}
	var level float64
	for _, rival := range a.active {
		if c, ok := a.primary.contest(leader, rival); ok && rival != leader {
			level = max(level, c.level)
		}
	}
	return figure(a.minEffect()*level) + " a unit"
}

func (a *armsAnalysis) liftSentence(leader ArmReport) string {
	if leader.Lift == nil {
		return ""
	}
	return prose.Sprintf(" Against %s it changes %s by %+.1f%% (95%% interval %+.1f%% to %+.1f%%).",
		a.key(0), a.primary.Name, 100*leader.Lift.Estimate, 100*leader.Lift.Interval[0], 100*leader.Lift.Interval[1])
}

func (a *armsAnalysis) tooEarlySummary(leader int) string {
	opening := a.tooEarlyOpening()
	scarce := a.scarceArm()
	switch {
	case a.units == 0 && a.Experiment.Window > 0:
		return opening + prose.Sprintf("no unit has finished its window of %s.", a.Experiment.Window)
	case a.units == 0:
		return opening + "no units have been counted."
	case scarce >= 0 && scarce < len(a.policy().Split) && a.policy().Split[scarce] == 0:
		return opening + prose.Sprintf("every arm needs %d units, and %s gets no traffic. Give it a weight, or retire it.", leastArmUnits, a.key(scarce))
	case scarce >= 0:
		return opening + prose.Sprintf("every arm needs %d units, and %s has %d.", leastArmUnits, a.key(scarce), a.primary.totals[scarce].Units)
	case leader < 0:
		return opening + a.valuesAllEqual()
	case a.scarceConversions(leader) && a.primary.Direction == experiment.Lower:
		return opening + prose.Sprintf("no arm has %d conversions.", leastConversions)
	case a.scarceConversions(leader):
		return opening + prose.Sprintf("the leader needs %d conversions, and %s has %.0f.", leastConversions, a.key(leader), a.primary.totals[leader].Sum)
	}
	return opening + a.durationLacking(a.span)
}

func (s Situation) tooEarlyOpening() string {
	if s.Experiment.State == experiment.Stopped {
		return "Stopped too early to tell: "
	}
	return "Too early to tell: "
}

func (s Situation) continueOpening() string {
	if s.Experiment.State == experiment.Stopped {
		return "Stopped with no verdict: "
	}
	return "Keep running: "
}

func (s Situation) valuesAllEqual() string {
	return prose.Sprintf("every unit has the same value of %s. Check that its events carry values.", s.Experiment.Metric)
}

// durationLacking ends a sentence that says what min_duration still asks for.
func (s Situation) durationLacking(span runSpan) string {
	wanted := settingOr(s.Experiment.MinDuration, defaultMinDuration)
	needs := prose.Sprintf("a verdict needs data from %s (min_duration), ", wanted)
	ripe, paused := span.ripeAt.UTC().Format("2 January 15:04 UTC"), s.Experiment.State == experiment.Paused
	switch {
	case span.ripeAt.IsZero() && paused:
		return needs + "and a pause does not count, so resume it."
	case span.ripeAt.IsZero():
		return needs + "and these cover less."
	case paused:
		return needs + "so wait for its windows to close, until " + ripe + "."
	}
	return needs + "so keep it running until " + ripe + "."
}

func (a *armsAnalysis) continueSummary(leader int, split []float64) (summary string, unitsNeeded *int64) {
	units, rival := a.unitsNeeded(leader, split)
	opening := a.continueOpening()
	if !a.primary.adjusted.Connected(leader, rival) {
		return opening + prose.Sprintf("%s and %s never ran in the same period, so they cannot be compared.", a.key(leader), a.key(rival)), nil
	}
	summary = opening + prose.Sprintf("%s leads, but %s may yet be better.", a.key(leader), a.key(rival))
	if math.IsInf(units, 1) {
		return summary + " With this split and min_effect, more units will not settle it.", nil
	}
	needed := roundedUp(max(units, 1))
	summary += " If the gap holds, a verdict takes about " + countOf(needed, "more unit")
	if a.Experiment.State == experiment.Running && a.span.live >= experiment.OneDay {
		summary += ", or " + countOf(a.daysFor(needed), "day") + " at the pace so far"
	}
	if a.Experiment.Goal == experiment.Earn {
		return summary + "; the goal pick_winner would get there sooner.", &needed
	}
	return summary + ".", &needed
}

// daysFor is how long live traffic takes to bring a number of units.
func (a *armsAnalysis) daysFor(units int64) int64 {
	var entered float64
	for _, tally := range a.Tallies {
		if tally.Period > counting.DatedImport {
			entered += float64(tally.Entered)
		}
	}
	return roundedUp(min(float64(units)/entered*float64(a.span.live)/float64(experiment.OneDay), 1e15))
}
