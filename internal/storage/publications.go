package storage

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"temper/internal/allocation"
)

// Catalog says how far the published policies and the keys have changed.
type Catalog struct {
	Installation string
	Revision     int64
	KeysRevision int64
}

// Catalog reads the catalog. It is cheap enough to poll.
func (s *Store) Catalog(ctx context.Context) (c Catalog, err error) {
	err = s.pool.QueryRow(ctx, `SELECT installation, revision, keys_revision FROM catalog`).Scan(&c.Installation, &c.Revision, &c.KeysRevision)
	return c, err
}

// Publications lists each key's latest publication, where it is newer than the given revision.
func (s *Store) Publications(ctx context.Context, after int64) ([]*allocation.Publication, error) {
	var all []*allocation.Publication
	var body stored[*allocation.Publication]
	err := each(ctx, s.pool, []any{&body}, func() {
		all, body.value = append(all, body.value), nil
	}, `SELECT body FROM publications WHERE revision > $1 ORDER BY revision`, after)
	return all, err
}

// Publication reads what is being served of one experiment.
func (s *Store) Publication(ctx context.Context, key string) (allocation.Publication, error) {
	r, err := recordByKey(ctx, s.pool, key)
	if err != nil {
		return allocation.Publication{}, err
	}
	return publication(ctx, s.pool, r.ID)
}

func publication(ctx context.Context, db querier, id int32) (allocation.Publication, error) {
	var body stored[allocation.Publication]
	err := db.QueryRow(ctx, `SELECT body FROM publications JOIN experiments USING (key) WHERE id = $1`, id).Scan(&body)
	return body.value, missing(err, "the experiment")
}

func publish(ctx context.Context, tx pgx.Tx, p allocation.Publication) error {
	if err := tx.QueryRow(ctx, `UPDATE catalog SET revision = revision + 1 RETURNING revision`).Scan(&p.Revision); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, `
		INSERT INTO publications (key, revision, body) VALUES ($1, $2, $3)
		ON CONFLICT (key) DO UPDATE SET revision = excluded.revision, body = excluded.body`, p.Key, p.Revision, asJSON(p)); err != nil {
		return fmt.Errorf("publish: %w", err)
	}
	return nil
}

// raiseEpochs makes every allocator forget its cached assignments in the experiments.
func raiseEpochs(ctx context.Context, tx pgx.Tx, ids []int32) error {
	raised, err := collect[struct{ ID, Epoch int32 }](ctx, tx,
		`UPDATE progress SET epoch = epoch + 1 WHERE experiment_id = ANY ($1) RETURNING experiment_id, epoch`, ids)
	if err != nil {
		return err
	}
	for _, row := range raised {
		p, err := publication(ctx, tx, row.ID)
		if err != nil {
			return err
		}
		p.Epoch = row.Epoch
		if err := publish(ctx, tx, p); err != nil {
			return err
		}
	}
	return nil
}
