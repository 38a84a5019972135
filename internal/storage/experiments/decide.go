package experiments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"temper/internal/allocation"
	"temper/internal/analysis"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/queries"
)

// decision is read from one snapshot, fitted under no lock, and saved unless it has been overtaken.
type decision struct {
	record   Record
	progress queries.ProgressOfRow
	input    analysis.Input
	analysis.Decision
}

// Due lists the experiments whose report is out of date, but for those that are being recounted.
func (s *Store) Due(ctx context.Context, now time.Time) ([]Ref, error) {
	rows, err := s.DB.DueDecisions(ctx, now)
	return storage.Each(rows, err, func(row queries.DueDecisionsRow) Ref { return Ref(row) })
}

// TryDecide is Decide, unless another process is at it.
func (s *Store) TryDecide(ctx context.Context, id int32, now time.Time) error {
	return s.DB.Transact(ctx, func(tx storage.Tx) error {
		if err := tx.LimitIdleTime(ctx, "30s"); err != nil {
			return err
		}
		if free, err := tx.TryLock(ctx, storage.DecisionLock, id); err != nil || !free {
			return err
		}
		return s.Decide(ctx, id, now)
	})
}

// Decide recomputes an experiment's policy and report, unless it is being recounted. A failure is noted for the report's health.
func (s *Store) Decide(ctx context.Context, id int32, now time.Time) error {
	err := contained(func() error { return s.decide(ctx, id, now) })
	// Whatever overtook this decision has made another due, or has deleted the experiment.
	if errors.Is(err, errOvertaken) || errors.Is(err, storage.ErrNotFound) {
		return nil
	} else if err != nil && !storage.Unavailable(err) {
		return errors.Join(err, s.DB.NoteFailure(ctx, err.Error(), id))
	}
	return err
}

func (s *Store) decide(ctx context.Context, id int32, now time.Time) error {
	d, err := s.readDecision(ctx, id, now)
	if err != nil || d.progress.Recounting {
		return err
	}
	if err := cmp.Or(s.followLiveUnits(ctx, d.record), d.fit()); err != nil {
		return err
	}
	return s.DB.Transact(ctx, func(tx storage.Tx) (err error) {
		var revision int64
		if d.Publish {
			if revision, err = lockUnedited(ctx, tx, d.record); err != nil {
				return err
			}
		}
		return d.save(ctx, tx, revision)
	})
}

// contained turns a panic in the work on one experiment into its error, so that the process and the other experiments go on.
func contained(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the analysis panicked: %v", cause)
		}
	}()
	return work()
}

func (s *Store) readDecision(ctx context.Context, id int32, now time.Time) (d decision, err error) {
	var tallies counting.Tallies
	var labels map[string][]string
	if err := s.DB.Snapshot(ctx, func(tx storage.Tx) error {
		if d.record, err = ByID(ctx, tx.Queries, id); err != nil {
			return err
		}
		var failures [5]error
		d.progress, failures[0] = tx.ProgressOf(ctx, id)
		tallies, failures[1] = Tallies(ctx, tx.Queries, id, "")
		d.input.Policies, failures[2] = Policies(ctx, tx.Queries, id)
		labels, failures[4] = Labels(ctx, tx.Queries, id)
		d.input.ImportedPoints, failures[3] = tx.ImportedPoints(ctx, id)
		return cmp.Or(failures[:]...)
	}); err != nil {
		return d, err
	}
	summary := tallies.SummarizeBy(d.record.Definition, labels, d.input.Policies)
	d.input.Experiment, d.input.Tallies, d.input.Caps, d.input.Now = d.record.Experiment, summary.Cells, summary.Caps, now.UTC()
	d.input.Attributes = summary.Attributes
	if d.record.row.RolloutOf != nil {
		d.input = analysis.ByPayoff(d.input)
	}
	return d, nil
}

// Labels reads, for each of an experiment's attributes, the values that have tallies of their own.
func Labels(ctx context.Context, q *queries.Queries, id int32) (map[string][]string, error) {
	rows, err := q.SegmentLabels(ctx, id)
	labels := map[string][]string{}
	for _, row := range rows {
		labels[row.Attribute] = row.Labels
	}
	return labels, err
}

// Tallies reads those of an experiment's tallies whose measure starts with the prefix.
func Tallies(ctx context.Context, q *queries.Queries, id int32, prefix counting.Measure) (counting.Tallies, error) {
	rows, err := q.Tallies(ctx, id, string(prefix))
	tallies := make(counting.Tallies, len(rows))
	for _, row := range rows {
		sums, err := counting.ParseSums(row.Count, row.Terms)
		if err != nil {
			return nil, err
		}
		cell := counting.Cell{Period: row.Period, Day: row.Day, Stratum: row.Stratum, Arm: row.Arm}
		if row.Period < 0 {
			cell.Source, cell.Period = allocation.Source(row.Period), 0
		}
		tallies[counting.Entry{Experiment: id, Measure: counting.Measure(row.Measure), Cell: cell, Band: row.Band}] = sums
	}
	return tallies, err
}

// fit contains its own panics, since a person's change calls it outside Decide.
func (d *decision) fit() error {
	return contained(func() (err error) {
		d.Decision, err = analysis.Decide(d.input)
		return err
	})
}

// save needs the catalog's lock and its revision if the decision publishes.
func (d *decision) save(ctx context.Context, tx storage.Tx, revision int64) error {
	entry := d.Report.HistoryEntry()
	if d.Publish {
		latest, err := tx.LatestPolicy(ctx, d.record.ID)
		if err != nil && !storage.NoRows(err) {
			return err
		} else if int(latest.Version) != len(d.input.Policies) {
			return errOvertaken
		}
		strata, strataErr := storage.AsJSON(d.Strata)
		inputs, err := storage.AsJSON(d.Inputs)
		if err := cmp.Or(strataErr, err); err != nil {
			return err
		}
		entry.Reason = d.Reason
		if err := addVersion(ctx, tx, d.record, revision, queries.InsertPolicyParams{
			Version: latest.Version + 1, Split: d.Split, Strata: strata, Reason: d.Reason, Inputs: inputs, CreatedAt: d.input.Now,
		}); err != nil {
			return err
		}
	}
	// Half-rebuilt tallies make no report. A draft's arms may have changed, so its last report cannot stay.
	if d.progress.Recounting && d.input.Experiment.State != experiment.Draft {
		return addStoredReportToHistory(ctx, tx, d.record.ID, d.input.Now)
	}
	report, err := storage.AsJSON(d.Report)
	params := queries.SaveReportParams{ExperimentID: d.record.ID, Report: report, Changes: d.progress.Changes, Edits: d.record.row.Edits, DecidedAt: d.input.Now}
	if !d.ReviewAt.IsZero() {
		params.ReviewAt = &d.ReviewAt
	}
	if err := cmp.Or(err, addHistory(ctx, tx, d.record.ID, entry, d.Publish)); err != nil {
		return err
	}
	if err := tx.SaveReport(ctx, params); err != nil {
		return err
	}
	return reviewSaved(ctx, tx, d.record.ID, d.input.Now)
}
