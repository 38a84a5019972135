package ingest

import (
	"cmp"
	"context"
	"slices"

	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/storage"
)

// Erasure counts what was erased.
type Erasure struct {
	IDs         int `json:"ids"`
	Assignments int `json:"assignments"`
	Events      int `json:"events"`
}

// Erase removes a unit's raw rows under all of its ids. The worker then takes it out of the outcomes
// and the tallies. What arrives while it runs is new data, and stays.
func (s Store) Erase(ctx context.Context, act storage.Act, unit string) (erased Erasure, err error) {
	err = s.DB.Transact(ctx, func(tx storage.Tx) error {
		var before, people storage.People
		rules, err := s.Experiments.Rules(ctx, tx.Queries)
		if err := cmp.Or(err, before.LoadLinks(ctx, tx.Queries, []string{unit})); err != nil {
			return err
		}
		// A robot's events take long to delete, so that comes before the links' lock.
		ids := before.AllIDs(unit)
		events, eventsErr := tx.EraseEvents(ctx, rules.Boundaries(), ids)
		_, lockErr := tx.LockLinks(ctx)
		if err := cmp.Or(eventsErr, lockErr, people.LoadLinks(ctx, tx.Queries, append([]string{unit}, ids...))); err != nil {
			return err
		}
		if !slices.Equal(ids, people.AllIDs(unit)) {
			return experiment.Conflict("unit", "is being linked to another id; try again")
		}
		// A stopped experiment may count these ids together with others that they were linked to at the time.
		touched := slices.Clone(ids)
		for _, id := range ids {
			touched = slices.Concat(touched, people.UsersEverOf(id), people.IDsEverOf(id))
		}
		links, linksErr := tx.EraseLinks(ctx, ids)
		assignedIn, err := tx.EraseAssignments(ctx, ids)
		if err := cmp.Or(linksErr, err, tx.ReopenFinalReports(ctx, assignedIn), markAndVoid(ctx, tx, touched)); err != nil {
			return err
		}
		arrivals := counting.Arrivals{}
		for _, row := range events {
			erased.Events += int(row.Events)
			arrivals.Add(rules.RuleSet, row.Name, row.Batch, -row.Events)
		}
		if erased.Assignments = len(assignedIn); links > 0 || erased != (Erasure{}) {
			erased.IDs = len(ids)
		}
		return cmp.Or(tx.SaveArrivals(ctx, arrivals), tx.Audit(ctx, act, "unit.erase", "", erased))
	})
	return erased, err
}
