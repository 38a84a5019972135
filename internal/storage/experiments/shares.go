package experiments

import (
	"context"
	"crypto/rand"
	"fmt"

	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/audit"
	"temper/internal/storage/queries"
)

const maxShares = 100

// Share lets whoever has its token read one experiment's results.
type Share = queries.Share

// CreateShare makes a share with a new token.
func (s *Store) CreateShare(ctx context.Context, act storage.Act, key string) (share Share, err error) {
	err = s.DB.Transact(ctx, func(tx storage.Tx) error {
		r, err := ByKey(ctx, tx.Queries, key)
		if err != nil {
			return err
		}
		share, err = tx.InsertShare(ctx, queries.InsertShareParams{ExperimentID: r.ID, Token: rand.Text(), CreatedAt: act.At, CreatedBy: act.Actor, Most: maxShares})
		if storage.NoRows(err) {
			return experiment.Conflict("key", "has %d links already; revoke one first", maxShares)
		} else if err != nil {
			return err
		}
		return audit.Note(ctx, tx, act, "experiment.share", key, map[string]int32{"id": share.ID})
	})
	return share, err
}

// Shares lists an experiment's shares, oldest first.
func (s *Store) Shares(ctx context.Context, key string) ([]Share, error) {
	r, err := ByKey(ctx, s.DB.Queries, key)
	if err != nil {
		return nil, err
	}
	return s.DB.SharesOf(ctx, r.ID)
}

// DeleteShare revokes a share.
func (s *Store) DeleteShare(ctx context.Context, act storage.Act, key string, id int32) error {
	return s.DB.Transact(ctx, func(tx storage.Tx) error {
		r, err := ByKey(ctx, tx.Queries, key)
		if err != nil {
			return err
		}
		if _, err := tx.DeleteShare(ctx, r.ID, id); err != nil {
			return storage.Missing(err, "the link")
		}
		return audit.Note(ctx, tx, act, "experiment.unshare", key, map[string]int32{"id": id})
	})
}

// ByToken reads the experiment that a share leads to.
func ByToken(ctx context.Context, q *queries.Queries, token string) (Record, error) {
	missing := fmt.Errorf("the link: %w", storage.ErrNotFound)
	if experiment.CheckKey("token", token) != nil {
		return Record{}, missing
	}
	id, err := q.SharedExperiment(ctx, token)
	if err != nil {
		return Record{}, storage.Missing(err, "the link")
	}
	r, err := ByID(ctx, q, id)
	if r.Unreadable != "" {
		return Record{}, missing
	}
	return r, err
}
