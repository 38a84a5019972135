package analysis

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"temper/internal/allocation"
	"temper/internal/counting"
	"temper/internal/experiment"
)

var trialStart = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// armsTrial plays the worker's part: it stores tallies and each published policy.
type armsTrial struct {
	tb testing.TB
	Situation
}

// newArmsTrial creates an experiment with arms named A, B and so on.
func newArmsTrial(tb testing.TB, arms int, edit func(*experiment.Definition)) *armsTrial {
	tb.Helper()
	definition := experiment.Definition{Key: "trial", Metric: "purchase"}
	for k := range arms {
		definition.Arms = append(definition.Arms, experiment.Arm{Key: strings.Repeat(string(rune('A'+k%26)), 1+k/26)})
	}
	if edit != nil {
		edit(&definition)
	}
	require.NoError(tb, definition.Normalize())
	trial := &armsTrial{tb, Situation{Experiment: experiment.Experiment{Definition: definition, StartedAt: new(trialStart)}, Now: trialStart}}
	require.True(tb, trial.decide().Publish)
	return trial
}

func (t *armsTrial) decide() Decision {
	t.tb.Helper()
	decision, err := Decide(t.Situation)
	require.NoError(t.tb, err)
	if decision.Publish {
		t.Policies = append(t.Policies, allocation.Policy{Version: decision.Report.PolicyVersion, Split: decision.Split})
	}
	t.Change = ""
	return decision
}

// add stores one arm's units, with its moments on each metric.
func (t *armsTrial) add(cell counting.Cell, metrics ...counting.Moments) {
	t.Tallies = append(t.Tallies, counting.Tally{Cell: cell, Entered: metrics[0].Units, Metrics: metrics})
}

// runDay shares a day's units by the split in force, and converts exactly the
// given rates of them: one list of the arms' rates for each metric.
func (t *armsTrial) runDay(units float64, rates ...[]float64) Decision {
	t.tb.Helper()
	for arm, share := range t.policy().Split {
		var metrics []counting.Moments
		for _, rate := range rates {
			n := int64(units*share + 0.5)
			metrics = append(metrics, outOf(int64(float64(n)*rate[arm]+0.5), n))
		}
		t.add(counting.Cell{Period: t.policy().Version, Day: counting.DayOf(t.Now), Arm: int32(arm)}, metrics...)
	}
	t.Now = t.Now.Add(experiment.OneDay)
	return t.decide()
}

func (t *armsTrial) runDays(days int, units float64, rates ...[]float64) (last Decision) {
	t.tb.Helper()
	for range days {
		last = t.runDay(units, rates...)
	}
	return last
}

// importFile stores a file without times, with each arm's moments.
func (t *armsTrial) importFile(arms ...counting.Moments) Decision {
	t.tb.Helper()
	for arm, moments := range arms {
		t.add(counting.Cell{Period: -1, Arm: int32(arm)}, moments)
	}
	return t.decide()
}

func outOf(conversions, units int64) counting.Moments {
	x := float64(conversions)
	return counting.Moments{Units: units, Sum: x, Spread: x - x*x/float64(max(units, 1))}
}

func valued(units int64, mean, sd float64) counting.Moments {
	return counting.Moments{Units: units, Sum: mean * float64(units), Spread: sd * sd * float64(max(units-1, 0))}
}

func withGoal(goal experiment.Goal) func(*experiment.Definition) {
	return func(d *experiment.Definition) { d.Goal = goal }
}
