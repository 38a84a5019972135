package httpapi

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"temper/internal/experiment"
	"temper/internal/planner"
	"temper/internal/storage"
)

func (s *server) createExperiment(c echo.Context, key *storage.Key) error {
	var definition experiment.Definition
	if err := readJSON(c, maxBody, &definition); err != nil {
		return err
	}
	e, created, err := s.Service.Create(c.Request().Context(), key.Actor(), definition)
	if err != nil || !created {
		return answer(c, e, err)
	}
	c.Response().Header().Set(echo.HeaderLocation, "/v1/experiments/"+e.Key)
	return writeJSON(c, http.StatusCreated, e)
}

func (s *server) listExperiments(c echo.Context, _ *storage.Key) error {
	return writePage(c, "experiments", func(e experiment.Experiment) string { return e.Key }, func(after string, limit int) ([]experiment.Experiment, error) {
		if after != "" && experiment.CheckKey("after", after) != nil {
			return nil, errBadCursor
		}
		return s.Service.Store.Experiments(c.Request().Context(), after, limit)
	})
}

func (s *server) readExperiment(c echo.Context, _ *storage.Key) error {
	e, err := s.Service.Store.Experiment(c.Request().Context(), c.Param("key"))
	return answer(c, e, err)
}

func (s *server) patchExperiment(c echo.Context, key *storage.Key) error {
	patch, err := readBody(c, maxBody)
	if err != nil {
		return err
	}
	e, err := s.Service.Patch(c.Request().Context(), key.Actor(), c.Param("key"), patch)
	return answer(c, e, err)
}

func (s *server) deleteExperiment(c echo.Context, key *storage.Key) error {
	if err := s.Service.Delete(c.Request().Context(), key.Actor(), c.Param("key")); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (s *server) readPolicy(c echo.Context, _ *storage.Key) error {
	policy, err := s.Service.Store.Publication(c.Request().Context(), c.Param("key"))
	split := map[string]float64{}
	for _, arm := range policy.Arms {
		split[arm.Key] = arm.Share
	}
	return answer(c, map[string]any{"version": policy.Version, "split": split}, err)
}

func (s *server) readReport(c echo.Context, key *storage.Key) error {
	if c.QueryParam("format") == "csv" || strings.HasPrefix(c.Request().Header.Get(echo.HeaderAccept), "text/csv") {
		return s.exportReport(c, key)
	}
	_, report, err := s.Service.Report(c.Request().Context(), c.Param("key"))
	return answer(c, report, err)
}

func (s *server) readHistory(c echo.Context, _ *storage.Key) error {
	return writeNumberedPage(c, "history", func(e storage.HistoryEntry) int64 { return e.ID }, func(after int64, limit int) ([]storage.HistoryEntry, error) {
		return s.Service.Store.History(c.Request().Context(), c.Param("key"), after, limit)
	})
}

func (s *server) plan(c echo.Context, _ *storage.Key) error {
	var request planner.DesignRequest
	if err := readJSON(c, maxBody, &request); err != nil {
		return err
	}
	design, err := planner.Plan(c.Request().Context(), request)
	return answer(c, design, err)
}
