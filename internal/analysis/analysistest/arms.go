// Package analysistest builds inputs for the tests of analysis, its models and the planner.
package analysistest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"temper/internal/allocation"
	"temper/internal/analysis"
	"temper/internal/counting"
	"temper/internal/experiment"
)

// Start is when a Trial begins.
var Start = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// Trial plays the worker's part: it stores tallies and each published policy.
type Trial struct {
	tb testing.TB
	analysis.Input
}

// NewTrial creates an experiment with arms named A, B and so on.
func NewTrial(tb testing.TB, arms int, edit func(*experiment.Definition)) *Trial {
	tb.Helper()
	definition := experiment.Definition{Key: "trial", Measurement: experiment.Measurement{Event: "purchase"}}
	for k := range arms {
		definition.Arms = append(definition.Arms, experiment.Arm{Key: strings.Repeat(string(rune('A'+k%26)), 1+k/26)})
	}
	if edit != nil {
		edit(&definition)
	}
	require.NoError(tb, definition.Normalize())
	trial := &Trial{tb, analysis.Input{Experiment: experiment.Experiment{Definition: definition, StartedAt: new(Start)}, Now: Start}}
	require.True(tb, trial.Decide().Publish)
	return trial
}

// Decide decides, and keeps the policy if one is published.
func (t *Trial) Decide() analysis.Decision {
	t.tb.Helper()
	decision, err := analysis.Decide(t.Input)
	require.NoError(t.tb, err)
	if decision.Publish {
		t.Policies = append(t.Policies, allocation.Policy{Version: decision.Report.PolicyVersion, Split: decision.Split})
	}
	t.Change = ""
	return decision
}

// Add stores one arm's units, with its moments on each metric.
func (t *Trial) Add(cell counting.Cell, metrics ...counting.Moments) {
	t.Tallies = append(t.Tallies, counting.Tally{Cell: cell, Entered: metrics[0].Units, Metrics: metrics})
}

// RunDay shares a day's units by the split in force, and converts exactly the
// given rates of them: one list of the arms' rates for each metric.
func (t *Trial) RunDay(units float64, rates ...[]float64) analysis.Decision {
	t.tb.Helper()
	for arm, share := range t.Policy().Split {
		var metrics []counting.Moments
		for _, rate := range rates {
			metrics = append(metrics, converted(rate[arm], int64(units*share+0.5)))
		}
		t.Add(t.Today(arm), metrics...)
	}
	t.Now = t.Now.Add(experiment.OneDay)
	return t.Decide()
}

// RunDays repeats RunDay, and gives the last decision.
func (t *Trial) RunDays(days int, units float64, rates ...[]float64) (last analysis.Decision) {
	t.tb.Helper()
	for range days {
		last = t.RunDay(units, rates...)
	}
	return last
}

// ImportFile stores a file without times, with each arm's moments.
func (t *Trial) ImportFile(arms ...counting.Moments) analysis.Decision {
	t.tb.Helper()
	for arm, moments := range arms {
		t.Add(counting.Cell{Source: allocation.UndatedFile(0), Arm: int32(arm)}, moments)
	}
	return t.Decide()
}

// OutOf gives the moments of a conversion metric.
func OutOf(conversions, units int64) counting.Moments {
	x := float64(conversions)
	return counting.Moments{Units: units, Sum: x, Spread: x - x*x/float64(max(units, 1))}
}

func converted(rate float64, n int64) counting.Moments { return OutOf(int64(rate*float64(n)+0.5), n) }

// Valued gives the moments of a value metric.
func Valued(units int64, mean, sd float64) counting.Moments {
	return counting.Moments{Units: units, Sum: mean * float64(units), Spread: sd * sd * float64(max(units-1, 0))}
}

// WithGoal is an edit for NewTrial.
func WithGoal(goal experiment.Goal) func(*experiment.Definition) {
	return func(d *experiment.Definition) { d.Goal = goal }
}

// AddToSegment stores the part of a cell whose units have one value of an attribute. Add stores the whole cell.
func (t *Trial) AddToSegment(attribute, value string, cell counting.Cell, moments counting.Moments) {
	a := slices.IndexFunc(t.Attributes, func(a counting.Attribute) bool { return a.Name == attribute })
	if a < 0 {
		a = len(t.Attributes)
		t.Attributes = append(t.Attributes, counting.Attribute{Name: attribute})
	}
	own := &t.Attributes[a]
	v := slices.IndexFunc(own.Segments, func(s counting.Segment) bool { return s.Value == value })
	if v < 0 {
		v = len(own.Segments)
		own.Segments = append(own.Segments, counting.Segment{Value: value})
	}
	tally := counting.Tally{Cell: cell, Entered: moments.Units, Metrics: []counting.Moments{moments}}
	own.Segments[v].Cells = append(own.Segments[v].Cells, tally)
}

// RunByDevice runs days on which each arm gets so many mobile units and as many desktop ones, and converts
// exactly the arms' rates of them. The further lists are the arms' rates on the secondary metrics.
func (t *Trial) RunByDevice(days int, units []int64, mobile, desktop []float64, secondary ...[]float64) {
	for range days {
		for arm, n := range units {
			cell := t.Today(arm)
			onMobile := converted(mobile[arm], n)
			onDesktop := converted(desktop[arm], n)
			t.AddToSegment("device", "mobile", cell, onMobile)
			t.AddToSegment("device", "desktop", cell, onDesktop)
			metrics := []counting.Moments{onMobile.Plus(onDesktop)}
			for _, rates := range secondary {
				metrics = append(metrics, converted(rates[arm], 2*n))
			}
			t.Add(cell, metrics...)
		}
		t.Now = t.Now.AddDate(0, 0, 1)
	}
}

// Today is the cell of an arm's units that enter now.
func (t *Trial) Today(arm int) counting.Cell {
	return counting.Cell{Period: t.Policy().Version, Day: counting.DayOf(t.Now), Arm: int32(arm)}
}
