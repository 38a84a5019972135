package experiments

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"temper/internal/analysis"
	"temper/internal/experiment"
	"temper/internal/storage"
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
		return tx.Audit(ctx, act, "experiment.share", key, map[string]int32{"id": share.ID})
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
		return tx.Audit(ctx, act, "experiment.unshare", key, map[string]int32{"id": id})
	})
}

// SharedReport is Report for the holder of a token. It names no unit.
func (s *Store) SharedReport(ctx context.Context, token string, now time.Time) (e experiment.Experiment, report analysis.Report, err error) {
	if experiment.CheckKey("token", token) != nil {
		return e, report, fmt.Errorf("the link: %w", storage.ErrNotFound)
	}
	err = s.DB.Snapshot(ctx, func(tx storage.Tx) error {
		id, err := tx.SharedExperiment(ctx, token)
		if err != nil {
			return storage.Missing(err, "the link")
		}
		r, err := ByID(ctx, tx.Queries, id)
		if r.Unreadable != "" {
			return fmt.Errorf("the link: %w", storage.ErrNotFound)
		} else if err != nil {
			return err
		}
		report, _, err = completeReport(ctx, tx, r, now, true)
		e = r.Experiment
		e.Testers = nil
		return err
	})
	return e, report, err
}
