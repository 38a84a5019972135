package ingest

import (
	"cmp"
	"context"
	"slices"

	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/expression"
	"temper/internal/storage"
	"temper/internal/storage/audit"
	"temper/internal/storage/experiments"
)

// Erasure counts what was erased.
type Erasure struct {
	IDs         int `json:"ids"`
	Assignments int `json:"assignments"`
	Events      int `json:"events"`
}

// One erasure takes people until it has erasedIDs, since each may have a thousand. They are looked up erasedPeople at a time.
const erasedIDs, erasedPeople = 10_000, 20

// IDsOf lists, in order, all ids of as many units as one erasure may take. It also gives the other units.
func (s Store) IDsOf(ctx context.Context, units []string) (ids, rest []string, err error) {
	for rest = units; len(rest) > 0 && len(ids) < erasedIDs; rest = rest[len(units):] {
		var people storage.People
		units = rest[:min(len(rest), erasedPeople)]
		if err := people.LoadLinks(ctx, s.DB.Queries, units); err != nil {
			return nil, nil, err
		}
		ids = append(ids, people.AllIDs(units...)...)
	}
	slices.Sort(ids)
	return slices.Compact(ids), rest, nil
}

// ErrBeingLinked says that a person's ids have changed since IDsOf listed them. Nothing was erased.
var ErrBeingLinked = experiment.Conflict("unit", "is being linked to another id; try again")

// Erase removes the units' raw rows under all of their ids, which IDsOf has listed. The worker then takes them out of the outcomes
// and the tallies. What arrives while it runs is new data, and stays.
func (s Store) Erase(ctx context.Context, act storage.Act, ids []string) (erased Erasure, err error) {
	err = s.DB.Transact(ctx, func(tx storage.Tx) error {
		if err := tx.Lock(ctx, storage.RemovalLock, 0); err != nil {
			return err
		}
		rules, err := s.Experiments.Rules(ctx, tx.Queries)
		if err != nil {
			return err
		}
		if err := cmp.Or(tx.AwaitCommits(ctx), tx.RewindSweepAt(ctx, ids), eraseLabels(ctx, tx, ids)); err != nil {
			return err
		}
		// A robot's events take long, so they go before the links' lock, which logins wait for.
		events, err := tx.EraseEvents(ctx, rules.Boundaries(), ids)
		if err != nil {
			return err
		}
		// Assignments go after it. A login holds it while it changes them, so the other order would deadlock.
		_, lockErr := tx.LockLinks(ctx)
		assignedIn, err := tx.EraseAssignments(ctx, ids)
		var people storage.People
		if err := cmp.Or(lockErr, err, people.LoadLinks(ctx, tx.Queries, ids)); err != nil {
			return err
		}
		if !slices.Equal(ids, slices.Sorted(slices.Values(people.AllIDs(ids...)))) {
			return ErrBeingLinked
		}
		// A stopped experiment may count these ids together with others that they were linked to at the time.
		touched := people.WithAllEverLinked(ids)
		links, err := tx.EraseLinks(ctx, ids)
		if err := cmp.Or(err, tx.ReopenFinalReports(ctx, assignedIn), tx.MarkAndVoid(ctx, touched)); err != nil {
			return err
		}
		arrivals := counting.Arrivals{}
		for _, row := range events {
			erased.Events += int(row.Events)
			arrivals.Add(rules.RuleSet, row.Name, row.Batch, -row.Events)
		}
		erased.Assignments = len(assignedIn)
		if links > 0 || erased != (Erasure{}) {
			erased.IDs = len(ids)
		}
		return cmp.Or(tx.SaveArrivals(ctx, arrivals), audit.Note(ctx, tx, act, "unit.erase", "", erased))
	})
	return erased, err
}

// eraseLabels removes the names of segments in which the ids are the only units, since a value may be as personal as an address.
func eraseLabels(ctx context.Context, tx storage.Tx, ids []string) error {
	assignments, err := tx.AssignmentsOf(ctx, ids)
	for _, a := range assignments {
		if a.Attributes == "" {
			continue
		}
		labels, err := experiments.Labels(ctx, tx.Queries, a.ExperimentID)
		if err != nil {
			return err
		}
		for name, value := range expression.Stored(a.Attributes).Fields() {
			if label := experiment.SegmentOf(value); slices.Contains(labels[name], label) {
				shared, err := tx.OthersHaveAttribute(ctx, a.ExperimentID, ids, name, label)
				if err == nil && !shared {
					err = tx.EraseSegmentLabel(ctx, label, a.ExperimentID, name)
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return err
}
