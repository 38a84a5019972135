package analysis

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"temper/internal/counting"
	"temper/internal/experiment"
)

// linearSituation is a new experiment with the given model fields.
func linearSituation(t testing.TB, m experiment.Model) Situation {
	t.Helper()
	m.Type = experiment.Linear
	definition := experiment.Definition{Key: "test", Metric: "revenue", Model: m}
	require.NoError(t, definition.Normalize())
	return Situation{Experiment: experiment.Experiment{Definition: definition}, Now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
}

// pointOutcome draws a unit's outcome at a point.
type pointOutcome func(rng *rand.Rand, point []float64) float64

// addUnits adds units with drawn outcomes at each of the experiment's own points, all in one file without times.
func addUnits(s *Situation, rng *rand.Rand, unitsEach int, outcome pointOutcome) {
	for j, point := range s.Experiment.Points() {
		if j == len(s.Tallies) {
			s.Tallies = append(s.Tallies, counting.Tally{Cell: counting.Cell{Period: -1, Arm: int32(j)}, Metrics: make([]counting.Moments, 1)})
		}
		tally := &s.Tallies[j]
		for range unitsEach {
			tally.Entered++
			tally.Metrics[0] = tally.Metrics[0].Plus(counting.Moments{Units: 1, Sum: outcome(rng, point)})
		}
	}
}

// addRow imports one unit at a point of its own.
func addRow(s *Situation, ownPoints int, point []float64, outcome float64) {
	cell := counting.Cell{Period: -1, Arm: int32(ownPoints + len(s.ImportedPoints))}
	s.ImportedPoints = append(s.ImportedPoints, point)
	s.Tallies = append(s.Tallies, counting.Tally{Cell: cell, Entered: 1, Metrics: []counting.Moments{{Units: 1, Sum: outcome}}})
}

func linearReportOf(t testing.TB, s Situation) Report {
	t.Helper()
	decision, err := decideLinear(s)
	require.NoError(t, err)
	return decision.Report
}

// roundPrior is N(0, variance·Id) for a model's terms.
func roundPrior(m experiment.Model, variance float64) *experiment.GaussianPrior {
	size := len(m.Basis())
	prior := &experiment.GaussianPrior{Mean: make([]float64, size)}
	for i := range size {
		prior.Covariance = append(prior.Covariance, make([]float64, size))
		prior.Covariance[i][i] = variance
	}
	return prior
}

// boxModel has factors x0, x1, … on [-1, 1], with the given numbers of levels.
func boxModel(terms experiment.Terms, levels ...int) experiment.Model {
	m := experiment.Model{Type: experiment.Linear, Terms: terms}
	for i, count := range levels {
		m.Factors = append(m.Factors, experiment.Factor{Name: fmt.Sprint("x", i), Min: -1, Max: 1, Levels: count})
	}
	return m
}
