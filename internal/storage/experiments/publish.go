package experiments

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"temper/internal/allocation"
	"temper/internal/analysis"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/queries"
)

// Publications lists each key's latest publication, where it is newer than the given revision.
func (s *Store) Publications(ctx context.Context, after int64) ([]*allocation.Publication, error) {
	rows, err := s.DB.PublicationsAfter(ctx, after)
	all := make([]*allocation.Publication, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row.Body, &all[i]); err != nil {
			return nil, err
		}
	}
	return all, err
}

// Publication reads what is being served of one experiment.
func (s *Store) Publication(ctx context.Context, key string) (p allocation.Publication, err error) {
	if _, err := anyByKey(ctx, s.DB.Queries, key); err != nil {
		return p, err
	}
	body, err := s.DB.PublicationByKey(ctx, key)
	if err != nil {
		return p, err
	}
	return p, json.Unmarshal(body, &p)
}

// Policies reads every version of an experiment's policy.
func Policies(ctx context.Context, q *queries.Queries, id int32) (allocation.Policies, error) {
	rows, err := q.Policies(ctx, id)
	policies := make(allocation.Policies, len(rows))
	for i, row := range rows {
		policies[i] = allocation.Policy{Version: row.Version, Split: row.Split}
		if err := json.Unmarshal(row.Strata, &policies[i].Strata); err != nil {
			return nil, err
		}
	}
	return policies, err
}

// Move is one version of an experiment's split, and the reason for it.
type Move = queries.RecentMovesRow

// RecentMoves lists the versions of an experiment's split, newest first.
func (s *Store) RecentMoves(ctx context.Context, id int32, skip, limit int) ([]Move, error) {
	return s.DB.RecentMoves(ctx, id, int64(skip), int64(limit))
}

func publish(ctx context.Context, tx storage.Tx, p allocation.Publication, revision int64) error {
	p.Revision = revision
	body, err := storage.AsJSON(p)
	if err != nil {
		return err
	}
	return tx.Publish(ctx, p.Key, revision, body)
}

func (r Record) publish(ctx context.Context, tx storage.Tx, version int32, split []float64, strata []byte, revision int64) (err error) {
	// A stage is served as part of its experiment.
	if r.row.RolloutOf != nil {
		return nil
	}
	policy := allocation.Policy{Version: version, Split: split}
	if err := json.Unmarshal(strata, &policy.Strata); err != nil {
		return err
	}
	p := allocation.Publish(r.Experiment, policy, uint64(r.row.Salt), r.row.Edits)
	if p.Rollout, err = rolloutOf(ctx, tx, r); err != nil {
		return err
	}
	if p.OnlyImports, err = r.onlyImports(ctx, tx.Queries); err != nil {
		return err
	}
	return publish(ctx, tx, p, revision)
}

func (r Record) republish(ctx context.Context, tx storage.Tx, revision int64) error {
	latest, err := tx.LatestPolicy(ctx, r.ID)
	if err != nil {
		return err
	}
	return r.publish(ctx, tx, latest.Version, latest.Split, latest.Strata, revision)
}

func (r Record) onlyImports(ctx context.Context, q *queries.Queries) (bool, error) {
	// A new experiment runs by default, which says nothing of whether a page shows it. A start or a resumption does.
	startedByHand := r.StartedAt != nil && r.StartedAt.After(r.CreatedAt) || len(r.Pauses) > 1
	if r.Imports() == 0 || r.State == experiment.Stopped || startedByHand {
		return false, nil
	}
	tallies, err := Tallies(ctx, q, r.ID, counting.LiveMeasure)
	return tallies.Totals(r.Definition).Live == 0, err
}

// followLiveUnits publishes again when an experiment with imports gains its first live unit, or loses its last.
func (s *Store) followLiveUnits(ctx context.Context, r Record) error {
	if r.Imports() == 0 {
		return nil
	}
	served, err := s.Publication(ctx, r.Key)
	if err != nil {
		return err
	}
	if only, err := r.onlyImports(ctx, s.DB.Queries); err != nil || only == served.OnlyImports {
		return err
	}
	return s.DB.Transact(ctx, func(tx storage.Tx) error {
		revision, err := lockUnedited(ctx, tx, r)
		if err != nil {
			return err
		}
		return r.republish(ctx, tx, revision)
	})
}

func addVersion(ctx context.Context, tx storage.Tx, r Record, revision int64, policy queries.InsertPolicyParams) error {
	policy.ExperimentID = r.ID
	if err := tx.InsertPolicy(ctx, policy); err != nil {
		return err
	}
	return r.publish(ctx, tx, policy.Version, policy.Split, policy.Strata, revision)
}

// keepSplit publishes a change that leaves the split as it is. A worker brings the report up to date.
func keepSplit(ctx context.Context, tx storage.Tx, r Record, revision int64, change string, now time.Time) error {
	latest, err := tx.LatestPolicy(ctx, r.ID)
	if err != nil {
		return err
	}
	next := queries.InsertPolicyParams{Version: latest.Version + 1, Split: latest.Split, Strata: latest.Strata, Reason: analysis.KeptSplitReason(change), Inputs: latest.Inputs, CreatedAt: now}
	if err := addVersion(ctx, tx, r, revision, next); err != nil {
		return err
	}
	return addStoredReportToHistory(ctx, tx, r.ID, now)
}

// NoteImport counts a file or its undoing, and has the allocators forget which units had no arm. It gives the experiment as it now is.
func NoteImport(ctx context.Context, tx storage.Tx, id int32) (Record, error) {
	revision, err := tx.NextRevision(ctx)
	if err != nil {
		return Record{}, err
	}
	row, err := tx.NoteImport(ctx, id)
	if err != nil {
		return Record{}, storage.Missing(err, "the experiment")
	}
	r := recordOf(row)
	return r, r.republish(ctx, tx, revision)
}
