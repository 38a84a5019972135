package allocation

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// linearSituation is a new experiment with the given model fields.
func linearSituation(t testing.TB, m Model) Situation {
	t.Helper()
	m.Type = Linear
	definition := Definition{Key: "test", Metric: "revenue", Model: m}
	require.NoError(t, definition.Normalize())
	return Situation{Experiment: Experiment{Definition: definition}, Now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
}

// pointOutcome draws a unit's outcome at a point.
type pointOutcome func(rng *rand.Rand, point []float64) float64

// addUnits adds units with drawn outcomes at each of the experiment's own points, all in one file without times.
func addUnits(s *Situation, rng *rand.Rand, unitsEach int, outcome pointOutcome) {
	for j, point := range s.Experiment.Points() {
		if j == len(s.Tallies) {
			s.Tallies = append(s.Tallies, Tally{Cell: Cell{Period: -1, Arm: int32(j)}, Metrics: make([]Moments, 1)})
		}
		tally := &s.Tallies[j]
		for range unitsEach {
			tally.Entered++
			tally.Metrics[0] = tally.Metrics[0].Plus(Moments{Units: 1, Sum: outcome(rng, point)})
		}
	}
}

// addRow imports one unit at a point of its own.
func addRow(s *Situation, ownPoints int, point []float64, outcome float64) {
	cell := Cell{Period: -1, Arm: int32(ownPoints + len(s.ImportedPoints))}
	s.ImportedPoints = append(s.ImportedPoints, point)
	s.Tallies = append(s.Tallies, Tally{Cell: cell, Entered: 1, Metrics: []Moments{{Units: 1, Sum: outcome}}})
}

func linearReportOf(t testing.TB, s Situation) Report {
	t.Helper()
	decision, err := decideLinear(s)
	require.NoError(t, err)
	return decision.Report
}

// roundPrior is N(0, variance·Id) for a model's terms.
func roundPrior(m Model, variance float64) *GaussianPrior {
	size := len(m.basis())
	prior := &GaussianPrior{Mean: make([]float64, size)}
	for i := range size {
		prior.Covariance = append(prior.Covariance, make([]float64, size))
		prior.Covariance[i][i] = variance
	}
	return prior
}
