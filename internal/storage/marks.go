package storage

import (
	"context"

	"temper/internal/allocation"
)

// MarkAndVoid has the worker rebuild the ids' outcomes, and every allocator forget their arms. It needs the links' lock.
func (tx Tx) MarkAndVoid(ctx context.Context, ids []string) error {
	hashes := make([]byte, 0, len(ids)*len(allocation.UnitHash{}))
	for _, id := range ids {
		hash := allocation.HashUnit(id)
		hashes = append(hashes, hash[:]...)
	}
	if err := tx.Mark(ctx, 0, false, nil, ids); err != nil {
		return err
	}
	return tx.VoidCaches(ctx, hashes)
}

// PauseCounting waits for the steps that are under way, and lets no other begin until the transaction ends.
func (tx Tx) PauseCounting(ctx context.Context) error {
	if err := tx.LockAllShards(ctx); err != nil {
		return err
	}
	return tx.AwaitCommits(ctx)
}
