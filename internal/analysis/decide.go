package analysis

import (
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"temper/internal/allocation"
	"temper/internal/experiment"
)

// Short periods waste data, so a new version waits until the split has moved
// this far in total variation and the current version has enough units.
const (
	smallestMove     = 0.01
	periodUnitsAnArm = 50
	mostPeriodUnits  = 5000
)

// Decide gives the policy and the report that follow from a situation. Its
// only error is a FieldError, for a setting that the model cannot meet.
func Decide(s Situation) (Decision, error) {
	propose := decideArms
	if s.Experiment.Type == experiment.Linear {
		propose = decideLinear
	}
	d, err := propose(s)
	if err != nil {
		return Decision{}, err
	}

	report := &d.Report
	report.Experiment, report.Type, report.AsOf = s.Experiment.Key, s.Experiment.Type, s.Now
	report.PolicyVersion = s.policy().Version
	if d.Publish = s.mayPublish() && s.worthPublishing(d.Split); d.Publish {
		report.PolicyVersion++
		d.Reason = strings.TrimSpace(asSentence(s.Change) + " " + d.Reason)
	} else {
		d.Split, d.Reason = s.policy().Split, ""
	}
	for k := range min(len(report.Arms), len(d.Split)) {
		report.Arms[k].Share = d.Split[k]
	}

	ratio := s.sampleRatio().check(report.Arms)
	report.Health = slices.Insert(report.Health, 0, ratio)
	if !ratio.OK {
		report.Verdict = Verdict{State: Unhealthy, Leader: report.Verdict.Leader, Summary: "Do not act on these results. " + ratio.Detail}
		for k := range report.Arms {
			if standing := report.Arms[k].VersusControl; standing != nil {
				*standing = Undecided
			}
		}
	}
	return d, nil
}

// Outlook is the part of a Decision that steers traffic and ends a test.
type Outlook struct {
	Publish bool
	Split   []float64
	State   VerdictState
	// Leader is an index into the arms, or −1 while no arm has units.
	Leader int
}

// Glance decides exactly as Decide does for an experiment on named arms, and
// skips the report. It is for simulations, which decide millions of times.
func Glance(s Situation) (Outlook, error) {
	a, err := analyseArms(s)
	if err != nil {
		return Outlook{}, err
	}
	found := a.judge()
	outlook := Outlook{Split: s.policy().Split, State: found.state, Leader: found.leader}
	if s.mayPublish() {
		if split := a.propose().split; s.worthPublishing(split) {
			outlook.Publish, outlook.Split = true, split
		}
	}
	if s.sampleRatio().mismatched() {
		outlook.State = Unhealthy
	}
	return outlook, nil
}

// policy gives the policy in force, or the zero one at creation.
func (s Situation) policy() allocation.Policy {
	if len(s.Policies) == 0 {
		return allocation.Policy{}
	}
	return s.Policies[len(s.Policies)-1]
}

func (s Situation) mustPublish() bool { return len(s.Policies) == 0 || s.Change != "" }

// mayPublish says whether the current period may end. One with no units wastes
// nothing, which lets an import move the split before any live unit comes.
func (s Situation) mayPublish() bool {
	if s.mustPublish() {
		return true
	}
	if s.Experiment.State == experiment.Stopped {
		return false
	}
	current := s.policy()
	var units int64
	for _, tally := range slices.Backward(s.Tallies) {
		if tally.Period < current.Version {
			break
		}
		units += tally.Entered
	}
	return units == 0 || units >= min(periodUnitsAnArm*int64(len(current.Split)), mostPeriodUnits)
}

func (s Situation) worthPublishing(split []float64) bool {
	return s.mustPublish() || floats.Distance(split, s.policy().Split, 1)/2 >= smallestMove
}
