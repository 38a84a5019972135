package experiments

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"temper/internal/analysis"
	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/queries"
)

// errOvertaken says that an experiment was edited or published while a decision on it was being made.
var errOvertaken = experiment.Conflict("key", "the experiment changed meanwhile; try again")

// Create stores a normalized definition with its first policy and report.
// The definition that an experiment has, or was created with, creates nothing.
func (s *Store) Create(ctx context.Context, act storage.Act, d experiment.Definition) (e experiment.Experiment, created bool, err error) {
	repeat := func(q *queries.Queries) error {
		r, err := ByKey(ctx, q, d.Key)
		if e = r.Experiment; err != nil {
			return err
		}
		for _, text := range [][]byte{r.row.Definition, r.row.CreatedAs} {
			if stored := new(experiment.Definition); json.Unmarshal(text, stored) == nil && stored.SameAs(d) || r.SameAs(d) {
				return nil
			}
		}
		return experiment.Conflict("key", "%q already has another definition; choose another key, or change that one with PATCH", d.Key)
	}
	if err := repeat(s.DB.Queries); err == nil {
		return e, false, s.DB.AwaitStandby(ctx, s.DB.Queries)
	} else if !errors.Is(err, storage.ErrNotFound) {
		return e, false, err
	}
	if d.State != experiment.Running && d.State != experiment.Draft {
		return e, false, experiment.Invalid("state", "a new experiment is running or a draft")
	}
	if err := d.CheckOutsiders(); err != nil {
		return e, false, err
	}
	first, err := firstDecision(d, nil, act.At, "created the experiment")
	if err != nil {
		return e, false, err
	}
	err = s.DB.Transact(ctx, func(tx storage.Tx) error {
		revision, err := tx.NextRevision(ctx)
		if err != nil {
			return err
		}
		if err := repeat(tx.Queries); !errors.Is(err, storage.ErrNotFound) {
			return err
		}
		if err := first.insert(ctx, tx, queries.InsertExperimentParams{Key: d.Key, Salt: rand.Int64()}, revision); err != nil {
			return err
		}
		e, created = first.record.Experiment, true
		return tx.Audit(ctx, act, "experiment.create", d.Key, d)
	})
	return e, created, err
}

// firstDecision gives a new experiment its first policy and report.
func firstDecision(d experiment.Definition, stage *experiment.Stage, now time.Time, change string) (*decision, error) {
	first := &decision{input: analysis.Input{Experiment: experiment.Experiment{CreatedAt: now, Stage: stage}.Redefined(d, now), Now: now.UTC(), Change: change}}
	return first, first.fit()
}

// insert stores the experiment of a first decision, in a row with the given key and salt. It needs the catalog's lock.
func (d *decision) insert(ctx context.Context, tx storage.Tx, params queries.InsertExperimentParams, revision int64) (err error) {
	e := d.input.Experiment
	params.Format, params.CreatedAt = currentFormat, e.CreatedAt
	if params.Definition, err = storage.AsJSON(e.Definition); err != nil {
		return err
	}
	row, err := tx.InsertExperiment(ctx, params)
	if err != nil {
		return err
	}
	e.ID = row.ID
	if err := tx.InsertProgress(ctx, row.ID); err != nil {
		return err
	}
	if d.record, err = update(ctx, tx, e); err != nil {
		return err
	}
	return d.save(ctx, tx, revision)
}

// Change stores the definition that edit returns, and publishes it at once. It waits for no
// counting. A model is fitted only if the split may have to move, and then under no lock.
func (s *Store) Change(ctx context.Context, act storage.Act, key string, edit func(experiment.Definition) (experiment.Definition, error)) (e experiment.Experiment, err error) {
	const attempts = 10
	for range attempts {
		if e, err = s.tryChange(ctx, act, key, edit); !errors.Is(err, errOvertaken) {
			break
		}
	}
	return e, err
}

