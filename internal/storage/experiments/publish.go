package experiments

import (
	"cmp"
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"temper/internal/allocation"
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

func (w Writer) put(ctx context.Context, p allocation.Publication) error {
	p.Revision = w.revision
	body, err := storage.AsJSON(p)
	if err != nil {
		return err
	}
	return w.Publish(ctx, p.Key, w.revision, body)
}

// publish gives the allocators an experiment with its latest policy.
func (w Writer) publish(ctx context.Context, r Record) error {
	// A stage is served as part of its experiment.
	if r.Stage != nil {
		return nil
	}
	latest, err := w.LatestPolicy(ctx, r.ID)
	policy := allocation.Policy{Version: latest.Version, Split: latest.Split}
	if err := cmp.Or(err, json.Unmarshal(latest.Strata, &policy.Strata)); err != nil {
		return err
	}
	p := allocation.Publish(r.Experiment, policy, uint64(r.row.Salt), r.row.Edits)
	if p.Rollout, err = rolloutOf(ctx, w.Tx, r); err != nil {
		return err
	}
	if p.OnlyImports, err = r.onlyImports(ctx, w.Queries); err != nil {
		return err
	}
	return w.put(ctx, p)
}

func (r Record) onlyImports(ctx context.Context, q *queries.Queries) (bool, error) {
	// A new experiment runs by default, which says nothing of whether a page shows it. A start or a resumption does.
	startedByHand := r.StartedAt != nil && r.StartedAt.After(r.CreatedAt) || len(r.Pauses) > 1
	if r.Imports() == 0 || r.State == experiment.Stopped || startedByHand {
		return false, nil
	}
	counts, err := totalCounts(ctx, q, r.ID)
	return counts[counting.LiveMeasure] == 0, err
}

// FollowLiveUnits publishes again when an experiment with imports gains its first live unit, or loses its last.
func (s *Store) FollowLiveUnits(ctx context.Context, r Record) error {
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
	return s.Write(ctx, &r, func(w Writer) error { return w.publish(ctx, r) })
}

// AddVersion stores and publishes a decision's split, unless another has been published since it was read.
func (w Writer) AddVersion(ctx context.Context, d *Decision) error {
	latest, err := w.LatestPolicy(ctx, d.Record.ID)
	if err != nil && !storage.NoRows(err) {
		return err
	} else if int(latest.Version) != len(d.Input.Policies) {
		return ErrOvertaken
	}
	var strataErr error
	latest.Split, latest.Reason = d.Split, d.Reason
	latest.Strata, strataErr = storage.AsJSON(d.Strata)
	latest.Inputs, err = storage.AsJSON(d.Inputs)
	if err := cmp.Or(strataErr, err); err != nil {
		return err
	}
	return w.addVersion(ctx, d.Record, latest, d.Input.Now)
}

// KeepSplit publishes a change that leaves the split as it is. A worker brings the report up to date.
func (w Writer) KeepSplit(ctx context.Context, r Record, reason string, now time.Time) error {
	latest, err := w.LatestPolicy(ctx, r.ID)
	if err != nil {
		return err
	}
	latest.Reason = reason
	if err := w.addVersion(ctx, r, latest, now); err != nil {
		return err
	}
	return w.KeepReport(ctx, r.ID, now)
}

// addVersion stores a policy under the version after its own.
func (w Writer) addVersion(ctx context.Context, r Record, p queries.Policy, now time.Time) error {
	err := w.InsertPolicy(ctx, queries.InsertPolicyParams{
		ExperimentID: r.ID, Version: p.Version + 1, CreatedAt: now,
		Split: p.Split, Strata: p.Strata, Reason: p.Reason, Inputs: p.Inputs,
	})
	if err != nil {
		return err
	}
	return w.publish(ctx, r)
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
	return r, Writer{tx, revision}.publish(ctx, r)
}
