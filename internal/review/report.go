package review

import (
	"context"
	"slices"
	"time"

	"temper/internal/analysis"
	"temper/internal/storage"
	"temper/internal/storage/experiments"
)

// earlierStages is how many stages before the latest a report sums up.
const earlierStages = 5

// Report reads a report as people see it now. One for outsiders quotes no id and no internal error.
// It also says whether the tallies are being rebuilt, when nothing may be concluded from it.
func Report(ctx context.Context, tx storage.Tx, r experiments.Record, now time.Time, forOutsiders bool) (
	report analysis.Report, recounting bool, err error,
) {
	report, live, err := experiments.LiveReport(ctx, tx, r, now)
	if err != nil {
		return report, false, err
	}
	live.ForOutsiders = forOutsiders
	live.Complete(r.Experiment, &report)
	if r.Rollout() == 100 || r.Shipment() == "" {
		return report, live.Recounting, nil
	}
	stages, err := experiments.StagesOf(ctx, tx.Queries, r)
	if err != nil {
		return report, false, err
	}
	slices.Reverse(stages)
	var shown []analysis.Stage
	for i, stage := range stages[:min(len(stages), 1+earlierStages)] {
		var own analysis.Report
		if i == 0 {
			own, recounting, err = Report(ctx, tx, stage, now, forOutsiders)
		} else {
			own, err = experiments.StoredReport(ctx, tx, stage.ID)
		}
		if err != nil {
			return report, false, err
		}
		shown = append(shown, analysis.NewStage(stage.Experiment, own))
	}
	report.Rollout = analysis.NewRollout(r.Experiment, shown)
	return report, recounting || live.Recounting, nil
}