func (s *Store) tryChange(ctx context.Context, act storage.Act, key string, edit func(experiment.Definition) (experiment.Definition, error)) (experiment.Experiment, error) {
	before, err := ByKey(ctx, s.DB.Queries, key)
	if err != nil {
		return before.Experiment, err
	}
	definition, err := edit(before.Definition)
	if err != nil {
		return before.Experiment, cmp.Or(before.checkEdition(act), err)
	}
	changes, next := before.ChangesTo(definition), before.Redefined(definition, act.At)
	if len(changes) == 0 {
		return before.Experiment, s.DB.AwaitStandby(ctx, s.DB.Queries)
	}
	if err := before.checkEdition(act); err != nil {
		return before.Experiment, err
	}
	if _, err := checkChange(ctx, s.DB.Queries, before, definition); err != nil {
		return before.Experiment, err
	}
	var d decision
	refit := before.State == experiment.Draft || !before.SplitsLike(definition)
	if refit {
		if d, err = s.readDecision(ctx, before.ID, act.At); err != nil {
			return before.Experiment, err
		}
		if definition.ShipBySegment && definition.State == experiment.Stopped && (d.progress.Recounting || !slices.Equal(before.Groupings(), definition.Groupings())) {
			return before.Experiment, experiment.Conflict("ship_by_segment", "the segments' leaders are not known until the experiment has been counted again; stop without it, and set it in a moment")
		}
		d.input.Experiment, d.input.Change = next, changes.String()
		if err := d.fit(); err != nil {
			return before.Experiment, err
		}
	}
	err = s.DB.Transact(ctx, func(tx storage.Tx) error {
		revision, err := lockUnedited(ctx, tx, before)
		if err != nil {
			return err
		}
		hasUnits, err := checkChange(ctx, tx.Queries, before, definition)
		if err != nil {
			return err
		}
		if d.record, err = update(ctx, tx, next); err != nil {
			return err
		}
		// Once it has started, allocators may be storing units that do not show yet.
		if (hasUnits || before.State != experiment.Draft) && !before.Rules().CountsLike(d.record.Rules()) {
			if err := tx.WantRecount(ctx, before.ID); err != nil {
				return err
			}
		}
		if err := updateStages(ctx, tx, d.record, act.At); err != nil {
			return err
		}
		if refit {
			err = d.save(ctx, tx, revision)
		} else {
			err = keepSplit(ctx, tx, d.record, revision, changes.String(), act.At)
		}
		if err != nil {
			return err
		}
		return tx.Audit(ctx, act, "experiment.change", key, changes)
	})
	return d.record.Experiment, err
}

// lockUnedited takes the catalog's lock, under which every edit and publication is made, and gives the next revision.
func lockUnedited(ctx context.Context, tx storage.Tx, read Record) (revision int64, err error) {
	// A process that freezes here would hold up every change.
	if err := tx.LimitIdleTime(ctx, "5s"); err != nil {
		return 0, err
	}
	if revision, err = tx.NextRevision(ctx); err != nil {
		return 0, err
	}
	row, err := tx.ExperimentByID(ctx, read.ID)
	if storage.NoRows(err) || err == nil && (row.Edits != read.row.Edits || (row.ExpiredAt == nil) != (read.ExpiredAt == nil)) {
		err = errOvertaken
	}
	return revision, err
}

func checkChange(ctx context.Context, q *queries.Queries, r Record, next experiment.Definition) (hasUnits bool, err error) {
	if hasUnits, err = q.HasUnits(ctx, r.ID); err != nil {
		return false, err
	}
	hasUnits = hasUnits || r.ExpiredAt != nil
	if err := r.CheckChange(next, hasUnits); err != nil || !hasUnits {
		return hasUnits, err
	}
	return true, checkRecountable(ctx, q, r, next)
}

func update(ctx context.Context, tx storage.Tx, e experiment.Experiment) (Record, error) {
	definition, definitionErr := storage.AsJSON(e.Definition)
	addedAt, addedErr := storage.AsJSON(e.AddedAt)
	retiredAt, err := storage.AsJSON(e.RetiredAt)
	if err := cmp.Or(definitionErr, addedErr, err, checkGroup(ctx, tx, e)); err != nil {
		return Record{}, err
	}
	params := queries.UpdateExperimentParams{
		ID: e.ID, Definition: definition, Format: currentFormat, StartedAt: e.StartedAt, StoppedAt: e.StoppedAt, Pauses: e.Pauses, RetiredAt: retiredAt,
		Halts: e.Halts, AddedAt: addedAt,
	}
	if e.Group != nil {
		params.GroupKey = &e.Group.Key
	}
	if e.Stage != nil {
		params.Stage, err = storage.AsJSON(e.Stage)
		if err != nil {
			return Record{}, err
		}
	}
	row, err := tx.UpdateExperiment(ctx, params)
	return recordOf(row), err
}

func checkGroup(ctx context.Context, tx storage.Tx, e experiment.Experiment) error {
	if e.Group == nil || e.State == experiment.Stopped {
		return nil
	}
	rows, err := tx.ExperimentsInGroup(ctx, e.Group.Key, e.ID)
	for _, row := range rows {
		if rival := recordOf(row); rival.Group != nil && rival.Group.Overlaps(*e.Group) {
			return experiment.Conflict("group", "%q holds %g to %g of this group; choose a free part, or stop it", rival.Key, rival.Group.From, rival.Group.To)
		}
	}
	return err
}
