package experiment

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

func TestEventNamesLoseTheirStraySpaces(t *testing.T) {
	var d Definition
	require.NoError(t, DecodeJSON([]byte(`{"key": "k", "metric": "order ", "per": " order", "trigger": " seen", "arms": [{"key": "a"}, {"key": "b"}],
		"secondary_metrics": [{"metric": " click", "per": "view "}]}`), &d))
	require.NoError(t, d.Normalize())
	assert.Equal(t, []string{"click", "order", "seen", "view"}, d.EventNames())
	assert.Equal(t, Value, d.Type, "a ratio of one event is its average value")
}
