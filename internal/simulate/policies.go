package simulate

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/floats"

	"temper/internal/allocation"
	"temper/internal/analysis"
	"temper/internal/analysis/model"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/robustbed"
)

// Policy is one of Temper's goals, or a rival.
type Policy string

// Temper's goals, with default settings.
const (
	Learn      = Policy(experiment.Learn)
	PickWinner = Policy(experiment.PickWinner)
	Earn       = Policy(experiment.Earn)
	Fixed      = Policy(experiment.Fixed)
)

// The rivals. From day 7, all but Sequential name a winner once an arm is over 95% likely to be best.
const (
	// Sequential keeps an even split, and names a winner by GrowthBook's sequential test.
	Sequential Policy = "sequential"
	// Equal keeps an even split.
	Equal Policy = "equal"
	// Thompson shares traffic by probability best, from pooled counts.
	Thompson Policy = "thompson"
	// WeightedThompson does so from each arm's rates between looks, averaged by the units between those looks.
	WeightedThompson Policy = "weighted_thompson"
)

var (
	goals  = []Policy{Learn, PickWinner, Earn, Fixed}
	rivals = []Policy{Sequential, Equal, Thompson, WeightedThompson}
)

// experimenter runs one simulated experiment.
type experimenter interface {
	// start gives the first split.
	start() (analysis.QuickDecision, error)
	// observe takes what each arm's units did before a look, and decides.
	observe(look int, arms []counting.Moments) (analysis.QuickDecision, error)
	// intervals compares each later arm with the first.
	intervals() ([]intervals, error)
}

// intervals holds 95% intervals, or nil where there is none. lift is the one that a verdict would quote.
type intervals struct{ difference, lift *analysis.Interval }

// normalIntervals are those of a gap that is known to within a radius, over a control's mean.
func normalIntervals(gap, radius, control float64) intervals {
	return intervals{&analysis.Interval{gap - radius, gap + radius}, &analysis.Interval{(gap - radius) / control, (gap + radius) / control}}
}

func intervalOf(estimate *analysis.Estimate) *analysis.Interval {
	if estimate == nil {
		return nil
	}
	return &estimate.Interval
}

func newExperimenter(policy Policy, w World) (experimenter, error) {
	switch {
	case slices.Contains(goals, policy):
		return newTemper(experiment.Goal(policy), w)
	case !slices.Contains(rivals, policy):
		return nil, fmt.Errorf("policy: %q is not one of %q", policy, slices.Concat(goals, rivals))
	case policy == Sequential:
		return &sequential{world: w, arms: make([]counting.Moments, len(w.Rates))}, nil
	case w.AddedAfter > 0:
		return nil, fmt.Errorf("policy: %s cannot add an arm; with added-after use one of %q", policy, goals)
	case w.OrderSpread > 0:
		return nil, fmt.Errorf("policy: %s knows only conversions; with order-spread use sequential or one of %q", policy, goals)
	}
	return &rival{policy: policy, world: w, arms: make([]rivalArm, len(w.Rates))}, nil
}

// temper stands in for storage and the worker around the production decision code.
type temper struct {
	analysis.Input
	recomputes int
	// addAfter is the number of looks after which an arm is added, or 0.
	addAfter int
}

var firstMidnight = time.Date(2025, 1, 6, 0, 0, 0, 0, time.UTC)

func newTemper(goal experiment.Goal, w World) (*temper, error) {
	definition := experiment.Definition{Key: "simulated", Measurement: experiment.Measurement{Event: "purchase"}, Goal: goal}
	if w.OrderSpread > 0 {
		definition.Type = experiment.Value
	}
	for arm := range w.armsAt(0) {
		definition.Arms = append(definition.Arms, experiment.Arm{Key: strconv.Itoa(arm)})
	}
	t, err := temperFor(definition, w.Recomputes)
	if err == nil {
		t.addAfter = w.AddedAfter * w.Recomputes
	}
	return t, err
}

func temperFor(definition experiment.Definition, recomputes int) (*temper, error) {
	if err := definition.Normalize(); err != nil {
		return nil, err
	}
	experiment := experiment.Experiment{Definition: definition, StartedAt: new(firstMidnight)}
	return &temper{Input: analysis.Input{Experiment: experiment, Now: firstMidnight}, recomputes: recomputes}, nil
}

func (t *temper) start() (analysis.QuickDecision, error) { return t.decide() }

func (t *temper) decide() (analysis.QuickDecision, error) {
	outlook, err := analysis.DecideQuickly(t.Input)
	if outlook.Publish {
		t.Policies = append(t.Policies, allocation.Policy{Version: int32(len(t.Policies) + 1), Split: outlook.Split, Strata: outlook.Strata})
	}
	return outlook, err
}

