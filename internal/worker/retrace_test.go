package worker_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/analysis"
	"temper/internal/testkit/stack"
)

func TestAnImportedDaysHistoryDoesNotDependOnLaterDays(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	firstDay := func(key string, days int) analysis.HistoryEntry {
		create(s, key, `"segments": ["plan"],`)
		random, file := rand.New(rand.NewPCG(1, 2)), "id,day,arm,plan,bought\n"
		for i := range 400 * days {
			plan := random.IntN(2)
			file += fmt.Sprintf("u%d,2025-03-0%d,%c,p%d,%t\n", i, 1+i/400, 'a'+random.IntN(2), plan, random.Float64() < 0.1+0.7*float64(plan))
		}
		s.Import(key, "unit=id&time=day&arm=arm&outcome=bought&attributes=plan", file).Want(http.StatusOK)
		e, err := s.Service.Experiments.Experiment(t.Context(), key)
		require.NoError(t, err)
		entries, err := s.Service.Experiments.ImportedDays(t.Context(), e.ID)
		require.NoError(t, err)
		require.Len(t, entries, days)
		return entries[0]
	}
	assert.Equal(t, firstDay("short", 1), firstDay("long", 4))
}
