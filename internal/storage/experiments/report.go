package experiments

import (
	"cmp"
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"temper/internal/analysis"
	"temper/internal/analysis/health"
	"temper/internal/counting"
	"temper/internal/storage"
	"temper/internal/storage/queries"
)

// StoredReport reads the report of an experiment's last decision.
func StoredReport(ctx context.Context, tx storage.Tx, id int32) (report analysis.Report, err error) {
	stored, err := tx.StoredReport(ctx, id)
	err = cmp.Or(storage.Missing(err, "the experiment"), json.Unmarshal(stored.Report, &report))
	return report, err
}

// LiveReport is StoredReport with what has happened since.
func LiveReport(ctx context.Context, tx storage.Tx, r Record, now time.Time) (
	report analysis.Report, live health.Liveness, err error,
) {
	stored, err := tx.StoredReport(ctx, r.ID)
	if err := cmp.Or(storage.Missing(err, "the experiment"), json.Unmarshal(stored.Report, &report)); err != nil {
		return report, live, err
	}
	live, err = liveness(ctx, tx, r, stored, now)
	return report, live, err
}

func liveness(ctx context.Context, tx storage.Tx, r Record, stored queries.StoredReportRow, now time.Time) (health.Liveness, error) {
	counts, talliesErr := totalCounts(ctx, tx.Queries, r.ID)
	progress, progressErr := tx.ProgressOf(ctx, r.ID)
	arrived, arrivedErr := tx.Arrivals(ctx, r.Event, r.Batches.Started, r.Batches.Stopped)
	turnedAway, turnedAwayErr := tx.TurnedAwayFrom(ctx, r.ID)
	lag, err := workerLag(ctx, tx.Queries)
	if err := cmp.Or(talliesErr, progressErr, arrivedErr, turnedAwayErr, err); err != nil {
		return health.Liveness{}, err
	}
	if stored.FinalTotals != nil {
		clear(counts)
		progress.Recounting, err = false, json.Unmarshal(stored.FinalTotals, &counts)
	}
	live := health.Liveness{
		Now: now, Totals: counting.TotalsOf(r.Definition, counts), Arrived: stored.EarlierArrivals + arrived, TurnedAway: map[string]int64{},
		LastEventAt: stored.LastEventAt, Recounting: progress.Recounting, Failure: stored.Failure, WorkerLag: lag,
	}
	for _, row := range turnedAway {
		if row.Attribute == "" {
			live.TurnedAway[row.Reason] = row.Requests
		} else {
			live.Totals.Attributes[row.Attribute] += row.Requests
		}
	}
	if r.StartedAt != nil && r.StoppedAt == nil {
		names, err := tx.EventNamesSince(ctx, *r.StartedAt)
		if live.Names, err = storage.Each(names, err, func(row queries.EventName) health.SeenName { return health.SeenName(row) }); err != nil {
			return live, err
		}
	}
	// An id that proved to be shared before the start matters only if it is still in use.
	since := r.Batches.Started
	if live.Totals.UnitsLeftOut[string(counting.SharedID)] > 0 {
		since = 0
	}
	shared, sharedErr := tx.SharedIDs(ctx, since, r.Batches.Stopped)
	live.SharedIDs = shared
	return live, cmp.Or(err, sharedErr)
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

func workerLag(ctx context.Context, q *queries.Queries) (health.WorkerLag, error) {
	row, err := q.WorkerLag(ctx)
	lag := health.WorkerLag{Lag: seconds(row.OldestMark), Interval: seconds(row.PassInterval)}
	if err == nil && row.SinceLastPass >= 0 {
		lag.SinceLastPass = new(seconds(row.SinceLastPass))
	}
	return lag, err
}

// Backlog says how far behind the workers are.
type Backlog struct {
	health.WorkerLag
	// Rows counts the marks that wait, and LiveRows those of them that are not a recount's.
	Rows, LiveRows int64
	// PolicyAge is how long the most overdue experiment has waited for a decision.
	PolicyAge time.Duration
	Failing   int64
}

// Backlog reads how far behind the workers are.
func (s *Store) Backlog(ctx context.Context) (Backlog, error) {
	lag, err := workerLag(ctx, s.DB.Queries)
	if err != nil {
		return Backlog{}, err
	}
	row, err := s.DB.Backlog(ctx)
	return Backlog{WorkerLag: lag, Rows: row.Waiting, LiveRows: row.Live, PolicyAge: seconds(row.PolicyAge), Failing: row.Failing}, err
}
