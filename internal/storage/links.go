package storage

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"temper/internal/experiment"
)

// MaxIDsPerUser bounds the rows that one unit's outcome depends on.
const MaxIDsPerUser = 1000

// Link says that an anonymous id and a user are one unit.
type Link struct {
	// Anonymous may be empty, which only makes the user known.
	Anonymous, User string
	// FromClient marks a request made with a key that anyone can read. It cannot merge two known users.
	FromClient bool
}

var errTwoUsers = experiment.Conflict("anonymous_id", "is a known user, and only a server key can merge two of them")

// ErrNeedsServerKey refuses a client key's link of an id that may be a visitor's or another user's.
var ErrNeedsServerKey = experiment.Conflict("anonymous_id", "was first used with a server key, so only a server key can link it to a known user")

// Link makes two ids one unit. The user takes the anonymous id's arms, where it has none of its own.
func (s *Store) Link(ctx context.Context, l Link, now time.Time) error {
	if l.Anonymous == "" {
		l.Anonymous = l.User
	}
	// Pages repeat this at every load.
	var done bool
	if err := s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM links a JOIN links u USING (user_id) WHERE a.unit = $1 AND u.unit = $2)`,
		l.Anonymous, l.User).Scan(&done); err != nil || done {
		return err
	}
	err := s.transact(ctx, func(tx pgx.Tx) error { return addLink(ctx, tx, l) })
	if errors.Is(err, errTwoUsers) && !l.FromClient {
		return s.withTallyLock(ctx, func(tx pgx.Tx) error { return s.mergeUsers(ctx, tx, l, now) })
	}
	return err
}

func addLink(ctx context.Context, tx pgx.Tx, l Link) error {
	var batch int64
	if err := tx.QueryRow(ctx, `SELECT nextval('batches')`).Scan(&batch); err != nil {
		return err
	}
	user, wasKnown, err := claimID(ctx, tx, l.User, l.User, batch)
	if err != nil {
		return err
	}
	if l.Anonymous != l.User {
		if err := checkLink(ctx, tx, l, user, wasKnown); err != nil {
			return err
		}
		switch owner, _, err := claimID(ctx, tx, l.Anonymous, user, batch); {
		case err != nil:
			return err
		case owner == user:
		case owner == l.Anonymous:
			return errTwoUsers
		default:
			return experiment.Conflict("anonymous_id", "already belongs to another user; give a visitor a new id at logout")
		}
	}
	return inheritArms(ctx, tx, l.Anonymous, user, batch)
}

// claimID links an id to a user unless it has one, and returns the user that it has.
// The row's lock keeps that user from being merged into another meanwhile.
func claimID(ctx context.Context, tx pgx.Tx, id, user string, batch int64) (owner string, existed bool, err error) {
	err = tx.QueryRow(ctx, `
		INSERT INTO links (unit, user_id, batch) VALUES ($1, $2, $3)
		ON CONFLICT (unit) DO UPDATE SET user_id = links.user_id RETURNING user_id, batch <> $3`, id, user, batch).Scan(&owner, &existed)
	return owner, existed, err
}

// checkLink also takes an id for a known user's if a server key or an import was the first to use it.
func checkLink(ctx context.Context, tx pgx.Tx, l Link, user string, userIsKnown bool) error {
	var ids int
	var anonymousVouched, userVouched bool
	if err := tx.QueryRow(ctx, `
		WITH first_use AS (
			SELECT unit, (
				SELECT from_client FROM (
					SELECT batch, from_client FROM assignments WHERE unit = asked.unit
					UNION ALL SELECT batch, from_client FROM events WHERE unit = asked.unit) uses
				ORDER BY batch LIMIT 1)
			FROM unnest(ARRAY[$1, $2]::text[]) AS asked (unit)),
		vouched AS (SELECT unit FROM first_use WHERE NOT from_client)
		SELECT (SELECT count(*) FROM links WHERE user_id = $2), $1 IN (TABLE vouched), $2 IN (TABLE vouched)`,
		l.Anonymous, user).Scan(&ids, &anonymousVouched, &userVouched); err != nil {
		return err
	}
	switch {
	case ids >= MaxIDsPerUser:
		return experiment.Conflict("user", "already has %d ids, which is the limit", ids)
	case l.FromClient && anonymousVouched && (userIsKnown || userVouched):
		return ErrNeedsServerKey
	}
	return nil
}

// inheritArms copies one id's assignments to a user, and queues both for the worker.
func inheritArms(ctx context.Context, tx pgx.Tx, from, user string, batch int64) error {
	_, err := tx.Exec(ctx, `
		WITH inherited AS (
			INSERT INTO assignments (unit, batch, experiment_id, arm, period, assigned_at, awaits_exposure, from_client, imported, imported_outcome)
			SELECT $2, $3, experiment_id, arm, period, assigned_at, awaits_exposure, from_client, imported, imported_outcome
			FROM assignments WHERE unit = $1 ORDER BY experiment_id ON CONFLICT DO NOTHING)
		INSERT INTO inbox (batch, size, units) VALUES ($3, 2, ARRAY[$1, $2]::text[])`, from, user, batch)
	return err
}

// mergeUsers gives all ids of one known user to another.
func (s *Store) mergeUsers(ctx context.Context, tx pgx.Tx, l Link, now time.Time) error {
	var batch int64
	if err := tx.QueryRow(ctx, `SELECT nextval('batches')`).Scan(&batch); err != nil {
		return err
	}
	// Tallied links are about to change, so the merged user's own link must count as tallied too.
	user, _, err := claimID(ctx, tx, l.User, l.User, 0)
	if err != nil {
		return err
	}
	ids := []string{l.Anonymous, user}
	slices.Sort(ids)
	if _, err := tx.Exec(ctx, `SELECT FROM links WHERE user_id = ANY ($1) FOR UPDATE`, ids); err != nil {
		return err
	}
	t, rows, err := s.settle(ctx, tx, ids, now)
	if err != nil {
		return err
	}
	switch at := slices.IndexFunc(rows.links, func(held link) bool { return held.unit == l.Anonymous }); {
	case at >= 0 && rows.links[at].user == user:
		return t.store(ctx)
	case at < 0 || rows.links[at].user != l.Anonymous:
		return experiment.Conflict("anonymous_id", "was merged or erased meanwhile; try again")
	case len(rows.links) > MaxIDsPerUser:
		return experiment.Conflict("user", "would have more than %d ids, which is the limit", MaxIDsPerUser)
	}
	t.takeBack(rows, afterTaken, t.maturedThrough)
	for i := range rows.links {
		if rows.links[i].user == l.Anonymous {
			rows.links[i].user = user
		}
	}
	t.post(rows)
	if _, err := tx.Exec(ctx, `UPDATE links SET user_id = $2 WHERE user_id = $1`, l.Anonymous, user); err != nil {
		return err
	}
	if err := inheritArms(ctx, tx, l.Anonymous, user, batch); err != nil {
		return err
	}
	return t.store(ctx)
}

// settle tallies the batches that hold rows of the units, so that those rows can
// be changed in place, and loads all of them. The caller holds the tally lock.
func (s *Store) settle(ctx context.Context, tx pgx.Tx, units []string, now time.Time) (*tally, *rawRows, error) {
	// An import may hold these rows and wait for the tally lock. Giving way before Postgres finds the deadlock spares it.
	if _, err := tx.Exec(ctx, `SET LOCAL lock_timeout = '700ms'`); err != nil {
		return nil, nil, err
	}
	t, err := s.beginTally(ctx, tx, now)
	if err != nil {
		return nil, nil, err
	}
	load := func() (*rawRows, error) {
		rows := new(rawRows)
		others, err := rows.loadLinks(ctx, tx, units)
		ids := append(others, units...)
		if err == nil {
			err = rows.loadAssignments(ctx, tx, `unit = ANY ($1)`, ids)
		}
		if err == nil {
			err = rows.loadEvents(ctx, tx, `unit = ANY ($1)`, ids)
		}
		if err == nil {
			err = rows.findUntallied(ctx, tx)
		}
		return rows, err
	}
	rows, err := load()
	if err != nil || len(rows.untallied) == 0 {
		return t, rows, err
	}
	in, err := t.take(ctx, 0, `$1`, slices.Collect(maps.Keys(rows.untallied)))
	if err == nil {
		err = t.add(ctx, in, t.maturedThrough, nil)
	}
	if err == nil {
		rows, err = load()
	}
	return t, rows, err
}
