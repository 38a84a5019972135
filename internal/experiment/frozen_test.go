package experiment

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const twoArms = `"arms": [{"key": "control"}, {"key": "green"}]`

func defined(t *testing.T, fields string) Definition {
	d, err := normalized(fields)
	require.NoError(t, err)
	return d
}

func patched(t *testing.T, d Definition, patch string) Definition {
	next, err := d.Patched([]byte(patch))
	require.NoError(t, err)
	return next
}

func TestTheLastArmBesideTheControlCannotBeRetired(t *testing.T) {
	d := defined(t, twoArms)
	alone := patched(t, d, `{"arms": [{"key": "green", "retired": true}]}`)
	assert.ErrorContains(t, d.CheckChange(alone, true), "last arm beside the control")

	swapped := patched(t, d, `{"arms": [{"key": "green", "retired": true}, {"key": "blue"}]}`)
	assert.NoError(t, d.CheckChange(swapped, true))
	assert.NoError(t, alone.CheckChange(patched(t, alone, `{"state": "stopped"}`), true), "one stored so can still change")
}

func TestOnlyWhatServesNoTestCanBeDeleted(t *testing.T) {
	for state, may := range map[State]bool{Draft: true, Running: false, Paused: false, Halted: false, Stopped: true} {
		assert.Equal(t, may, Experiment{Definition: Definition{State: state}}.CheckDelete() == nil, state)
	}
	assert.NoError(t, Experiment{Unreadable: "damaged"}.CheckDelete())
}

func TestAPartOfAGroupHasOneHolderUntilItStops(t *testing.T) {
	holding := func(from, to float64) Definition { return Definition{Group: &Group{Key: "g", From: from, To: to}} }
	d := holding(0, 50)
	assert.NoError(t, d.CheckBeside(holding(50, 100)))
	assert.ErrorContains(t, d.CheckBeside(holding(49, 100)), "holds 49 to 100")
	d.State = Stopped
	assert.NoError(t, d.CheckBeside(holding(49, 100)))
}
