package dashboard

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"temper/internal/analysis"
	"temper/internal/experiment"
	"temper/internal/planner"
	"temper/internal/storage/access"
)

const mostPlannedRows = 12

var (
	armRows       = rowList{"arms", []string{"key", "value", "weight", "prior.a", "prior.b"}, 2, experiment.MaxArms}
	factorRows    = rowList{"factors", []string{"name", "values", "min", "max", "levels", "control"}, 1, experiment.MaxFactors}
	secondaryRows = rowList{"secondary_metrics", []string{"metric", "type", "direction", "cap", "guardrail", "max_harm", "name", "where", "per", "window", "delay"}, 1, experiment.MaxSecondaryMetrics}
)

type createView struct {
	Arms, Factors, Secondary, Testers rows
	// Edit is nil for a new experiment.
	Edit    *editView
	Plan    *planView
	Arrived suggestions
}

// planView is the first split and the forecast of a definition that is not stored.
type planView struct {
	experiment.Definition
	// Forecast is nil until the guesses are filled in.
	Forecast *planner.Forecast
	Shares   []plannedShare
	// Unlisted counts the arms with the smallest shares, which are left out of Shares.
	Unlisted int
}

type plannedShare struct {
	Key   string
	Share float64
	// Bar is the share as a percentage of the largest.
	Bar float64
}

func (d *dashboard) createPage(c echo.Context, key *access.Key) error {
	return d.showCreate(c, key, newForm(url.Values{"type": {string(experiment.Conversion)}, "arms[0].key": {"control"}}), nil)
}

func (d *dashboard) showCreate(c echo.Context, key *access.Key, f *form, plan *planView) error {
	view, err := d.newCreateView(c.Request().Context(), f)
	if err != nil {
		return err
	}
	view.Plan = plan
	return page{Template: "create", Title: "New experiment", Section: "experiments", Form: f, Body: view, Revisited: true}.show(c, key)
}

func (d *dashboard) newCreateView(ctx context.Context, f *form) (createView, error) {
	arrived, err := d.suggestions(ctx)
	return createView{
		Arrived: arrived, Arms: armRows.shown(f), Factors: factorRows.shown(f), Secondary: secondaryRows.shown(f), Testers: testerRows.shown(f),
	}, err
}

func (d *dashboard) create(c echo.Context, key *access.Key) error {
	f, err := d.readForm(c)
	if err != nil {
		return err
	}
	if f.reshaping() {
		return d.showCreate(c, key, f, nil)
	}
	// The service stops at its first refusal, and these two are the usual ones.
	_ = f.absorb(experiment.CheckKey("key", f.text("key")))
	_ = f.absorb(experiment.CheckName("metric", f.text("metric")))
	definition := readDefinition(f)
	if !f.failed() {
		var e experiment.Experiment
		var created bool
		e, created, err = d.Service.Create(c.Request().Context(), key.Actor(), definition)
		// A double click sends the form twice. Any later repeat means a new experiment, and would silently get the old one.
		if err == nil && !created && (e.State == experiment.Stopped || d.Service.Clock().Sub(e.CreatedAt) > time.Minute) {
			f.refuse("key", "is taken by an experiment that is "+strings.Replace(string(e.State), "draft", "a draft", 1)+"; choose another key")
		}
	}
	if err := f.absorb(err); err != nil {
		return err
	}
	if f.failed() {
		return d.showCreate(c, key, f, nil)
	}
	return seeOther(c, experimentPath(definition.Key))
}

func (d *dashboard) preview(c echo.Context, key *access.Key) error {
	f, err := d.readForm(c)
	if err != nil {
		return err
	}
	plan, err := planOf(f)
	if err := f.absorb(err); err != nil {
		return err
	}
	return d.showCreate(c, key, f, plan)
}

// planOf is nil when the form has errors.
func planOf(f *form) (*planView, error) {
	plan := &planView{Definition: readDefinition(f)}
	// A plan does not depend on these names, so it need not wait for them.
	plan.Key, plan.Metric = "plan", cmp.Or(plan.Metric, "metric")
	guess, guessed := readGuess(f, plan.Type)
	if f.failed() {
		return nil, nil
	}
	if err := plan.Normalize(); err != nil {
		return nil, err
	}
	if guessed {
		forecast, err := planner.ForecastOf(plan.Definition, guess)
		if err != nil {
			return nil, err
		}
		plan.Forecast = &forecast
	}
	first, err := analysis.Decide(analysis.Input{Experiment: experiment.Experiment{Definition: plan.Definition}})
	if err != nil {
		return nil, err
	}
	bars := axis{high: slices.Max(first.Split)}
	for _, arm := range first.Report.Arms {
		plan.Shares = append(plan.Shares, plannedShare{arm.Key, arm.Share, bars.at(arm.Share)})
	}
	if len(plan.Shares) > mostPlannedRows {
		slices.SortStableFunc(plan.Shares, func(a, b plannedShare) int { return cmp.Compare(b.Share, a.Share) })
		plan.Shares, plan.Unlisted = plan.Shares[:mostPlannedRows], len(plan.Shares)-mostPlannedRows
	}
	return plan, nil
}

