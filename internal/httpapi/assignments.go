package httpapi

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"temper/internal/experiment"
	"temper/internal/serving"
	"temper/internal/storage"
)

func (s *server) assign(c echo.Context, key *storage.Key) error {
	body, err := readBody(c, maxSmallBody)
	if err != nil {
		return err
	}
	request, err := decodeAssignmentRequest(body)
	if err != nil {
		return err
	}
	if err := experiment.CheckID("unit", string(request.Unit)); err != nil {
		return err
	}
	ctx := c.Request().Context()
	policy, err := s.Allocator.Policy(ctx, c.Param("key"))
	if err != nil {
		return err
	}
	assigned, err := s.Allocator.Assign(ctx, policy, serving.Request{
		Unit: string(request.Unit), FromClient: key.Role == storage.Client, AwaitExposure: request.AwaitExposure,
	})
	if err != nil {
		return err
	}
	return c.Blob(http.StatusOK, echo.MIMEApplicationJSON, encodeAnswer(assigned))
}

func (s *server) link(c echo.Context, key *storage.Key, body []byte) error {
	var request struct {
		Anonymous experiment.ID `json:"anonymous_id"`
		User      experiment.ID `json:"user"`
	}
	if err := experiment.DecodeJSON(body, &request); err != nil {
		return err
	}
	if err := experiment.CheckID("anonymous_id", string(request.Anonymous)); err != nil {
		return err
	}
	if err := s.Service.Link(c.Request().Context(), storage.Link{
		Anonymous: string(request.Anonymous), User: string(request.User), FromClient: key.Role == storage.Client,
	}); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
