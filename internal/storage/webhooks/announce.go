package webhooks

import (
	"context"
	"time"

	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/queries"
	"temper/internal/webhook"
)

// quietTime is how long a fault must have been gone before its return is news.
const quietTime = experiment.OneDay

// Announce takes the conditions that now hold in an experiment.
// It queues the message of each for the webhooks that ask for it and have not had it.
func Announce(ctx context.Context, tx storage.Tx, id int32, conditions []webhook.Condition, now time.Time) error {
	wanted, err := tx.HasWebhooks(ctx)
	if err != nil || !wanted {
		return err
	}
	// Two reviews of one experiment could otherwise deadlock on its conditions.
	if err := tx.Lock(ctx, storage.ReviewLock, id); err != nil {
		return err
	}
	if err := tx.ForgetEndedConditions(ctx, id, now.Add(-quietTime)); err != nil {
		return err
	}
	holding := []string{}
	for _, c := range conditions {
		message, err := storage.AsJSON(c.Message)
		if err != nil {
			return err
		}
		err = tx.Announce(ctx, queries.AnnounceParams{
			ExperimentID: id, Condition: c.Name, Topic: string(c.Type), Message: message, Implied: c.Implied,
		})
		if err != nil {
			return err
		}
		holding = append(holding, c.Name)
	}
	return tx.NoteConditions(ctx, now, id, holding)
}
