// Package analysis turns tallies into a split, a verdict and a report. Its
// subpackages fit the models. All that follows from a fit is written here, once.
package analysis

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"temper/internal/allocation"
	"temper/internal/analysis/arms"
	"temper/internal/analysis/curve"
	"temper/internal/analysis/model"
	"temper/internal/analysis/prose"
	"temper/internal/analysis/segments"
	"temper/internal/experiment"
)

// models has the model of each type of experiment.
var models = map[experiment.Type]model.Model{
	experiment.Conversion: arms.Fit,
	experiment.Count:      arms.Fit,
	experiment.Value:      arms.Fit,
	experiment.Linear:     curve.Fit,
	experiment.Logistic:   curve.Fit,
}

// Input is all that a decision may depend on.
type Input = model.Input

// Decision is the policy and the report that follow from an input.
type Decision struct {
	// Publish says whether Split becomes a new version. It is true for the first policy.
	Publish bool
	// Split is the split in force after this decision.
	Split []float64
	// Strata has the segments with splits of their own.
	Strata allocation.Strata
	// Reason says in words why the split moved.
	Reason string
	// Inputs is what the split was computed from, and is stored with it as JSON.
	Inputs any
	Report Report
	// ReviewAt is when the report will change with no new data, or zero for never.
	ReviewAt time.Time
}

// analysis holds the fits from which a decision follows.
type analysis struct {
	Input
	arms []experiment.Arm
	// active lists the arms that are not retired, and control is −1 where there is none.
	active  []int
	control int
	span    model.Span
	// elders is the span without the newcomers, and awaited the key of the one whose min_duration ends last, if that is later.
	elders    model.Span
	newcomers []newcomer
	awaited   string

	primary   metricFit
	secondary []metricFit
	// status is the primary metric's.
	status model.Status
	// bestSoFar is the arm with the best mean, which may not be the leader.
	bestSoFar int
	// studies follows the definition's segments.
	studies []*segments.Study
}

type metricFit struct {
	experiment.Metric
	model.Fit
	// index is the metric's place in Definition.Metrics.
	index int
	// adjustment is nil where the fit read the outcomes as they were observed.
	adjustment *model.Adjustment
	// uncapped is the fit without the cap, or nil where that is the same.
	uncapped model.Fit
}

func analyse(in Input) (*analysis, error) {
	in = in.Widened()
	var fits []metricFit
	adjusted := in.Adjusted().Pooled()
	for i, metric := range in.Experiment.Metrics() {
		fit, err := models[in.Experiment.Type](adjusted, i)
		if err != nil {
			return nil, err
		}
		uncapped, err := fitUncapped(in, i)
		if err != nil {
			return nil, err
		}
		fits = append(fits, metricFit{Metric: metric, Fit: fit, index: i, adjustment: adjusted.Adjustment(i), uncapped: uncapped})
	}
	served := in.Experiment.ServedArms()
	a := &analysis{
		Input: in, arms: served, active: experiment.ActiveArms(served), control: in.Experiment.ControlArm(), span: in.Span(),
		primary: fits[0], secondary: fits[1:], status: fits[0].Status(), studies: segments.Studies(in, fits[0].Alpha()),
	}
	a.bestSoFar = a.status.Leader
	a.status.Leader = a.lastingLeader()
	a.findNewcomers()
	return a, nil
}

func (a *analysis) key(arm int) string { return a.arms[arm].Key }

// Decide gives the policy and the report that follow from an input. Its
// only error is a FieldError, for a setting that the model cannot meet.
func Decide(in Input) (Decision, error) {
	a, err := analyse(in)
	if err != nil {
		return Decision{}, err
	}
	proposal, plan, ownReason := a.propose()
	d, version := Decision{Split: a.Policy().Split, Strata: a.Policy().Strata, ReviewAt: a.reviewAt()}, a.Policy().Version
	if d.Publish = a.mayPublish() && a.worthPublishing(proposal, plan.Move); d.Publish {
		d.Split, d.Strata, version = plan.Split, plan.Strata, version+1
	}
	section := a.describePlan(a.primary.Describe(proposal, d.Split), plan)
	if d.Inputs = section.Inputs; d.Publish {
		d.Reason = strings.TrimSpace(prose.Sentence(in.Change) + " " + cmp.Or(ownReason, section.Reason))
	}
	d.Report = a.report(section, proposal.Split, d.Split)
	d.Report.PolicyVersion = version
	a.addSegments(&d.Report, allocation.Policy{Split: d.Split, Strata: d.Strata})
	return d, nil
}

// QuickDecision is the part of a Decision that steers traffic and ends a test.
type QuickDecision struct {
	Publish bool
	Split   []float64
	Strata  allocation.Strata
	State   VerdictState
	// Differs says that the arms differ by some attribute.
	Differs bool
	// Leader is an index into the arms, or −1 while no arm has units.
	Leader int
}

// DecideQuickly decides exactly as Decide does, and skips the report.
// It is for simulations, which decide millions of times.
func DecideQuickly(in Input) (QuickDecision, error) {
	a, err := analyse(in)
	if err != nil {
		return QuickDecision{}, err
	}
	d := QuickDecision{Split: a.Policy().Split, Strata: a.Policy().Strata, State: a.state(), Leader: a.status.Leader}
	d.Differs = slices.ContainsFunc(a.studies, func(s *segments.Study) bool { return s.Differs })
	if a.mayPublish() {
		if proposal, plan, _ := a.propose(); a.worthPublishing(proposal, plan.Move) {
			d.Publish, d.Split, d.Strata = true, plan.Split, plan.Strata
		}
	}
	if a.sampleRatio().mismatched() {
		d.State = Unhealthy
	}
	return d, nil
}

// KeptSplitReason is the reason of a version that a change made without moving the split.
func KeptSplitReason(change string) string {
	return prose.Sentence(change) + " The split stays as it was."
}
