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
func (s *Store) HistorySample(ctx context.Context, id int32, limit int) ([]HistoryEntry, error) {
	return historyOf(s.DB.HistorySample(ctx, id, int64(limit)))
}

// SaveImportedDays stores how the report would have stood on the days of the imported units.
func (s *Store) SaveImportedDays(ctx context.Context, id int32, entries []analysis.HistoryEntry) error {
	text, err := storage.AsJSON(entries)
	if err != nil {
		return err
	}
	return s.DB.SaveImportedDays(ctx, text, id)
}

// ImportedDays gives what SaveImportedDays stored, oldest first.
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

// KeepReport gives the latest version of the split its entry in the history, where no new report came with it.
func (w Writer) KeepReport(ctx context.Context, id int32, now time.Time) error {
	policy, policyErr := w.LatestPolicy(ctx, id)
	report, err := StoredReport(ctx, w.Tx, id)
	if err := cmp.Or(policyErr, err); err != nil {
		return err
	}
	entry := report.HistoryEntry()
	entry.AsOf, entry.PolicyVersion, entry.Reason = now.UTC(), policy.Version, policy.Reason
	for arm := range min(len(entry.Arms), len(policy.Split)) {
		entry.Arms[arm].Share = policy.Split[arm]
	}
	return addHistory(ctx, w.Tx, id, entry, true)
}
