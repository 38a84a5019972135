package webhook

import (
	"fmt"
	"time"

	"temper/internal/analysis"
	"temper/internal/experiment"
)

// Condition is a state of a report that is told once, however long it holds.
type Condition struct {
	// Name tells it from the experiment's other conditions.
	Name string
	Message
	// Implied marks one that a stronger condition has told of already.
	Implied bool
}

// Conditions lists what a completed report has to tell.
func Conditions(e experiment.Experiment, r analysis.Report, now time.Time) (all []Condition) {
	var during string
	add := func(topic Topic, name string, data Data) {
		data.Experiment = e.Key
		all = append(all, Condition{Name: fmt.Sprint(topic, ":", during, name), Message: Message{topic, now.UTC(), data}})
	}
	if stage := r.Rollout.Current(); stage != nil {
		r, during = stage.Report(), stage.StartedAt.Format(time.RFC3339Nano)
		// Harm to a guardrail has its own topic.
		if stage.Decided() && len(r.Harms()) == 0 {
			add(Verdict, string(stage.State), Data{Summary: stage.Summary, State: string(stage.State)})
		}
	} else if e.State == experiment.Stopped || e.State == experiment.Draft {
		return nil
	}
	if v := r.Verdict; v.State.Ships() {
		add(Verdict, string(v.State)+":"+*v.Leader, Data{Summary: v.Summary, State: string(v.State), Leader: *v.Leader})
		if v.State == analysis.Winner {
			add(Verdict, string(analysis.SafeToShip)+":"+*v.Leader, Data{})
			all[len(all)-1].Implied = true
		}
	}
	for _, harm := range r.Harms() {
		add(Guardrail, fmt.Sprintf("%q:%q", harm.Arm, harm.Metric), Data{Summary: harm.Summary, Arm: harm.Arm, Metric: harm.Metric})
	}
	for _, check := range r.Failing() {
		add(Health, check.Check, Data{Summary: "A health check fails. " + check.Detail, Check: check.Check})
	}
	return all
}
