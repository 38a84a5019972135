package dashboard

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"temper/internal/analysis"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/storage/access"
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
	Path      string
	Primary   metricView
	Arms      []armRow
	Secondary []metricView
	BySegment []attributeView
	// Each of these is nil where it has nothing to show.
	Posteriors *posteriorPlots
	Curve      *curveView
	Stage      *stageView
	History    *historyPlots
	DailyLifts []dailyPlot

	Moves      []experiments.Move
	Changes    []access.AuditEntry
	LeftOut    []leftOutRow
	Wiring     wiring
	Definition string
}

type armRow struct {
	resultRow
	Share                         float64
	Pending                       int64
	ProbabilityBest, ExpectedLoss *float64
}

func (d *dashboard) experimentPage(c echo.Context, key *access.Key) error {
	return d.showExperiment(c, key, newForm(url.Values{}))
}

func (d *dashboard) showExperiment(c echo.Context, key *access.Key, f *form) error {
	view := experimentView{Path: root + experimentPath(c.Param("key"))}
	if err := d.readExperiment(c.Request().Context(), c.Param("key"), &view); err != nil {
		return err
	}
	refresh, err := d.drawResults(c, &view)
	if err != nil {
		return err
	}
	view.Wiring = wire(view.Experiment, Origin(c))
	for name, stored := range map[string]string{
		"traffic_percent": strconv.FormatFloat(*cmp.Or(view.TrafficPercent, new(100.0)), 'f', -1, 64),
		"rollout_percent": exact(view.Rollout()),
		"goal":            string(view.Goal),
		"terms":           string(view.Terms),
	} {
		if !f.values.Has(name) {
			f.values.Set(name, stored)
		}
	}
	return page{Template: "experiment", Title: view.Key, Section: "experiments", Refresh: refresh, Form: f, Body: view}.show(c, key)
}

func (d *dashboard) readExperiment(ctx context.Context, key string, v *experimentView) (err error) {
	if v.Experiment, v.Report, err = d.Service.Report(ctx, key); err != nil {
		return err
	}
	if v.Moves, err = d.Service.Experiments.RecentMoves(ctx, v.ID, 0, recentRows); err != nil {
		return err
	}
	if v.Changes, err = d.Service.Access.RecentAudit(ctx, key, 0, recentRows); err != nil {
		return err
	}
	v.Changes = slices.DeleteFunc(v.Changes, func(entry access.AuditEntry) bool { return entry.Deleted })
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
		v.draw(course(imported, sample, v.Report), foremost(v.Report, listed))
	}
	return refresh, err
}

func (v *experimentView) draw(entries []analysis.HistoryEntry, listed []int) {
	report, metric, labels := v.Report, v.Metrics()[0], labelArms(v.Report)
	primary := primaryOf(metric, report.Arms)
	primary.Preparation, v.Stage = report.Preparation, viewStage(v.Experiment, report.Rollout)
	v.Primary = viewMetric(primary, labels, listed)
	for row, k := range listed {
		arm := report.Arms[k]
		v.Arms = append(v.Arms, armRow{v.Primary.Rows[row], arm.Share, arm.Pending, arm.ProbabilityBest, arm.ExpectedLoss})
	}
	v.DailyLifts, v.BySegment = plotDailyLifts(report, labels), viewSegments(report, metric, labels, listed)
	for _, secondary := range report.Secondary {
		v.Secondary = append(v.Secondary, viewMetric(secondary, labels, listed))
	}
	v.LeftOut = slices.Concat(listLeftOut("event", report.LeftOut.Events), listLeftOut("unit", report.LeftOut.Units), listLeftOut("request", report.LeftOut.Requests))

	if report.CurveReport != nil {
		v.Curve, v.History = viewCurve(report, v.Primary), plotHistory(entries, labels, nil)
	} else {
		v.Posteriors, v.History = plotPosteriors(v.Primary), plotHistory(entries, labels, &v.Primary.Notation)
	}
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

type leftOutRow struct {
	Count        int64
	What, Reason string
}

var leftOutReasons = map[counting.Status]string{
	counting.Unassigned:        "from a unit with no arm here",
	counting.BeforeAssignment:  "from before the unit got its arm",
	counting.BeforeExposure:    "from before the unit saw its arm",
	counting.AfterWindow:       "from after the unit's window",
	counting.BeforeWindow:      "from before the unit's window",
	counting.NotMatching:       "not meeting the metric's condition",
	counting.OutsideAudience:   "from outside the audience",
	counting.AfterStop:         "from after the stop",
	counting.NotRead:           "no metric has this name",
	counting.AlreadyExposed:    "the unit had begun before it",
	counting.Halted:            "from while the experiment was halted",
	counting.Pending:           "not yet, as the window is still open",
	counting.NoValue:           "with no value",
	counting.ClientValue:       "sent with a client key, whose values count only under a cap",
	counting.NotExposed:        "not exposed to an arm",
	counting.Tester:            "marked as a tester's",
	counting.OpenAtStop:        "with a window still open at the stop",
	counting.ArmRetired:        "cut short when the arm was retired",
	counting.Repeat:            "already sent under another id or key",
	counting.NotFromServer:     "sent with a client key, where only a server's count",
	counting.NoRate:            "in a currency that has no rate",
	counting.Robot:             "with too many events to be a person",
	counting.Placeholder:       "under a placeholder such as “undefined”",
	counting.SharedID:          "under an id that many people share",
	counting.InOtherExperiment: "counted in another experiment of the group",
	"crawler":                  "from crawlers",
}

func listLeftOut(what string, counts map[string]int64) (rows []leftOutRow) {
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		if counts[reason] > 0 {
			rows = append(rows, leftOutRow{counts[reason], what, reasonInWords(counting.Status(reason))})
		}
	}
	return rows
}
