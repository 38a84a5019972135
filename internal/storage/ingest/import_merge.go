package ingest

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/shopspring/decimal"

	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/experiments"
	"temper/internal/storage/queries"
)

// merger makes one assignment of each unit's staged rows.
type merger struct {
	tx     storage.Tx
	record experiments.Record
	source ImportSource
	// id is the import's.
	id        int32
	now       time.Time
	drop, dry bool
	// contended says that live traffic is assigning the file's units.
	contended bool

	// metrics lists the primary metric and then the source's, and keys their FileKeys.
	metrics   []experiment.Metric
	keys      []string
	result    Imported
	conflicts Conflicts
	// earliest is when the first unit began whose events the experiment has not been keeping.
	earliest time.Time
	// fresh and saved hold a page's rows: those to copy in, and those that may meet a stored one.
	fresh, saved []assignmentRow
}

// fileUnit sums up the rows of one unit.
type fileUnit struct {
	unit   string
	stored *queries.Assignment
	// first is its earliest row, and start when its windows begin.
	first ImportRow
	start time.Time
	// sums follows merger.metrics.
	sums []metricSum
	// otherArm is the first line with another arm than the earliest row's, or 0.
	otherArm int
}

type metricSum struct {
	given bool
	value *float64
}

// merge copies new units in, which takes half the time of an insert that allows for a conflict. If one of them
// was assigned live in the meantime, it starts over with such inserts.
func (m merger) merge(ctx context.Context) (result Imported, err error) {
	err = pgx.BeginFunc(ctx, m.tx.Conn, func(pgx.Tx) error {
		result, err = m.attempt(ctx)
		return err
	})
	// Citus passes on a node's refusal of a copy without its code.
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && (refusal.Code == uniqueViolation || refusal.Routine == "ReportCopyError") {
		m.contended = true
		return m.attempt(ctx)
	}
	return result, err
}

const uniqueViolation = "23505"

// attempt works on a copy, and so leaves the merger as it was.
func (m merger) attempt(ctx context.Context) (Imported, error) {
	m.metrics, m.result.Kind, m.conflicts.LeftOut = append(m.record.Metrics()[:1], m.source.Metrics()...), m.source.Kind(), m.source.LeftOut()
	m.earliest = m.now
	for _, metric := range m.metrics {
		m.keys = append(m.keys, counting.FileKey(metric))
	}
	hasUnits, err := m.tx.HasUnits(ctx, m.record.ID)
	if err != nil {
		return m.result, err
	}
	prefix := m.source.UnitPrefix()
	scan := func(staged pgx.CollectableRow) (row ImportRow, err error) {
		err = staged.Scan(&row.Line, &row.At, &row.Outcome, &row.Units, &row.Arm, &row.Unit, (*string)(&row.Attributes), &row.Metrics)
		row.Unit = prefix + row.Unit
		return row, err
	}
	// The last unit of a page may go on in the next, so it stays behind.
	var units []fileUnit
	if err := eachPage(ctx, m.tx, "staged_rows", queries.StagedRows, nil, scan, func(page []ImportRow) error {
		fresh := len(units)
		for i := range page {
			if len(units) == 0 || units[len(units)-1].unit != page[i].Unit {
				units = append(units, fileUnit{unit: page[i].Unit, first: page[i], sums: make([]metricSum, len(m.metrics))})
			}
		}
		if hasUnits {
			if err := m.readStored(ctx, units[fresh:]); err != nil {
				return err
			}
		}
		for i, at := 0, 0; i < len(page); i++ {
			if units[at].unit != page[i].Unit {
				at++
			}
			m.add(&units[at], &page[i])
		}
		err := m.write(ctx, units[:len(units)-1])
		units = append(units[:0], units[len(units)-1])
		return err
	}); err != nil {
		return m.result, err
	}
	if err := m.write(ctx, units); err != nil {
		return m.result, err
	}
	if m.result.LeftOut = m.conflicts.LeftOut; m.refused() {
		return m.result, &m.conflicts
	}
	return m.result, experiments.CheckEventsKept(ctx, m.tx.Queries, m.earliest)
}

func (m *merger) refused() bool { return !m.drop && m.conflicts.LeftOut != LeftOut{} }

// readStored finds the units' assignments, and from when their windows run if they have begun.
func (m *merger) readStored(ctx context.Context, units []fileUnit) error {
	ids, byID := make([]string, len(units)), make(map[string]*fileUnit, len(units))
	for i := range units {
		ids[i], byID[units[i].unit], units[i].stored = units[i].unit, &units[i], nil
	}
	rows, err := m.tx.AssignmentsIn(ctx, ids, m.record.ID)
	if err != nil {
		return err
	}
	var live []string
	for i := range rows {
		u := byID[rows[i].Unit]
		switch u.stored = &rows[i]; {
		case u.first.At == nil:
		case isLive(u.stored):
			u.start, live = u.stored.AssignedAt, append(live, u.unit)
		case u.stored.Period == counting.DatedImport && u.stored.AssignedAt.Before(*u.first.At):
			u.start = u.stored.AssignedAt
		}
	}
	// A live unit starts with its trigger or exposure, which may come long after its assignment.
	outcomes, err := m.tx.OutcomesOf(ctx, live)
	for _, o := range outcomes {
		if o.ExperimentID == m.record.ID {
			byID[o.Unit].start = o.StartedAt
		}
	}
	return err
}

