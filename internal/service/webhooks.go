package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"temper/internal/experiment"
	"temper/internal/storage/webhooks"
	"temper/internal/webhook"
)

// WebhookRequest describes a webhook to make.
type WebhookRequest struct {
	URL string `json:"url"`
	// On is nil for all topics.
	On     []webhook.Topic `json:"on"`
	Format webhook.Format  `json:"format"`
}

// CreateWebhook makes a webhook, whose secret is shown only this once. Its messages link to the dashboard at origin.
func (s *Service) CreateWebhook(ctx context.Context, actor, origin string, request WebhookRequest) (webhooks.Webhook, error) {
	if request.On != nil && len(request.On) == 0 {
		return webhooks.Webhook{}, experiment.Invalid("on",
			"choose at least one thing to be told of, among %q", webhook.Topics)
	}
	for i, topic := range request.On {
		if !slices.Contains(webhook.Topics, topic) {
			return webhooks.Webhook{}, experiment.Invalid(fmt.Sprintf("on[%d]", i), "%.40q is not one of %q", topic, webhook.Topics)
		}
	}
	if err := cmp.Or(experiment.OneOf("format", &request.Format, webhook.JSON, webhook.Slack), s.Webhooks.Guard.CheckURL(ctx, request.URL)); err != nil {
		return webhooks.Webhook{}, err
	}
	on := slices.DeleteFunc(slices.Clone(webhook.Topics), func(topic webhook.Topic) bool { return request.On != nil && !slices.Contains(request.On, topic) })
	return s.Webhooks.Create(ctx, s.act(actor), webhooks.Webhook{URL: request.URL, On: on, Format: request.Format}, origin)
}

// DeleteWebhook removes a webhook with the messages that wait for it.
func (s *Service) DeleteWebhook(ctx context.Context, actor string, id int32) error {
	return s.Webhooks.Delete(ctx, s.act(actor), id)
}

// TestWebhook queues a test message.
func (s *Service) TestWebhook(ctx context.Context, actor string, id int32) error {
	return s.Webhooks.QueueTest(ctx, s.act(actor), id)
}
