package simulate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSegmentsWithOneLiftSeldomDiffer(t *testing.T) {
	w := alikeWorlds[len(alikeWorlds)-1].World
	w.Rates, w.shares = []float64{0.05, 0.07}, deviceAndCountry
	found, err := runWorlds(t.Context(), setup{policy: Earn}, []World{w}, Options{Runs: 40, Seed: 1})
	require.NoError(t, err)
	assert.LessOrEqual(t, found.differs, 0.051)
	assert.LessOrEqual(t, found.FalseAlarms, 0.026)
}

func TestPersonalizingEarnsMoreAndKeepsOverallLiftsTrue(t *testing.T) {
	w := earningWorlds[2].World
	w.Rates, w.Days, w.Recomputes = []float64{0.05, 0.06, 0.08}, 14, 1
	options := Options{Runs: 30, Seed: 1}
	personal, err := runWorlds(t.Context(), setup{policy: Personalize}, []World{w}, options)
	require.NoError(t, err)
	shared, err := runWorlds(t.Context(), setup{policy: Earn}, []World{w}, options)
	require.NoError(t, err)
	assert.Less(t, personal.Regret, 0.4*shared.Regret)
	assert.Greater(t, personal.differs, 0.9)
	assert.Greater(t, personal.liftCoverage, 0.88)
	assert.Greater(t, personal.segmentCoverage, 0.88)
	assert.Less(t, personal.FalseAlarms, 0.04, "each unit is held against its own split")
}
