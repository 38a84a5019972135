package counting

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/experiment"
)

func TestTheSpreadOfLargeCloseValuesKeepsItsDigits(t *testing.T) {
	d := experiment.Definition{Key: "k", Metric: "m", Model: experiment.Model{Type: experiment.Value, Arms: []experiment.Arm{{Key: "a"}, {Key: "b"}}}}
	require.NoError(t, d.Normalize())
	rules, ledger, at := NewRules(experiment.Experiment{Definition: d}, 0, 1), Ledger{}, time.Unix(1e9, 0)
	post := func(value float64, sign int64) {
		outcome := rules.Judge("u", []Assignment{{Unit: "u", Period: 1, At: at}}, []Event{{Name: "m", Time: at, Value: &value}}, at)
		ledger.Post(&outcome, sign)
	}
	for _, value := range []float64{1e12 + 0.1, 1e15, 1e12 + 0.2, 1e12 + 0.3} {
		post(value, 1)
	}
	post(1e15, -1)
	assert.Equal(t, []Moments{{Units: 3, Sum: 3e12 + 0.6, Spread: 0.02}}, ledger.Tallies(d)[0].Metrics)
}
