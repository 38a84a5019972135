package storage

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"temper/internal/allocation"
	"temper/internal/experiment"
)

// Ask is a request for a unit's arm, with the arm to store if it has none.
type Ask struct {
	Unit       string
	Experiment int32
	Arm        int32
	Version    int32
	// Admit is false when the unit may keep an arm but not get one.
	Admit          bool
	AwaitsExposure bool
	FromClient     bool

	// Seat is set by Assign.
	Seat Seat
}

// Seat is a unit's stored arm.
type Seat struct {
	// Held is false for a unit that has none.
	Held           bool
	AwaitsExposure bool
	Arm            int32
	Period         int32
}

const lockNotAvailable = "55P03"

// All inserts go by unit and experiment, so that overlapping commits cannot deadlock.
const (
	insertAsked = `
		WITH asked (unit, experiment_id, arm, period, awaits_exposure, from_client) AS (
			SELECT unnest($1::text[]), unnest($2::int[]), unnest($3::int[]), unnest($4::int[]), unnest($5::bool[]), unnest($6::bool[])),
		seated AS (
			INSERT INTO assignments (unit, experiment_id, arm, period, awaits_exposure, from_client, assigned_at, batch)
			SELECT `
	askedColumns = `, asked.experiment_id, asked.arm, asked.period, asked.awaits_exposure, asked.from_client, $7, (SELECT nextval('batches'))
			FROM asked `
	queueSeated = `
			ON CONFLICT DO NOTHING RETURNING batch, unit, experiment_id, arm, period, awaits_exposure)
		INSERT INTO inbox (batch, size, units, experiments, arms, periods, await_exposure, assigned_at)
		SELECT min(batch), count(*), array_agg(unit), array_agg(experiment_id), array_agg(arm), array_agg(period), array_agg(awaits_exposure), $7
		FROM seated HAVING count(*) > 0
		RETURNING size`

	seatAllNew = `SELECT seat_new_units($1, $2, $3, $4, $5, $6, $7)`

	seatUnlinked = insertAsked + `asked.unit` + askedColumns + `
			WHERE NOT EXISTS (SELECT FROM links WHERE links.unit = asked.unit)` + queueSeated

	// A user's ids hash to different places in a group, so the stored rows decide.
	seatLinked = insertAsked + `links.user_id` + askedColumns + `
			JOIN links ON links.unit = asked.unit
			WHERE NOT EXISTS (
				SELECT FROM experiments own, assignments held JOIN experiments rival ON rival.id = held.experiment_id
				WHERE own.id = asked.experiment_id AND held.unit = links.user_id
					AND rival.group_key = own.group_key AND rival.stopped_at IS NULL)
			ORDER BY 1, 2` + queueSeated
)

// ErrContended says that a commit met a lock, as when an import holds one of its units or a busy disk holds up a table's growth.
var ErrContended = errors.New("another transaction holds up the assignments")

// Assign sets each ask's Seat, and stores new assignments in one commit. The first stored row wins for ever.
// A unit that has an arm waits for no lock.
func (s *Store) Assign(ctx context.Context, asks []*Ask, now time.Time) error {
	unseated, err := findSeats(ctx, s.pool, asks)
	if err != nil {
		return err
	}
	return assign(ctx, s.pool, countOn(s.pool, seatUnlinked), unseated, now)
}

// TryAssign is Assign for many requests at once. It gives ErrContended rather than keep all waiting for one.
func (s *Store) TryAssign(ctx context.Context, asks []*Ask, now time.Time) error {
	err := assign(ctx, s.assignPool, s.insertPipelined, asks, now)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == lockNotAvailable {
		return ErrContended
	}
	return err
}

// insertPipelined first tries as if no unit were known, as none is while an allocator's cache holds them all.
func (s *Store) insertPipelined(ctx context.Context, columns ...any) (stored int, err error) {
	if s.allUnitsNew.worthTrying() {
		if stored, err := s.seating.count(ctx, seatAllNew, columns...); err != nil || stored > 0 {
			return stored, err
		}
		s.allUnitsNew.wasWrong()
	}
	return s.seating.count(ctx, seatUnlinked, columns...)
}