// readGuess says whether every guess that the type needs is given.
func readGuess(f *form, model experiment.Type) (guess planner.Guess, complete bool) {
	var baseline *float64
	lift, daily, sd := f.number("lift"), f.number("daily_units"), new(0.0)
	if model != "" && !model.Converts() {
		baseline, sd = f.number("mean"), f.number("sd")
	} else if baseline = f.number("rate"); baseline != nil {
		*baseline /= 100
	}
	if baseline == nil || lift == nil || daily == nil || sd == nil {
		return guess, false
	}
	return planner.Guess{Baseline: *baseline, SD: *sd, Lift: *lift / 100, DailyUnits: *daily}, true
}

// readDefinition passes over the fields of the types that were not chosen, which the page hides.
func readDefinition(f *form) experiment.Definition {
	d := experiment.Definition{
		Key: f.text("key"), Description: f.text("description"), State: experiment.State(f.text("state")),
		Metric: f.text("metric"), Direction: experiment.Direction(f.text("direction")), Trigger: f.text("trigger"), Source: experiment.Source(f.text("source")),
		Model: experiment.Model{
			Type: experiment.Type(f.text("type")), Alpha: f.number("alpha"), Rho: f.number("rho"), Lambda: f.number("lambda"), MinShare: f.number("min_share"),
		},
		Horizon: f.wholeNumber("horizon"), MinDuration: f.duration("min_duration"), MinEffect: f.number("min_effect"), TrafficPercent: f.number("traffic_percent"),
	}
	if f.text("adjust") == "false" {
		d.Adjust = new(false)
	}
	d.Decision = f.text("decision")
	readParticipants(f, &d)
	d.Where, d.Window, d.Delay = f.text("where"), f.span("window"), f.span("delay")
	d.Audience, d.Segments, d.Covariates = f.text("audience"), f.names("segments"), f.names("covariates")
	if d.Type != "" && !d.Type.Converts() {
		if d.Cap, d.Missing = f.cap("cap"), experiment.Missing(f.text("missing")); d.Type != experiment.Count {
			d.Currencies = f.rates("currencies")
		}
	}
	if d.Type == experiment.Value || d.Type == experiment.Count {
		d.Per = f.text("per")
	}
	if d.Goal = experiment.Goal(f.text("goal")); d.Type.OnPoints() {
		readCurve(f, &d.Model)
	} else {
		d.Arms, d.Personalize = readArms(f, d.Type), f.text("personalize") != ""
	}
	for _, at := range secondaryRows.compact(f) {
		if f.text(at+"guardrail") != "" && f.text(at+"direction") == "" {
			f.refuse(at+"direction", "say which way is better, or the guardrail may guard the wrong way; for refunds or errors it is lower")
		}
		d.Secondary = append(d.Secondary, experiment.Metric{
			Name: f.text(at + "metric"), Type: experiment.Type(f.text(at + "type")), Direction: experiment.Direction(f.text(at + "direction")),
			Cap: f.cap(at + "cap"), Guardrail: f.text(at+"guardrail") != "", MaxHarm: f.number(at + "max_harm"),
			Label: f.text(at + "name"), Where: f.text(at + "where"), Per: f.text(at + "per"), Window: f.span(at + "window"), Delay: f.span(at + "delay"),
		})
	}
	return d
}

func readArms(f *form, model experiment.Type) (arms []experiment.Arm) {
	if f.text("arms[0].key") == "" {
		// Closing the gap would quietly make the next arm the control.
		f.values.Set("arms[0].key", "control")
	}
	for _, at := range armRows.compact(f) {
		arm := experiment.Arm{Key: f.text(at + "key"), Weight: f.number(at + "weight")}
		if value := jsontext.Value(f.text(at + "value")); value.IsValid() {
			arm.Value = value
		} else if len(value) > 0 {
			f.refuse(at+"value", `must be JSON; put text in double quotes, like "Buy now"`)
		}
		if model != experiment.Value && model != experiment.Count && f.text(at+"prior.a")+f.text(at+"prior.b") != "" {
			arm.Prior = &experiment.BetaPrior{A: f.requiredNumber(at + "prior.a"), B: f.requiredNumber(at + "prior.b")}
		}
		arms = append(arms, arm)
	}
	if len(arms) == 1 {
		f.refuse("arms[1].key", "name an arm to compare with the control")
	}
	return arms
}
