package simulate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnArmAddedUnderDriftIsNotMistakenForAWinner(t *testing.T) {
	world := World{Rates: []float64{0.05, 0.05, 0.05}, Units: usualUnits, Days: 28, Recomputes: 1, Drift: 0.5, AddedAfter: 10}
	var falseWinners, coverage float64
	for _, goal := range goals {
		summary, err := Run(t.Context(), goal, world, Options{Runs: 50, Seed: 1})
		assert.NoError(t, err)
		assert.LessOrEqual(t, summary.FalseAlarms, 0.02, goal)
		falseWinners, coverage = falseWinners+summary.FalseWinners/4, coverage+summary.Coverage/4
	}
	assert.Less(t, falseWinners, 0.05)
	assert.Greater(t, coverage, 0.93)
}
