package analysis_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"temper/internal/analysis"
	"temper/internal/analysis/model"
)

func TestAReversalUnderPersonalSplitsIsPutDownToThem(t *testing.T) {
	arm := func(key string, observed, estimate float64) analysis.ArmReport {
		return analysis.ArmReport{Key: key, Result: analysis.Result{ObservedRate: &observed, AdjustedRate: &estimate, Posterior: &model.Posterior{Mean: estimate}}}
	}
	report := analysis.Report{Arms: []analysis.ArmReport{arm("grid", 0.23, 0.15), arm("carousel", 0.16, 0.16)}}
	assert.Contains(t, report.Reversal(true), "each segment has its own split")
	assert.Contains(t, report.Reversal(false), "at different times")
}