func (t *temper) observe(look int, arms []counting.Moments) (analysis.QuickDecision, error) {
	first := counting.Cell{Period: int32(len(t.Policies)), Day: counting.DayOf(t.Now)}
	if len(t.Tallies) < len(arms) || t.Tallies[len(t.Tallies)-len(arms)].Cell != first {
		metrics := make([]counting.Moments, len(arms))
		for cell := first; int(cell.Arm) < len(arms); cell.Arm++ {
			t.Tallies = append(t.Tallies, counting.Tally{Cell: cell, Metrics: metrics[cell.Arm : cell.Arm+1]})
		}
	}
	current := t.Tallies[len(t.Tallies)-len(arms):]
	for arm, moments := range arms {
		current[arm].Entered += moments.Units
		current[arm].Metrics[0] = current[arm].Metrics[0].Plus(moments)
	}
	t.Now = firstMidnight.Add(time.Duration(86400*(look+1)/t.recomputes) * time.Second)
	if t.Change = ""; look+1 == t.addAfter {
		next := t.Experiment.Definition
		next.Arms = append(slices.Clone(next.Arms), experiment.Arm{Key: strconv.Itoa(len(arms))})
		t.Experiment, t.Change = t.Experiment.Redefined(next, t.Now), "added an arm"
	}
	return t.decide()
}

func (t *temper) intervals() (all []intervals, err error) {
	decision, err := analysis.Decide(t.Input)
	if err != nil {
		return nil, err
	}
	for _, arm := range decision.Report.Arms[1:] {
		all = append(all, intervals{intervalOf(arm.Difference), intervalOf(arm.LastingLift)})
	}
	return all, nil
}

const (
	rivalMinShare   = 0.01
	rivalMinDays    = 7
	rivalConfidence = 0.95
)

type rival struct {
	policy Policy
	world  World
	arms   []rivalArm
}

type rivalArm struct {
	units, conversions float64
	// Sums over looks, each with the weight w of all its units: of w, w·rate and w²/units.
	weight, weightedRate, weightedInverseUnits float64
}

func (r *rival) start() (analysis.QuickDecision, error) {
	return evenStart(len(r.arms)), nil
}

func evenStart(arms int) analysis.QuickDecision {
	return analysis.QuickDecision{Split: model.EvenParts(1, arms), State: analysis.TooEarly}
}

func (r *rival) observe(look int, arms []counting.Moments) (analysis.QuickDecision, error) {
	weight := float64(r.world.unitsBefore(look+1) - r.world.unitsBefore(look))
	for k, moments := range arms {
		if units, arm := float64(moments.Units), &r.arms[k]; units > 0 {
			arm.units += units
			arm.conversions += moments.Sum
			arm.weight += weight
			arm.weightedRate += weight * moments.Sum / units
			arm.weightedInverseUnits += weight * weight / units
		}
	}

	outlook, _ := r.start()
	probability, _ := robustbed.ProbabilityBest(r.beliefs())
	outlook.Leader = floats.MaxIdx(probability)
	if look+1 >= rivalMinDays*r.world.Recomputes && probability[outlook.Leader] > rivalConfidence {
		outlook.State = analysis.Winner
	}
	if r.policy != Equal {
		outlook.Split = thompsonSplit(probability)
	}
	return outlook, nil
}

func thompsonSplit(probabilityBest []float64) (split []float64) {
	for _, p := range probabilityBest {
		split = append(split, rivalMinShare+(1-rivalMinShare*float64(len(probabilityBest)))*p)
	}
	return split
}

func (r *rival) beliefs() []robustbed.Belief {
	beliefs := make([]robustbed.Belief, len(r.arms))
	for k, arm := range r.arms {
		units, conversions := arm.units, arm.conversions
		if r.policy == WeightedThompson && units > 0 {
			// The weighted mean is as precise as a plain mean over this many units.
			units = arm.weight * arm.weight / arm.weightedInverseUnits
			conversions = units * min(arm.weightedRate/arm.weight, 1)
		}
		beliefs[k] = robustbed.Beta{A: 1, B: 1}.Update(conversions, units, 1)
	}
	return beliefs
}

func (r *rival) intervals() (all []intervals, err error) {
	beliefs := r.beliefs()
	for _, belief := range beliefs[1:] {
		radius := robustbed.Z95 * math.Sqrt(belief.Variance()+beliefs[0].Variance())
		all = append(all, normalIntervals(belief.Mean()-beliefs[0].Mean(), radius, beliefs[0].Mean()))
	}
	return all, nil
}
