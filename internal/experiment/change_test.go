package experiment

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func normalized(fields string) (d Definition, err error) {
	if err = DecodeJSON([]byte(`{"key": "k", "metric": "m", `+fields+`}`), &d); err == nil {
		err = d.Normalize()
	}
	return d, err
}

func TestAnOlderScriptRepeatsWhatItCreated(t *testing.T) {
	const weighted = `"arms": [{"key": "a", "weight": 90}, {"key": "b", "weight": 10}]`
	stored, err := normalized(`"goal": "learn", "arms": [{"key": "a", "weight": 90, "prior": {"a": 1, "b": 1}}, {"key": "b", "weight": 10, "prior": {"a": 1, "b": 1}}]`)
	require.NoError(t, err)
	for fields, same := range map[string]bool{
		weighted:                       true,
		`"goal": "learn", ` + weighted: true,
		`"goal": "fixed", ` + weighted: false,
		`"arms": [{"key": "a", "weight": 90, "prior": {"a": 2, "b": 1}}, {"key": "b", "weight": 10}]`: false,
	} {
		posted, err := normalized(fields)
		require.NoError(t, err)
		assert.Equal(t, same, stored.SameAs(posted), fields)
	}
	fresh, err := normalized(weighted)
	require.NoError(t, err)
	assert.Equal(t, Fixed, fresh.Goal)
	assert.Equal(t, []float64{0.9, 0.1}, fresh.FixedSplit())
}

func TestMaxHarmIsAFractionOfAGuardrail(t *testing.T) {
	for metric, want := range map[string]string{`"max_harm": 0.1`: "belongs to a guardrail", `"guardrail": true, "max_harm": 10`: "such as 0.1 for 10%"} {
		_, err := normalized(`"arms": [{"key": "a"}, {"key": "b"}], "secondary_metrics": [{"metric": "n", ` + metric + `}]`)
		assert.ErrorContains(t, err, want)
	}
}
