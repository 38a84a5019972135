package experiments

import (
	"context"

	"temper/internal/storage/queries"
)

// ByIDs reads those of some experiments that exist and can be read.
func ByIDs(ctx context.Context, q *queries.Queries, ids []int32) (map[int32]Record, error) {
	rows, err := q.ExperimentsByID(ctx, ids)
	records := make(map[int32]Record, len(rows))
	for _, row := range rows {
		if r := recordOf(row); r.Unreadable == "" {
			records[r.ID] = r
		}
	}
	return records, err
}

// Name tells the record from all others.
func (r Record) Name() string { return r.row.Key }

// ArmKey names an arm, which may be a point that only a file had.
func (r Record) ArmKey(ctx context.Context, q *queries.Queries, arm int32) (string, error) {
	if arms := r.ServedArms(); int(arm) < len(arms) {
		return arms[arm].Key, nil
	}
	point, err := q.ImportedPoint(ctx, r.ID, arm)
	if err != nil {
		return "", err
	}
	return r.PointArm(point).Key, nil
}
