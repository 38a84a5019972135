package allocation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"36h": 36 * time.Hour, "7d": 168 * time.Hour, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour, "90s": 90 * time.Second, "10m": 10 * time.Minute, "0s": 0,
	} {
		var d Duration
		require.NoError(t, d.UnmarshalText([]byte(text)))
		assert.Equal(t, want, time.Duration(d), text)
	}
	for _, text := range []string{"", "7", "-1h", "1d-1h", "d", "7 days", "3651d", "99999999999999999999d"} {
		assert.Error(t, new(Duration).UnmarshalText([]byte(text)), text)
	}
}

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"7d", "1d12h", "1h0m10s", "10m0s", "1.5s", "20ms"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var read, again Duration
		if read.UnmarshalText([]byte(text)) == nil {
			require.NoError(t, again.UnmarshalText([]byte(read.String())))
			require.Equal(t, read, again)
		}
	})
}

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
		d := Definition{Key: "k", Metric: "m", Model: Model{Arms: []Arm{{Key: "a"}, {Key: "b"}}}}
		if draft {
			d.State = Draft
		}
		require.NoError(t, d.Normalize())
		next, err := d.Patched(patch)
		if err == nil {
			again, repeatErr := next.Patched([]byte(`{}`))
			require.NoError(t, repeatErr)
			require.Empty(t, next.ChangesTo(again))
			_, err = Decide(Situation{Experiment: Experiment{Definition: next}})
		}
		if err != nil {
			require.ErrorAs(t, err, new(*FieldError))
		}
	})
}