func (m *merger) add(u *fileUnit, row *ImportRow) {
	if row.Arm != u.first.Arm && (u.otherArm == 0 || row.Line < u.otherArm) {
		u.otherArm = row.Line
	}
	if m.result.Kind == Exposures {
		if u.stored == nil && row.At.Before(m.earliest) {
			m.earliest = *row.At
		}
		return
	}
	var age time.Duration
	if row.At != nil {
		age = row.At.Sub(cmp.Or(u.start, *u.first.At))
	}
	for i, metric := range m.metrics {
		// A row at the unit's start may sum up all that came of it. A later one is something that the unit did then.
		delay, window := time.Duration(metric.Delay), time.Duration(cmp.Or(metric.Window, m.record.Window))
		if window > 0 && age > delay+window || age > 0 && age < delay && !isLive(u.stored) {
			continue
		}
		value := row.Outcome
		if i > 0 {
			if value = nil; !math.IsNaN(row.Metrics[i-1]) {
				value = &row.Metrics[i-1]
			}
		}
		u.sums[i].add(value, metric.Type == experiment.Conversion)
	}
}

func (s *metricSum) add(value *float64, conversion bool) {
	// An empty cell is a missing amount, which the metric has a rule for, but an unknown conversion.
	switch s.given = s.given || value != nil || !conversion; {
	case s.value == nil || value == nil:
		s.value = cmp.Or(s.value, value)
	case conversion:
		s.value = new(max(*s.value, *value))
	default:
		s.value = new(decimal.NewFromFloat(*s.value).Add(decimal.NewFromFloat(*value)).InexactFloat64())
	}
}

func (m *merger) layerOf(u *fileUnit) layer {
	l := layer{Import: m.id, Period: undatedPeriod(m.record), At: m.now, Attributes: u.first.Attributes, Silent: !u.sums[0].given, Outcome: u.sums[0].value}
	if l.Exposure, l.Units = m.result.Kind == Exposures, u.first.Units; u.first.At != nil {
		l.Period, l.At = counting.DatedImport, *u.first.At
	}
	for i := 1; i < len(u.sums); i++ {
		if u.sums[i].given {
			if l.Metrics == nil {
				l.Metrics = map[string]*float64{}
			}
			l.Metrics[m.keys[i]] = u.sums[i].value
		}
	}
	return l
}

// write stores and marks the units. If one was assigned live in the meantime, it reads them again and starts over.
func (m *merger) write(ctx context.Context, units []fileUnit) error {
	for result, conflicts := m.result, m.conflicts; ; m.result, m.conflicts = result, conflicts {
		m.fresh, m.saved = m.fresh[:0], m.saved[:0]
		var changed []string
		for i := range units {
			if changes, err := m.place(&units[i]); err != nil {
				return err
			} else if changes {
				changed = append(changed, units[i].unit)
			}
		}
		if m.dry || m.refused() {
			return nil
		}
		if len(m.fresh) > 0 {
			if _, err := m.tx.CopyImportedAssignments(ctx, m.fresh); err != nil {
				return err
			}
		}
		if all, err := saveRows(ctx, m.tx, m.saved); err != nil {
			return err
		} else if all {
			return m.tx.Mark(ctx, m.record.ID, false, nil, changed)
		}
		if err := m.readStored(ctx, units); err != nil {
			return err
		}
	}
}

// place puts the file's layer on a unit's others, and says whether that changes how it counts.
func (m *merger) place(u *fileUnit) (changes bool, err error) {
	has, line := u.first.Arm, u.otherArm
	if u.stored != nil && u.stored.Arm != has {
		has, line = u.stored.Arm, u.first.Line
	}
	if line != 0 {
		if m.conflicts.UnitsInTwoArms++; m.conflicts.Line == 0 || line < m.conflicts.Line {
			m.conflicts.Line, m.conflicts.Has = line, has
		}
		return false, nil
	}
	own, units := m.layerOf(u), max(u.first.Units, 1)
	below, err := layersOf(u.stored, m.id)
	layers := append(slices.Clip(below), own)
	switch m.result.Units += units; {
	case err != nil:
		return false, err
	case isLive(u.stored) && own.Exposure:
		m.result.Unchanged += units
		return false, nil
	case len(below) == 0 && !isLive(u.stored):
		m.result.Added, changes = m.result.Added+units, true
	case new(assignmentOf(u.stored, below)).countsLike(new(assignmentOf(u.stored, layers))):
		m.result.Unchanged += units
	default:
		m.result.Updated, changes = m.result.Updated+units, true
	}
	row, err := rowOf(m.record.ID, u.unit, has, u.stored, layers)
	if u.stored == nil && !m.contended {
		m.fresh = append(m.fresh, row)
	} else {
		m.saved = append(m.saved, row)
	}
	return changes, err
}
