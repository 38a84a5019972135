package webhook_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"temper/internal/analysis"
	"temper/internal/analysis/analysistest"
	"temper/internal/experiment"
	"temper/internal/webhook"
)

// toldOfHarm lists the topics of a week in which B has twice the refunds, and A has 10,000 units a day.
func toldOfHarm(t *testing.T, unitsOfB int64, inRollout bool) (topics []webhook.Topic) {
	trial := analysistest.NewTrial(t, 2, func(d *experiment.Definition) {
		refund := experiment.Measurement{Event: "refund"}
		d.Secondary = []experiment.Metric{{Measurement: refund, Direction: experiment.Lower, Guardrail: true}}
	})
	rates := []float64{0.05, 0.03}
	trial.RunByDevice(7, []int64{5000, unitsOfB / 2}, rates, rates, []float64{0.01, 0.02})
	e, report := trial.Experiment, trial.Decide().Report
	if inRollout {
		e.Stage = &experiment.Stage{Number: 1, Percent: 50, Shipment: "B"}
		report = analysis.Report{Rollout: &analysis.Rollout{Stages: []analysis.Stage{analysis.NewStage(e, report)}}}
	}
	for _, condition := range webhook.Conditions(e, report, trial.Now) {
		if !condition.Implied {
			topics = append(topics, condition.Type)
		}
	}
	return topics
}

func TestASampleRatioMismatchIsToldInPlaceOfAnyFinding(t *testing.T) {
	assert.Equal(t, []webhook.Topic{webhook.Verdict, webhook.Guardrail, webhook.Health}, toldOfHarm(t, 10000, false))
	assert.Equal(t, []webhook.Topic{webhook.Guardrail, webhook.Health}, toldOfHarm(t, 10000, true))
	for _, inRollout := range []bool{false, true} {
		assert.Equal(t, []webhook.Topic{webhook.Health}, toldOfHarm(t, 9000, inRollout))
	}
}
