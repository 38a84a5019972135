package dashboard

import (
	"net/url"

	"github.com/labstack/echo/v4"

	"temper/internal/dashboard/form"
	"temper/internal/service"
	"temper/internal/storage/access"
	"temper/internal/storage/webhooks"
	"temper/internal/webhook"
)

type webhooksView struct {
	Webhooks []webhooks.Webhook
	// Created is the webhook that was just made, whose secret is shown this once.
	Created *webhooks.Webhook
}

func (d *dashboard) webhooksPage(c echo.Context, key *access.Key) error {
	return d.showWebhooks(c, key, nil, nil)
}

// showWebhooks takes a nil form for a fresh one.
func (d *dashboard) showWebhooks(c echo.Context, key *access.Key, f *form.Form, created *webhooks.Webhook) error {
	all, err := d.Service.Webhooks.List(c.Request().Context())
	if err != nil {
		return err
	}
	if f == nil {
		f = form.New(url.Values{"verdict": {"on"}, "guardrail": {"on"}, "health": {"on"}})
	}
	return page{Template: "webhooks", Title: "Webhooks", Section: "webhooks", Refresh: root + "/webhooks", Form: f, Body: webhooksView{all, created}}.show(c, key)
}

func (d *dashboard) createWebhook(c echo.Context, key *access.Key, f *form.Form) error {
	request := service.WebhookRequest{URL: f.Text("url"), Format: webhook.Format(f.Text("format")), On: []webhook.Topic{}}
	for _, topic := range webhook.Topics {
		if f.Text(string(topic)) != "" {
			request.On = append(request.On, topic)
		}
	}
	if len(request.On) == 0 {
		f.Refuse("", "Tick at least one thing to be told of.")
		return d.showWebhooks(c, key, f, nil)
	}
	created, err := d.Service.CreateWebhook(c.Request().Context(), key.Actor(), Origin(c), request)
	if err == nil {
		return d.showWebhooks(c, key, nil, &created)
	}
	if err := f.Absorb(err); err != nil {
		return err
	}
	return d.showWebhooks(c, key, f, nil)
}

func (d *dashboard) testWebhook(c echo.Context, key *access.Key) error {
	return withID(c, "/webhooks", func(id int32) error { return d.Service.TestWebhook(c.Request().Context(), key.Actor(), id) })
}

func (d *dashboard) deleteWebhook(c echo.Context, key *access.Key) error {
	return withID(c, "/webhooks", func(id int32) error { return d.Service.DeleteWebhook(c.Request().Context(), key.Actor(), id) })
}
