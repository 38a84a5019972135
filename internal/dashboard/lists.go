package dashboard

import (
	"context"
	"errors"
	"strings"

	"github.com/labstack/echo/v4"

	"temper/internal/analysis"
	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/access"
	"temper/internal/storage/experiments"
)

// summary is an experiment with its report.
type summary struct {
	experiment.Experiment
	Report analysis.Report
}

// summarize gives an experiment whose definition cannot be read too, so that it can be listed and deleted.
func (d *dashboard) summarize(ctx context.Context, key string) (summary, error) {
	e, report, err := d.Service.Report(ctx, key)
	if e.Unreadable != "" {
		err = nil
	}
	return summary{e, report}, err
}

type listView struct {
	Search      string
	Pages       paged[string]
	Experiments []summary
}

func (d *dashboard) listPage(c echo.Context, key *access.Key) (err error) {
	ctx, view := c.Request().Context(), listView{Search: strings.TrimSpace(c.QueryParam("q"))}
	view.Pages, err = readPage(c, func(skip, limit int) ([]string, error) {
		if view.Search != "" && experiment.CheckName("q", view.Search) != nil {
			return nil, nil // Postgres might refuse it
		}
		return d.Service.Experiments.Find(ctx, view.Search, skip, limit)
	})
	if err != nil {
		return err
	}
	for _, found := range view.Pages.Items {
		listed, err := d.summarize(ctx, found)
		if errors.Is(err, storage.ErrNotFound) {
			continue // deleted since it was listed
		} else if err != nil {
			return err
		}
		view.Experiments = append(view.Experiments, listed)
	}
	return page{Template: "list", Title: "Experiments", Section: "experiments", Refresh: c.Request().URL.RequestURI(), Body: view}.show(c, key)
}

type movesView struct {
	experiment.Experiment
	Moves paged[experiments.Move]
}

func (d *dashboard) movesPage(c echo.Context, key *access.Key) error {
	ctx := c.Request().Context()
	e, err := d.Service.Experiments.Experiment(ctx, c.Param("key"))
	if err != nil {
		return err
	}
	moves, err := readPage(c, func(skip, limit int) ([]experiments.Move, error) {
		return d.Service.Experiments.RecentMoves(ctx, e.ID, skip, limit)
	})
	if err != nil {
		return err
	}
	return page{Template: "moves", Title: "Splits of " + e.Key, Section: "experiments", Body: movesView{e, moves}}.show(c, key)
}
