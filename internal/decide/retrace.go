package decide

import (
	"context"
	"time"

	"temper/internal/analysis"
	"temper/internal/storage/experiments"
)

// RetraceImports works out how the report would have stood on the days of the imported units, for plots over time.
func RetraceImports(ctx context.Context, store *experiments.Store, id int32, now time.Time) error {
	// Each day costs a whole fit, so an experiment with very many tallies gets fewer.
	const mostDays, mostTallies = 40, 200_000
	d, err := store.ReadDecision(ctx, id, now)
	if err != nil || d.Recounting() || d.Record.Imports() == 0 {
		return err
	}
	entries, err := analysis.Retrace(d.Input, min(mostDays, 1+mostTallies/(1+len(d.Input.Tallies))))
	if err != nil {
		return err
	}
	return store.SaveImportedDays(ctx, id, entries)
}
