package analysis

import (
	"testing"

	"github.com/stretchr/testify/require"

	"temper/internal/experiment"
)

// Whatever a patch holds, it is refused by field, or gives a definition that is stable and can be decided on.
func FuzzPatch(f *testing.F) {
	for _, seed := range []string{
		`{"arms": [{"key": "b", "retired": true, "value": {"x": [1]}}], "window": "1d"}`, `null`, `{"arms": [null]}`, `{"arms": null}`,
		`{"type": "linear", "arms": null, "factors": [{"name": "x", "min": 0, "max": 1}], "shipped_arm": "x=0"}`,
		`{"secondary_metrics": [{"metric": "n", "type": "value", "cap": 3}], "rho": 0.1, "group": {"key": "g", "to": 5}}`,
	} {
		f.Add([]byte(seed), true)
		f.Add([]byte(seed), false)
	}
	f.Fuzz(func(t *testing.T, patch []byte, draft bool) {
		d := experiment.Definition{Key: "k", Measurement: experiment.Measurement{Event: "m"}, Model: experiment.Model{Arms: []experiment.Arm{{Key: "a"}, {Key: "b"}}}}
		if draft {
			d.State = experiment.Draft
		}
		require.NoError(t, d.Normalize())
		next, err := d.Patched(patch)
		if err == nil {
			again, repeatErr := next.Patched([]byte(`{}`))
			require.NoError(t, repeatErr)
			require.Empty(t, next.ChangesTo(again))
			_, err = Decide(Input{Experiment: experiment.Experiment{Definition: next}})
		}
		if err != nil {
			require.ErrorAs(t, err, new(*experiment.FieldError))
		}
	})
}
