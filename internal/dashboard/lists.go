package dashboard

import (
	"cmp"
	"errors"
	"strings"

	"temper/internal/analysis"
	"temper/internal/experiment"
	"temper/internal/storage"
	"temper/internal/storage/audit"
	"temper/internal/storage/experiments"
)

// summary is an experiment with its report.
type summary struct {
	experiment.Experiment
	Report analysis.Report
}

// summarize gives an experiment whose definition cannot be read too, so that it can be listed and deleted.
func (r *request) summarize(key string) (summary, error) {
	e, report, err := r.Service.Report(r.ctx, key)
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

func listPage(r *request) (_ page, err error) {
	view := listView{Search: strings.TrimSpace(r.QueryParam("q"))}
	view.Pages, err = readPage(r, func(skip, limit int) ([]string, error) {
		if view.Search != "" && experiment.CheckName("q", view.Search) != nil {
			return nil, nil // Postgres might refuse it
		}
		return r.Service.Experiments.Find(r.ctx, view.Search, skip, limit)
	})
	for _, found := range view.Pages.Items {
		listed, err := r.summarize(found)
		if errors.Is(err, storage.ErrNotFound) {
			continue // deleted since it was listed
		} else if err != nil {
			return page{}, err
		}
		view.Experiments = append(view.Experiments, listed)
	}
	return page{Template: "list", Title: "Experiments", Section: "experiments", Refresh: r.address(), Body: view}, err
}

type movesView struct {
	experiment.Experiment
	Moves paged[experiments.Move]
}

func movesPage(r *request) (page, error) {
	e, readErr := r.experiment()
	moves, err := readPage(r, func(skip, limit int) ([]experiments.Move, error) {
		return r.Service.Experiments.RecentMoves(r.ctx, e.ID, skip, limit)
	})
	view := movesView{e, moves}
	return page{Template: "moves", Title: "Splits of " + e.Key, Section: "experiments", Body: view}, cmp.Or(readErr, err)
}

func changesPage(r *request) (page, error) {
	entries, err := readPage(r, func(skip, limit int) ([]audit.Entry, error) {
		return r.Service.Audit.Recent(r.ctx, "", skip, limit)
	})
	return page{Template: "changes", Title: "Changes", Section: "changes", Body: entries}, err
}
