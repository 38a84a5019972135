package simulate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIntervalsHoldForAnArmThatEarnStarved(t *testing.T) {
	world := threeWorlds(5000, 0, 0.05, 0.05)[noisy]
	world.worlds[0].Days = 14
	assert.GreaterOrEqual(t, quickly(t, Earn, world, 200).Coverage, 0.93)
}

func TestALiftHoldsWhenEarnComparedTheArmsInALowSeason(t *testing.T) {
	w := alikeWorlds[2].World
	w.Rates, w.shares = []float64{0.05, 0.065}, fiveAttributes[:1]
	found, err := runWorlds(t.Context(), setup{policy: Earn}, []World{w}, Options{Runs: 60, Seed: 1})
	require.NoError(t, err)
	assert.GreaterOrEqual(t, found.liftCoverage, 0.9)
	assert.GreaterOrEqual(t, found.segmentCoverage, 0.9)
}
