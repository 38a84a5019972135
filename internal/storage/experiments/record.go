// Package experiments stores definitions, and the policies and reports that are decided for them.
package experiments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/identity"
	"temper/internal/storage"
	"temper/internal/storage/queries"
)

// The formats of a stored definition.
const (
	// formatWithoutDefaults is from before values were capped and adjusted by default.
	formatWithoutDefaults = 1
	currentFormat         = 2
)

// Store holds the experiments.
type Store struct {
	DB      *storage.DB
	rules   ruleCache
	tallies tallyCache
}

// Record is an experiment with what is stored beside it.
type Record struct {
	experiment.Experiment
	Batches counting.Batches
	row     queries.Experiment
}

// recordOf gives a definition that it cannot read whole as Unreadable, so that the experiment can still be listed and deleted.
func recordOf(row queries.Experiment) Record {
	orNow := func(batch *int64) int64 { return *cmp.Or(batch, new(identity.Now)) }
	inUTC := func(t *time.Time) *time.Time {
		if t == nil {
			return nil
		}
		return new(t.UTC())
	}
	r := Record{row: row, Batches: counting.Batches{
		Created: row.CreatedBatch, Started: orNow(row.FirstBatch), Stopped: orNow(row.LastBatch), Links: orNow(row.LinksBatch),
	}}
	r.ID, r.CreatedAt, r.StartedAt, r.StoppedAt, r.Pauses = row.ID, row.CreatedAt.UTC(), inUTC(row.StartedAt), inUTC(row.StoppedAt), row.Pauses
	r.Halts, r.ExpiredAt = row.Halts, inUTC(row.ExpiredAt)
	r.Edition = fmt.Sprintf("%d.%d", row.ID, row.Edits)
	err := errors.Join(json.Unmarshal(row.AddedAt, &r.AddedAt), json.Unmarshal(row.Definition, &r.Definition, json.RejectUnknownMembers(true)), json.Unmarshal(row.RetiredAt, &r.RetiredAt))
	if row.RolloutOf != nil {
		err = errors.Join(err, json.Unmarshal(row.Stage, &r.Stage))
	}
	switch {
	case row.Format > currentFormat:
		r.Definition, r.Unreadable = experiment.Definition{Key: row.Key}, fmt.Sprintf("it has format %d, which only a newer Temper knows", row.Format)
	case err != nil:
		r.Definition, r.Unreadable = experiment.Definition{Key: row.Key}, err.Error()
	case row.Format == formatWithoutDefaults && r.State == experiment.Stopped:
		r.KeepFinalFigures()
	}
	return r
}

func (r Record) readable() error {
	if r.Unreadable == "" {
		return nil
	}
	return experiment.Conflict("key", "the stored definition of %q cannot be read, so it can only be deleted: %s", r.Key, r.Unreadable)
}

// RepeatedBy says whether a posted definition is the one that the experiment has, or was created with.
func (r Record) RepeatedBy(posted experiment.Definition) bool {
	for _, text := range [][]byte{r.row.Definition, r.row.CreatedAs} {
		var stored experiment.Definition
		if json.Unmarshal(text, &stored) == nil && stored.SameAs(posted) {
			return true
		}
	}
	return r.SameAs(posted)
}

// Rules says how the experiment counts.
func (r Record) Rules() *counting.Rules { return counting.NewRules(r.Experiment, r.Batches) }

// Imports counts the files that have been imported.
func (r Record) Imports() int32 { return r.row.Imports }

// RecountsWanted counts the changes to how the experiment counts.
func (r Record) RecountsWanted() int64 { return r.row.RecountsWanted }

func anyByKey(ctx context.Context, q *queries.Queries, key string) (Record, error) {
	what := fmt.Sprintf("experiment %.100q", key)
	if experiment.CheckKey("key", key) != nil {
		return Record{}, fmt.Errorf("%s: %w", what, storage.ErrNotFound)
	}
	row, err := q.ExperimentByKey(ctx, key)
	return recordOf(row), storage.Missing(err, what)
}

// ByKey reads one experiment, and refuses one whose definition cannot be read.
func ByKey(ctx context.Context, q *queries.Queries, key string) (Record, error) {
	r, err := anyByKey(ctx, q, key)
	return r, cmp.Or(err, r.readable())
}

// ByID is ByKey for an id.
func ByID(ctx context.Context, q *queries.Queries, id int32) (Record, error) {
	row, err := q.ExperimentByID(ctx, id)
	r := recordOf(row)
	return r, cmp.Or(storage.Missing(err, "the experiment"), r.readable())
}

// Experiment reads one experiment.
func (s *Store) Experiment(ctx context.Context, key string) (experiment.Experiment, error) {
	r, err := ByKey(ctx, s.DB.Queries, key)
	return r.Experiment, err
}

// List gives, in order of key, up to limit experiments after the given key, unreadable ones too.
func (s *Store) List(ctx context.Context, after string, limit int) ([]experiment.Experiment, error) {
	rows, err := s.DB.ExperimentsAfter(ctx, after, int64(limit))
	return storage.Each(rows, err, func(row queries.Experiment) experiment.Experiment { return recordOf(row).Experiment })
}

// Find lists the experiments that have each word of the text in their key, description, metric or decision, in any letter case.
// Those that need a decision come first and the finished ones last, each newest first.
func (s *Store) Find(ctx context.Context, text string, skip, limit int) ([]string, error) {
	return s.DB.FindExperiments(ctx, strings.Fields(text), int64(skip), int64(limit))
}
