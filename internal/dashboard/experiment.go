package dashboard

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"temper/internal/analysis"
	"temper/internal/dashboard/form"
	"temper/internal/dashboard/results"
	"temper/internal/experiment"
	"temper/internal/storage/access"
	"temper/internal/storage/audit"
	"temper/internal/storage/experiments"
)

const (
	recentRows = 5
	// mostListedArms keeps many arms from burying the rest of the page, until all are asked for.
	mostListedArms = 12
	// A plot over time has up to mostSamples entries, and fewer where that would read more than mostSampledArms arms.
	mostSamples, mostSampledArms = 150, 10_000
)

type experimentView struct {
	summary
	// Path is the page's own.
	Path string
	results.View

	// Stages has those of the rollout, oldest first.
	Stages     []experiment.Experiment
	Moves      []experiments.Move
	Changes    []audit.Entry
	Wiring     wiring
	Definition string
}

func (d *dashboard) showExperiment(c echo.Context, key *access.Key, f *form.Form) error {
	view := experimentView{Path: root + experimentPath(c.Param("key"))}
	if err := d.readExperiment(c.Request().Context(), c.Param("key"), &view); err != nil {
		return err
	}
	refresh, err := d.drawResults(c, &view)
	if err != nil {
		return err
	}
	view.Wiring = wiring{Page: pageSnippet(view.Experiment, Origin(c)), Curl: curlSnippet(view.Experiment, Origin(c))}
	for name, stored := range map[string]string{
		"traffic_percent": exact(experiment.SettingOr(view.TrafficPercent, 100)),
		"rollout_percent": exact(view.Rollout()),
		"goal":            string(view.Goal),
		"terms":           string(view.Terms),
	} {
		if !f.Values.Has(name) {
			f.Values.Set(name, stored)
		}
	}
	return page{Template: "experiment", Title: view.Key, Section: "experiments", Refresh: refresh, Form: f, Body: view}.show(c, key)
}

func (d *dashboard) readExperiment(ctx context.Context, key string, v *experimentView) (err error) {
	if v.Experiment, v.Report, err = d.Service.Report(ctx, key); err != nil {
		return err
	}
	if v.Stages, err = d.Service.Experiments.Stages(ctx, v.ID); err != nil {
		return err
	}
	if v.Moves, err = d.Service.Experiments.RecentMoves(ctx, v.ID, 0, recentRows); err != nil {
		return err
	}
	if v.Changes, err = d.Service.Audit.Recent(ctx, key, 0, recentRows); err != nil {
		return err
	}
	v.Changes = slices.DeleteFunc(v.Changes, func(entry audit.Entry) bool { return entry.Deleted })
	definition, err := json.Marshal(v.Experiment.Definition, json.Deterministic(true), jsontext.WithIndent("  "))
	v.Definition = string(definition)
	return err
}

// drawResults fills in the tables and plots of a view's report, and gives the address from which to refresh them.
func (d *dashboard) drawResults(c echo.Context, v *experimentView) (refresh string, err error) {
	listed, refresh := mostListedArms, v.Path
	if c.QueryParam("arms") == "all" {
		listed, refresh = math.MaxInt, v.Path+"?arms=all"
	}
	imported, importedErr := d.Service.Experiments.ImportedDays(c.Request().Context(), v.ID)
	sample, err := d.Service.Experiments.HistorySample(c.Request().Context(), v.Key, min(mostSamples, mostSampledArms/len(v.Report.Arms)))
	if err = cmp.Or(importedErr, err); err == nil {
		v.View = results.Draw(v.Experiment, v.Report, results.Past{ImportedDays: imported, Stored: sample}, listed)
	}
	return refresh, err
}

// Alarms lists the failing checks that the verdict does not already tell of.
func (v experimentView) Alarms() []analysis.Check {
	return slices.DeleteFunc(v.Report.Failing(), func(check analysis.Check) bool { return strings.Contains(v.Report.Verdict.Summary, check.Detail) })
}

// BeingWired says whether the experiment still waits for its first counted conversion, and has no results from a file.
func (v experimentView) BeingWired() bool {
	steps := v.Report.FirstSteps
	return v.State != experiment.Stopped && !steps.Conversion && (steps.Exposure || v.Report.Units == 0)
}

// ShowsSteps keeps the list of first steps for an experiment's first few units, so that its last tick is seen.
func (v experimentView) ShowsSteps() bool {
	const few = 20
	return v.BeingWired() || v.State != experiment.Stopped && v.Report.FirstSteps.Exposure && v.Report.Units+v.Report.Pending < few
}
