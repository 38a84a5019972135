package tally

import (
	"context"
	"errors"
	"slices"

	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/experiments"
	"temper/internal/storage/queries"
)

// An attribute's values get their places as they come. Where rare ones came first and crowd out a common one, a review mends that.

// A value is worth a recount once it has this many units, and this share of them.
const leastLabelUnits, leastLabelShare = 10, 0.005

// group completes an outcome.
func (r *rebuilder) group(ctx context.Context, rules *counting.Rules, o *counting.Outcome) error {
	return rules.Group(o, func(attribute, label string) (place int, err error) {
		known := r.labels[rules.ID]
		if known == nil {
			if known, err = experiments.Labels(ctx, r.tx.Queries, rules.ID); err != nil {
				return 0, err
			}
			r.labels[rules.ID] = known
		}
		if !slices.Contains(known[attribute], label) && len(known[attribute]) < counting.MostLabels {
			// It is committed at once, so that no other shard waits for this step.
			known[attribute], err = r.db.AddSegmentLabel(ctx, attribute, label, rules.ID, counting.MostLabels)
		}
		return slices.Index(known[attribute], label), err
	})
}

// reviewLabels looks at an attribute each time that the units whose values found no room have doubled.
func (s Store) reviewLabels(ctx context.Context) error {
	crowded, err := s.DB.CrowdedAttributes(ctx, string(counting.OverflowPrefix))
	for _, row := range crowded {
		err = errors.Join(err, s.DB.Transact(ctx, func(tx storage.Tx) error { return reviewAttribute(ctx, tx, row) }))
	}
	return err
}

func reviewAttribute(ctx context.Context, tx storage.Tx, row queries.CrowdedAttributesRow) error {
	if free, err := tx.TryLock(ctx, storage.MarkingLock, row.ID); err != nil || !free {
		return err
	}
	// Half-counted outcomes may not show the commonest values.
	if progress, err := tx.ProgressOf(ctx, row.ID); err != nil || progress.Recounting {
		return err
	}
	commonest, err := tx.CommonestLabels(ctx, row.Attribute, row.ID, counting.MostLabels)
	if err != nil {
		return err
	}
	units := row.Overflow
	for _, value := range commonest {
		units += value.Units
	}
	var labels []string
	var crowdedOut bool
	for _, value := range commonest {
		if label := value.Label; label != "" && label != experiment.OtherSegment && label != experiment.UnknownSegment {
			large := len(labels) < experiment.SegmentValues && float64(value.Units) >= max(leastLabelUnits, leastLabelShare*float64(units))
			labels, crowdedOut = append(labels, label), crowdedOut || large && !slices.Contains(row.Labels, label)
		}
	}
	if claimed, err := tx.ClaimLabelReview(ctx, row.Overflow, row.ID, row.Attribute); err != nil || claimed == 0 || !crowdedOut {
		return err
	}
	return errors.Join(tx.ReplaceSegmentLabels(ctx, labels, row.ID, row.Attribute), tx.WantRecount(ctx, row.ID))
}
