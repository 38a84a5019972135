package experiments_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/decide"
	"temper/internal/storage/experiments"
	"temper/internal/testkit"
	"temper/internal/testkit/stack"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func readDecision(t *testing.T) (*stack.Stack, experiments.Decision) {
	s := stack.New(t)
	s.Create(`{"key": "button", "metric": "purchase", "arms": [{"key": "control"}, {"key": "green"}]}`)
	e, err := s.Service.Experiments.Experiment(t.Context(), "button")
	require.NoError(t, err)
	d, err := s.Service.Experiments.ReadDecision(t.Context(), e.ID, s.Now())
	require.NoError(t, err)
	require.NoError(t, decide.Fit(&d))
	return s, d
}

func TestNothingIsWrittenOverAnEditThatCameBetween(t *testing.T) {
	s, d := readDecision(t)
	write := func() error {
		return s.Service.Experiments.Write(t.Context(), &d.Record, func(experiments.Writer) error { return nil })
	}
	require.NoError(t, write())
	s.Patch("button", `{"state": "halted"}`)
	assert.ErrorIs(t, write(), experiments.ErrOvertaken)
}

func TestOfTwoDecisionsOnOneVersionOnlyTheFirstIsPublished(t *testing.T) {
	s, d := readDecision(t)
	d.Split = []float64{0.3, 0.7}
	publish := func() error {
		return s.Service.Experiments.Write(t.Context(), &d.Record, func(w experiments.Writer) error {
			return w.AddVersion(t.Context(), &d)
		})
	}
	require.NoError(t, publish())
	assert.ErrorIs(t, publish(), experiments.ErrOvertaken)

	served, err := s.Service.Experiments.Publication(t.Context(), "button")
	require.NoError(t, err)
	assert.EqualValues(t, 2, served.Version)
	assert.Equal(t, 0.7, served.Arms[1].Share)
}
