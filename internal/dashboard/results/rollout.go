package results

import (
	"temper/internal/analysis"
	"temper/internal/experiment"
)

// stageView has the figures of a rollout's latest stage.
type stageView struct {
	analysis.Stage
	// Metrics starts with the primary one.
	Metrics []metricView
}

// viewStage is nil where there is no stage.
func viewStage(e experiment.Experiment, rollout *analysis.Rollout) *stageView {
	if rollout == nil || len(rollout.Stages) == 0 {
		return nil
	}
	v := &stageView{Stage: rollout.Stages[0]}
	labels := []armLabel{
		experiment.HeldBack: {Key: "Held back", Number: 1, Colour: "colour0", Control: true},
		experiment.Shipped:  {Key: "Shipped", Number: 2, Colour: "colour1"},
	}
	primary := analysis.PrimaryMetric(e.Metrics()[0], v.Arms)
	if e.Payoff != "" {
		primary.Name, primary.Type = "Payoff of "+primary.Name, experiment.Value
	}
	for _, metric := range append([]analysis.MetricReport{primary}, v.Secondary...) {
		v.Metrics = append(v.Metrics, viewMetric(metric, labels, []int{0, 1}))
	}
	return v
}
