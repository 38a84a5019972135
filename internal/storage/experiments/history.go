package experiments

import (
	"cmp"
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"temper/internal/analysis"
	"temper/internal/storage"
	"temper/internal/storage/queries"
)

// HistoryEntry is a past report, with its place in the history.
type HistoryEntry struct {
	ID int64 `json:"id"`
	analysis.HistoryEntry
}

// History lists, oldest first, up to limit entries after the given id.
func (s *Store) History(ctx context.Context, key string, after int64, limit int) ([]HistoryEntry, error) {
	r, err := ByKey(ctx, s.DB.Queries, key)
	if err != nil {
		return nil, err
	}
	return historyOf(s.DB.HistoryAfter(ctx, r.ID, after, int64(limit)))
}

// HistorySample lists, oldest first, about limit entries spread evenly from the first to the last.
func (s *Store) HistorySample(ctx context.Context, key string, limit int) ([]HistoryEntry, error) {
	r, err := ByKey(ctx, s.DB.Queries, key)
	if err != nil {
		return nil, err
	}
	return historyOf(s.DB.HistorySample(ctx, r.ID, int64(limit)))
}

// RetraceImports works out how the report would have stood on the days of the imported units, for plots over time.
func (s *Store) RetraceImports(ctx context.Context, id int32, now time.Time) error {
	// Each day costs a whole fit, so an experiment with very many tallies gets fewer.
	const mostDays, mostTallies = 40, 200_000
	d, err := s.readDecision(ctx, id, now)
	if err != nil || d.progress.Recounting || d.record.Imports() == 0 {
		return err
	}
	entries, retraceErr := analysis.Retrace(d.input, min(mostDays, 1+mostTallies/(1+len(d.input.Tallies))))
	text, err := storage.AsJSON(entries)
	if err := cmp.Or(retraceErr, err); err != nil {
		return err
	}
	return s.DB.SaveImportedDays(ctx, text, id)
}

// ImportedDays gives what RetraceImports found, oldest first.
func (s *Store) ImportedDays(ctx context.Context, id int32) (entries []analysis.HistoryEntry, err error) {
	text, err := s.DB.ImportedDays(ctx, id)
	err = cmp.Or(storage.Missing(err, "the experiment"), json.Unmarshal(text, &entries))
	return entries, err
}

func historyOf[Row queries.HistoryAfterRow | queries.HistorySampleRow](rows []Row, err error) ([]HistoryEntry, error) {
	entries := make([]HistoryEntry, len(rows))
	for i := range rows {
		row := queries.HistoryAfterRow(rows[i])
		entries[i].ID, err = row.ID, cmp.Or(err, json.Unmarshal(row.Entry, &entries[i].HistoryEntry))
	}
	return entries, err
}

func addHistory(ctx context.Context, tx storage.Tx, id int32, entry analysis.HistoryEntry, newVersion bool) error {
	text, err := storage.AsJSON(entry)
	if err != nil {
		return err
	}
	return tx.AddHistory(ctx, entry.AsOf, text, id, newVersion)
}

// addStoredReportToHistory gives the latest version of the split its entry, where no new report came with it.
func addStoredReportToHistory(ctx context.Context, tx storage.Tx, id int32, now time.Time) error {
	var report analysis.Report
	policy, policyErr := tx.LatestPolicy(ctx, id)
	stored, err := tx.StoredReport(ctx, id)
	if err := cmp.Or(policyErr, err, json.Unmarshal(stored.Report, &report)); err != nil {
		return err
	}
	entry := report.HistoryEntry()
	entry.AsOf, entry.PolicyVersion, entry.Reason = now.UTC(), policy.Version, policy.Reason
	for arm := range min(len(entry.Arms), len(policy.Split)) {
		entry.Arms[arm].Share = policy.Split[arm]
	}
	return addHistory(ctx, tx, id, entry, true)
}
