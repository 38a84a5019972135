package httpapi

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"temper/internal/dashboard"
	"temper/internal/service"
	"temper/internal/storage/access"
)

func (s *server) createWebhook(c echo.Context, key *access.Key, request *service.WebhookRequest) error {
	created, err := s.Service.CreateWebhook(c.Request().Context(), key.Actor(), dashboard.Origin(c), *request)
	return reply(c, http.StatusCreated, created, err)
}

func (s *server) listWebhooks(c echo.Context, _ *access.Key) error {
	all, err := s.Service.Webhooks.List(c.Request().Context())
	return answer(c, map[string]any{"webhooks": all}, err)
}

func (s *server) deleteWebhook(c echo.Context, key *access.Key) error {
	return withID(c, http.StatusNoContent, func(id int32) error { return s.Service.DeleteWebhook(c.Request().Context(), key.Actor(), id) })
}

func (s *server) testWebhook(c echo.Context, key *access.Key) error {
	return withID(c, http.StatusAccepted, func(id int32) error { return s.Service.TestWebhook(c.Request().Context(), key.Actor(), id) })
}
