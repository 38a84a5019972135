package experiments

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"unique"

	"temper/internal/allocation"
	"temper/internal/counting"
	"temper/internal/storage"
	"temper/internal/storage/queries"
)

// mostCachedRows keeps a process's cache of tallies to about 40 MB.
const mostCachedRows = 250_000

// tallyCache spares a decision from reading the days that have not changed since the last.
type tallyCache struct {
	mu           sync.Mutex
	byExperiment map[int32]tallyDays
	rows         int
}

// tallyDays holds one experiment's tallies, in the order of their days. It is never changed.
type tallyDays []tallyDay

type tallyDay struct {
	version string
	rows    []counting.Row
}

func (days tallyDays) size() (rows int) {
	for _, day := range days {
		rows += len(day.rows)
	}
	return rows
}

func (days tallyDays) all() iter.Seq[*counting.Row] {
	return func(yield func(*counting.Row) bool) {
		for _, day := range days {
			for i := range day.rows {
				if !yield(&day.rows[i]) {
					return
				}
			}
		}
	}
}

// read gives an experiment's tallies as a snapshot has them.
func (c *tallyCache) read(ctx context.Context, snapshot storage.Tx, id int32) (tallyDays, error) {
	versions, err := snapshot.TallyDays(ctx, id)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	known := map[string][]counting.Row{}
	for _, day := range c.byExperiment[id] {
		known[day.version] = day.rows
	}
	c.mu.Unlock()

	days, stale := make(tallyDays, len(versions)), map[int32]*tallyDay{}
	for i, v := range versions {
		rows, cached := known[v.Version]
		days[i] = tallyDay{v.Version, rows}
		if !cached {
			stale[v.Day] = &days[i]
		}
	}
	if err := eachTally(ctx, snapshot, id, slices.Collect(maps.Keys(stale)), func(entry counting.Entry, count int64, terms string) error {
		if count == 0 || entry.Measure.IsTotal() {
			return nil
		}
		row, err := counting.ParseRow(entry, count, terms)
		stale[entry.Day].rows = append(stale[entry.Day].rows, row)
		return err
	}); err != nil {
		return nil, err
	}
	c.keep(id, days)
	return days, nil
}

// keep makes room by forgetting other experiments, in no order.
func (c *tallyCache) keep(id int32, days tallyDays) {
	c.mu.Lock()
	defer c.mu.Unlock()
	forget := func(id int32) {
		c.rows -= c.byExperiment[id].size()
		delete(c.byExperiment, id)
	}
	forget(id)
	size := days.size()
	if size > mostCachedRows {
		return
	}
	for other := range c.byExperiment {
		if c.rows+size <= mostCachedRows {
			break
		}
		forget(other)
	}
	if c.byExperiment == nil {
		c.byExperiment = map[int32]tallyDays{}
	}
	c.byExperiment[id], c.rows = days, c.rows+size
}

func eachTally(ctx context.Context, tx storage.Tx, id int32, days []int32, visit func(counting.Entry, int64, string) error) error {
	return storage.EachRow(ctx, tx, func(row *queries.TalliesRow) error {
		// Many rows have the same names, and can share their memory.
		measure, attribute := unique.Make(row.Measure).Value(), unique.Make(row.Attribute).Value()
		return visit(counting.Entry{
			Experiment: id, Measure: counting.Measure(measure), Band: row.Band,
			Cell:  counting.Cell{Source: allocation.Source(row.Source), Period: row.Period, Day: row.Day, Stratum: row.Stratum, Arm: row.Arm},
			Slice: counting.Slice{Attribute: attribute, Segment: row.Segment, CutAt: row.CutAt},
		}, row.Count, row.Terms)
	}, queries.Tallies, id, days)
}

// Tallies reads all of an experiment's tallies, exactly.
func Tallies(ctx context.Context, tx storage.Tx, id int32) (counting.Tallies, error) {
	versions, err := tx.TallyDays(ctx, id)
	days, err := storage.Each(versions, err, func(v queries.TallyDaysRow) int32 { return v.Day })
	if err != nil {
		return nil, err
	}
	tallies := counting.Tallies{}
	// The totals have the day 0, and no version.
	err = eachTally(ctx, tx, id, append(days, 0), func(entry counting.Entry, count int64, terms string) (err error) {
		tallies[entry], err = counting.ParseSums(count, terms)
		return err
	})
	return tallies, err
}

func totalCounts(ctx context.Context, q *queries.Queries, id int32) (map[counting.Measure]int64, error) {
	rows, err := q.Totals(ctx, id)
	counts := make(map[counting.Measure]int64, len(rows))
	for _, row := range rows {
		counts[counting.Measure(row.Measure)] = row.Count
	}
	return counts, err
}
