// Package webhooks stores where messages go, and delivers the messages that wait.
package webhooks

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/audit"
	"temper/internal/storage/queries"
	"temper/internal/webhook"
)

const maxWebhooks = 50

// Store holds the webhooks and their queues.
type Store struct {
	DB    *storage.DB
	Guard webhook.Guard
}

// Webhook is a receiver of messages.
type Webhook struct {
	ID     int32           `json:"id"`
	URL    string          `json:"url"`
	On     []webhook.Topic `json:"on"`
	Format webhook.Format  `json:"format"`
	// Secret is given only at creation.
	Secret    string    `json:"secret,omitzero"`
	CreatedAt time.Time `json:"created_at"`
	// Waiting counts the messages that are not delivered yet.
	Waiting       int64      `json:"waiting"`
	LastAttemptAt *time.Time `json:"last_attempt_at"`
	// LastError is nil if the last attempt succeeded.
	LastError *string `json:"last_error"`
}

// Host is the part of the URL that is no secret.
func (w Webhook) Host() string {
	u, err := url.Parse(w.URL)
	if err != nil {
		return ""
	}
	return u.Host
}

func webhookOf(row queries.Webhook) Webhook {
	w := Webhook{ID: row.ID, URL: row.Url, Format: webhook.Format(row.Format), CreatedAt: row.CreatedAt.UTC()}
	for _, topic := range row.Topics {
		w.On = append(w.On, webhook.Topic(topic))
	}
	if row.AttemptedAt != nil {
		w.LastAttemptAt = new(row.AttemptedAt.UTC())
	}
	if row.Failure != "" {
		w.LastError = &row.Failure
	}
	return w
}

func note(ctx context.Context, tx storage.Tx, act storage.Act, action string, w Webhook) error {
	return audit.Note(ctx, tx, act, action, fmt.Sprintf("webhook:%d", w.ID), map[string]any{"host": w.Host(), "on": w.On})
}

// Create stores a webhook with a new secret. origin is where people reach the dashboard.
func (s Store) Create(ctx context.Context, act storage.Act, w Webhook, origin string) (created Webhook, err error) {
	params := queries.InsertWebhookParams{Url: w.URL, Format: string(w.Format), Secret: webhook.NewSecret(), Origin: origin, CreatedAt: act.At, Most: maxWebhooks}
	for _, topic := range w.On {
		params.Topics = append(params.Topics, string(topic))
	}
	err = s.DB.Transact(ctx, func(tx storage.Tx) error {
		row, err := tx.InsertWebhook(ctx, params)
		if storage.NoRows(err) {
			return experiment.Conflict("url", "there are %d webhooks already; delete one first", maxWebhooks)
		} else if err != nil {
			return err
		}
		created = webhookOf(row)
		created.Secret = row.Secret
		return note(ctx, tx, act, "webhook.create", created)
	})
	return created, err
}

// List gives all webhooks, without their secrets.
func (s Store) List(ctx context.Context) ([]Webhook, error) {
	rows, err := s.DB.Webhooks(ctx)
	return storage.Each(rows, err, func(row queries.WebhooksRow) Webhook {
		w := webhookOf(row.Webhook)
		w.Waiting = row.Waiting
		return w
	})
}

// Delete removes a webhook with the messages that wait for it.
func (s Store) Delete(ctx context.Context, act storage.Act, id int32) error {
	return s.DB.Transact(ctx, func(tx storage.Tx) error {
		row, err := tx.DeleteWebhook(ctx, id)
		if err != nil {
			return storage.Missing(err, "the webhook")
		}
		return note(ctx, tx, act, "webhook.delete", webhookOf(row))
	})
}

// QueueTest queues a message that shows whether a webhook works.
func (s Store) QueueTest(ctx context.Context, act storage.Act, id int32) error {
	message, err := storage.AsJSON(webhook.Message{
		Type: webhook.Test, Timestamp: act.At.UTC(), Data: webhook.Data{Summary: act.Actor + " sent this test from Temper.", Actor: act.Actor},
	})
	if err != nil {
		return err
	}
	queued, err := s.DB.QueueForWebhook(ctx, message, id)
	if err == nil && queued == 0 {
		return fmt.Errorf("the webhook: %w", storage.ErrNotFound)
	}
	return err
}
