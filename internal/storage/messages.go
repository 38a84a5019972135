package storage

import (
	"context"
	"strings"

	"temper/internal/experiment"
	"temper/internal/storage/queries"
	"temper/internal/webhook"
)

// announceChange queues a message about an entry of the audit log, if it concerns an experiment.
func (tx Tx) announceChange(ctx context.Context, act Act, action, subject string, detail []byte) error {
	if !strings.HasPrefix(action, "experiment.") {
		return nil
	}
	message, err := AsJSON(webhook.Message{Type: webhook.Change, Timestamp: act.At.UTC(), Data: webhook.Data{
		Experiment: subject, Summary: act.Actor + " " + experiment.DescribeAction(action, detail) + ".", Action: action, Actor: act.Actor,
	}})
	if err != nil {
		return err
	}
	return tx.QueueForTopic(ctx, message, string(webhook.Change))
}

// AnnounceOnce queues a condition's message for each webhook that asks for it and has not had it.
func (tx Tx) AnnounceOnce(ctx context.Context, experimentID int32, c webhook.Condition) error {
	message, err := AsJSON(c.Message)
	if err != nil {
		return err
	}
	return tx.Announce(ctx, queries.AnnounceParams{ExperimentID: experimentID, Condition: c.Name, Topic: string(c.Type), Message: message, Implied: c.Implied})
}
