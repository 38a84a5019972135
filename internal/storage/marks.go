package storage

import (
	"context"
	"slices"

	"temper/internal/allocation"
	"temper/internal/storage/queries"
)

// MarkAndVoid has the worker rebuild the ids' outcomes, and every allocator forget their arms. It needs the links' lock.
func (tx Tx) MarkAndVoid(ctx context.Context, ids []string) error {
	if err := tx.Mark(ctx, 0, false, nil, ids); err != nil {
		return err
	}
	units := make([]allocation.UnitHash, len(ids))
	for i, id := range ids {
		units[i] = allocation.HashUnit(id)
	}
	_, err := Void(ctx, tx.Queries, units)
	return err
}

// Void has every allocator drop the units from its cache.
// It takes the links' lock, and gives the new identity revision.
func Void(ctx context.Context, q *queries.Queries, units []allocation.UnitHash) (revision int64, err error) {
	var hashes []byte
	for _, unit := range units {
		hashes = append(hashes, unit[:]...)
	}
	return q.VoidCaches(ctx, hashes)
}

// Voided lists the units that caches must drop between two identity revisions, but for those of one revision.
// whole is false if some are no longer known.
func (db *DB) Voided(
	ctx context.Context, after, through, except int64,
) (units []allocation.UnitHash, whole bool, err error) {
	const mostRevisions = 20_000
	if through < after || through-after > mostRevisions {
		return nil, false, nil
	}
	// A cache that was emptied before the change can be read would fill with the old rows again.
	if err := db.AwaitCommits(ctx); err != nil {
		return nil, false, err
	}
	rows, err := db.CacheVoids(ctx, after, through)
	for _, row := range rows {
		if row.Revision == except {
			continue
		}
		for hash := range slices.Chunk(row.Hashes, len(allocation.UnitHash{})) {
			units = append(units, allocation.UnitHash(hash))
		}
	}
	return units, int64(len(rows)) == through-after, err
}

// PauseCounting waits for the steps that are under way, and lets no other begin until the transaction ends.
func (tx Tx) PauseCounting(ctx context.Context) error {
	if err := tx.LockAllShards(ctx); err != nil {
		return err
	}
	return tx.AwaitCommits(ctx)
}
