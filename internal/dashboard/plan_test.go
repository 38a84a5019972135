package dashboard_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"temper/internal/testkit/stack"
)

func TestThePlanShowsTheServedSplitAndBothWaits(t *testing.T) {
	s := stack.New(t)
	plan := signedIn(t, s, s.Key).post("/plan", "type", "conversion", "arms[0].key", "a", "arms[1].key", "b", "arms[0].weight", "90", "arms[1].weight", "10",
		"rate", "5", "lift", "1", "daily_units", "100000").text
	assert.Regexp(t, `(?s)days to a winner.*days to “safe to ship”.*90(\.0)?%.*10(\.0)?%.*It never moves`, plan)
}
