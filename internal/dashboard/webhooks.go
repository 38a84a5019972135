package dashboard

import (
	"net/url"
	"strconv"

	"github.com/labstack/echo/v4"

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
func (d *dashboard) showWebhooks(c echo.Context, key *access.Key, f *form, created *webhooks.Webhook) error {
	all, err := d.Service.Webhooks.List(c.Request().Context())
	if err != nil {
		return err
	}
	if f == nil {
		f = newForm(url.Values{"verdict": {"on"}, "guardrail": {"on"}, "health": {"on"}})
	}
	return page{Template: "webhooks", Title: "Webhooks", Section: "webhooks", Refresh: root + "/webhooks", Form: f, Body: webhooksView{all, created}}.show(c, key)
}

func (d *dashboard) createWebhook(c echo.Context, key *access.Key) error {
	f, err := d.readForm(c)
	if err != nil {
		return err
	}
	request := service.WebhookRequest{URL: f.text("url"), Format: webhook.Format(f.text("format")), On: []webhook.Topic{}}
	for _, topic := range webhook.Topics {
		if f.text(string(topic)) != "" {
			request.On = append(request.On, topic)
		}
	}
	if len(request.On) == 0 {
		f.refuse("", "Tick at least one thing to be told of.")
		return d.showWebhooks(c, key, f, nil)
	}
	created, err := d.Service.CreateWebhook(c.Request().Context(), key.Actor(), Origin(c), request)
	if err == nil {
		return d.showWebhooks(c, key, nil, &created)
	}
	if err := f.absorb(err); err != nil {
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

// withID acts on the id in the path, and then leads to another page.
func withID(c echo.Context, then string, act func(id int32) error) error {
	id, err := strconv.ParseInt(c.Param("id"), 10, 32)
	if err != nil {
		return errNoPage
	}
	if err := act(int32(id)); err != nil {
		return err
	}
	return seeOther(c, then)
}
