package dashboard

import (
	"cmp"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"temper/internal/analysis"
	"temper/internal/dashboard/form"
	"temper/internal/experiment"
	"temper/internal/storage/access"
)

type fields = map[string]any

// change patches the experiment by what read makes of the form. It then shows
// the experiment, or else the form again with its errors.
func (d *dashboard) change(c echo.Context, key *access.Key, read func(*form.Form) fields, again formHandler) error {
	f, err := d.readForm(c)
	if err != nil {
		return err
	}
	changes, service := read(f), d.Service
	// Taking an arm away cannot wait, and is right whatever has happened meanwhile.
	if urgent := changes["state"] == experiment.Halted || f.Text("roll_back") != ""; !urgent && f.Values.Has("edition") {
		service = service.IfUnchanged(f.Text("edition"))
	}
	patch, err := json.Marshal(changes)
	if err == nil && !f.Failed() {
		_, err = service.Patch(c.Request().Context(), key.Actor(), c.Param("key"), patch)
	}
	if errors.Is(err, experiment.ErrStale) {
		err = d.refuseStale(c, f, "If you still mean it, send it again.")
	}
	if err := f.Absorb(err); err != nil {
		return err
	}
	if f.Failed() {
		return again(c, key, f)
	}
	return seeOther(c, experimentPath(c.Param("key")))
}

// setState starts, pauses, halts or resumes. Stopping cannot be undone, and so has a page of its own.
func (d *dashboard) setState(c echo.Context, key *access.Key) error {
	return d.change(c, key, func(f *form.Form) fields {
		state := experiment.State(f.Text("state"))
		if state != experiment.Running && state != experiment.Paused && state != experiment.Halted {
			f.Refuse("state", "must be running, paused or halted")
		}
		return fields{"state": state}
	}, d.showExperiment)
}

func (d *dashboard) setTraffic(c echo.Context, key *access.Key) error {
	return d.change(c, key, func(f *form.Form) fields { return fields{"traffic_percent": f.RequiredNumber("traffic_percent")} }, d.showExperiment)
}

// setChoice changes a field that is picked from a list.
func (d *dashboard) setChoice(name string) Handler {
	return func(c echo.Context, key *access.Key) error {
		return d.change(c, key, func(f *form.Form) fields {
			if f.Text(name) == "" {
				// A patch would take an empty value for the default.
				f.Refuse(name, "is required")
			}
			return fields{name: f.Text(name)}
		}, d.showExperiment)
	}
}

// choiceView asks for one of an experiment's arms, beside its verdict.
type choiceView struct {
	experiment.Experiment
	Verdict analysis.Verdict
	// Choices holds each arm's key and then its label. It starts with an empty choice, since a browser preselects the first.
	Choices []string
}

func (d *dashboard) readChoices(c echo.Context) (choiceView, error) {
	e, report, err := d.Service.Report(c.Request().Context(), c.Param("key"))
	view := choiceView{Experiment: e, Verdict: report.Verdict, Choices: []string{"", "Choose an arm"}}
	for k, arm := range report.Arms {
		label := arm.Key
		if k == report.ControlArm() && arm.Key != "control" {
			label += " (control)"
		}
		if leader := report.Verdict.Leader; leader != nil && *leader == arm.Key {
			label += " (leader)"
		}
		if !arm.Retired {
			view.Choices = append(view.Choices, arm.Key, label)
		}
	}
	return view, err
}

func (d *dashboard) showStop(c echo.Context, key *access.Key, f *form.Form) error {
	view, err := d.readChoices(c)
	if err != nil {
		return err
	}
	// A mere lead is not offered for shipping.
	var proven string
	if view.Verdict.State.Ships() {
		proven = *view.Verdict.Leader
	}
	if !f.Values.Has("shipped_arm") {
		f.Values.Set("shipped_arm", cmp.Or(view.ShippedArm, proven))
	}
	if !f.Values.Has("rollout_percent") {
		f.Values.Set("rollout_percent", exact(view.Rollout()))
		f.Values.Set("decision", view.Decision)
		if view.ShipBySegment {
			f.Values.Set("ship_by_segment", "true")
		}
	}
	return page{Template: "stop", Title: "Stop " + view.Key, Section: "experiments", Form: f, Body: view}.show(c, key)
}

func (d *dashboard) stop(c echo.Context, key *access.Key) error {
	return d.change(c, key, func(f *form.Form) fields {
		changes := fields{"state": experiment.Stopped, "shipped_arm": f.Values.Get("shipped_arm"), "decision": f.Text("decision"), "rollout_percent": nil}
		bySegment := f.Text("ship_by_segment") != ""
		if changes["ship_by_segment"] = bySegment; !bySegment && f.Values.Get("shipped_arm") == "" {
			f.Refuse("shipped_arm", "choose the arm that units get from now on; to ship nothing, choose the control")
		}
		if percent := f.Number("rollout_percent"); experiment.SettingOr(percent, 100) != 100 {
			changes["rollout_percent"] = percent
		}
		return changes
	}, d.showStop)
}

func (d *dashboard) showRetire(c echo.Context, key *access.Key, f *form.Form) error {
	view, err := d.readChoices(c)
	if err != nil {
		return err
	}
	// The control cannot be retired.
	choices, control := []string{}, view.ServedArms()[view.DefaultArm()].Key
	for choice := range slices.Chunk(view.Choices, 2) {
		if choice[0] != control {
			choices = append(choices, choice...)
		}
	}
	view.Choices = choices
	return page{Template: "retire", Title: "Retire an arm of " + view.Key, Section: "experiments", Form: f, Body: view}.show(c, key)
}

func (d *dashboard) retire(c echo.Context, key *access.Key) error {
	e, err := d.Service.Experiments.Experiment(c.Request().Context(), c.Param("key"))
	if err != nil {
		return err
	}
	return d.change(c, key, func(f *form.Form) fields {
		chosen := f.Values.Get("arms")
		switch {
		case e.State == experiment.Draft:
			// In a draft, a patch of the arms would replace them all.
			f.Refuse("arms", "an arm can be retired once the experiment has started")
		case chosen == "":
			f.Refuse("arms", "choose the arm to retire")
		case len(experiment.ActiveArms(e.ServedArms())) <= 2:
			f.Refuse("arms", "this is the last arm beside the control, and nothing would be left to test; add an arm first, or halt or stop the experiment")
		}
		return fields{"arms": []fields{{"key": chosen, "retired": true}}}
	}, d.showRetire)
}

func (d *dashboard) showDelete(c echo.Context, key *access.Key, f *form.Form) error {
	view, err := d.summarize(c.Request().Context(), c.Param("key"))
	if err != nil {
		return err
	}
	return page{Template: "delete", Title: "Delete " + view.Key, Section: "experiments", Form: f, Body: view}.show(c, key)
}

func (d *dashboard) delete(c echo.Context, key *access.Key, f *form.Form) error {
	if f.Text("key") != c.Param("key") {
		f.Refuse("key", "must be "+c.Param("key")+", to confirm")
	} else if err := f.Absorb(d.Service.Delete(c.Request().Context(), key.Actor(), c.Param("key"))); err != nil {
		return err
	}
	if f.Failed() {
		return d.showDelete(c, key, f)
	}
	return seeOther(c, "")
}

func (d *dashboard) setRollout(c echo.Context, key *access.Key) error {
	return d.change(c, key, func(f *form.Form) fields {
		if f.Text("roll_back") != "" {
			return fields{"rollout_percent": 0}
		}
		return fields{"rollout_percent": f.RequiredNumber("rollout_percent")}
	}, d.showExperiment)
}