func assign(ctx context.Context, db querier, insertUnlinked counter, asks []*Ask, now time.Time) error {
	stored, err := seat(ctx, insertUnlinked, asks, now)
	if err != nil {
		return err
	}
	if stored == len(asks) {
		for _, ask := range asks {
			ask.Seat = Seat{Held: true, AwaitsExposure: ask.AwaitsExposure, Arm: ask.Arm, Period: ask.Version}
		}
		return nil
	}
	linked, err := findSeats(ctx, db, asks)
	if err != nil || len(linked) == 0 {
		return err
	}
	if _, err := seat(ctx, countOn(db, seatLinked), linked, now); err != nil {
		return err
	}
	_, err = findSeats(ctx, db, linked)
	return err
}

// seat inserts the admitted asks, and says how many rows it stored.
func seat(ctx context.Context, insert counter, asks []*Ask, now time.Time) (stored int, err error) {
	asks = slices.DeleteFunc(slices.Clone(asks), func(ask *Ask) bool { return !ask.Admit })
	n := len(asks)
	if n == 0 {
		return 0, nil
	}
	slices.SortStableFunc(asks, func(a, b *Ask) int {
		return cmp.Or(strings.Compare(a.Unit, b.Unit), cmp.Compare(a.Experiment, b.Experiment))
	})
	units, experiments, arms, periods := make([]string, n), make([]int32, n), make([]int32, n), make([]int32, n)
	awaiting, fromClient := make([]bool, n), make([]bool, n)
	for i, ask := range asks {
		units[i], experiments[i], arms[i], periods[i] = ask.Unit, ask.Experiment, ask.Arm, ask.Version
		awaiting[i], fromClient[i] = ask.AwaitsExposure, ask.FromClient
	}
	return insert(ctx, units, experiments, arms, periods, awaiting, fromClient, now)
}

// findSeats gives each ask its unit's own row, or else the one that stands among its user's ids.
// It returns the admitted asks that have neither.
func findSeats(ctx context.Context, db querier, asks []*Ask) (unseated []*Ask, err error) {
	if len(asks) == 0 {
		return nil, nil
	}
	units, experiments := make([]string, len(asks)), make([]int32, len(asks))
	for i, ask := range asks {
		units[i], experiments[i] = ask.Unit, ask.Experiment
	}
	var position int
	found := Seat{Held: true}
	err = each(ctx, db, []any{&position, &found.Arm, &found.Period, &found.AwaitsExposure}, func() { asks[position-1].Seat = found }, `
		SELECT position, found.* FROM unnest($1::text[], $2::int[]) WITH ORDINALITY AS asked (unit, experiment_id, position),
		LATERAL (
			SELECT arm, period, awaits_exposure FROM assignments own WHERE own.unit = asked.unit AND own.experiment_id = asked.experiment_id
			UNION ALL
			(SELECT arm, period, awaits_exposure FROM links own JOIN links other USING (user_id) JOIN assignments shared ON shared.unit = other.unit
			WHERE own.unit = asked.unit AND shared.experiment_id = asked.experiment_id
			ORDER BY shared.unit <> user_id, assigned_at, shared.unit)
			LIMIT 1) found`, units, experiments)
	for _, ask := range asks {
		if ask.Admit && !ask.Seat.Held {
			unseated = append(unseated, ask)
		}
	}
	return unseated, err
}

// ImportedArm gives the arm of a unit that was imported at a point which is not the experiment's own.
func (s *Store) ImportedArm(ctx context.Context, p *allocation.Publication, arm int32) (experiment.Arm, error) {
	var point []float64
	if err := s.pool.QueryRow(ctx, `SELECT point FROM imported_points WHERE experiment_id = $1 AND arm = $2`, p.ID, arm).Scan(&point); err != nil {
		return experiment.Arm{}, missing(err, "the imported point")
	}
	return experiment.Model{Factors: p.Factors}.PointArm(point), nil
}
