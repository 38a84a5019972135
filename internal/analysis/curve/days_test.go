package curve_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/allocation"
	"temper/internal/analysis"
	. "temper/internal/analysis/analysistest"
	"temper/internal/analysis/model"
	"temper/internal/counting"
	"temper/internal/experiment"
)

var linearRuns = flag.Int("linear-runs", 16, "runs in each simulated world of a linear experiment")

// lineWorld is 400,000 units over 28 days on one factor in [-1, 1], whose
// outcomes have an sd of 4 times their mean, as revenue does.
type lineWorld struct {
	name  string
	terms experiment.Terms
	// shape is added to a mean of 1.
	shape func(x float64) float64
	// drift moves all points together. noise is the log-sd of each point's luck on
	// a day, and tilt the sd of the day's slope.
	drift, noise, tilt float64
	// daily looks at the report every day, not every week.
	daily bool
}

// lineShares holds shares of runs: with a winner, with a failed fit at any look, and
// in which the last look's interval for the slope holds 0. alpha is the mean at that look.
type lineShares struct{ winner, misfit, covered, alpha float64 }

func (w lineWorld) addDay(s *analysis.Input, rng *rand.Rand, day int) {
	const dailyUnits, sd = 400_000 / 28, 4.0
	base := 1 + w.drift*(1.2*(float64(day)/28-0.5)+0.4*math.Sin(2*math.Pi*float64(day)/7))
	slope, policy := w.tilt*rng.NormFloat64(), s.Policy()
	for j, point := range s.Experiment.Points() {
		mean := 1 + slope*point[0]
		if w.shape != nil {
			mean += w.shape(point[0])
		}
		mean *= base * math.Exp(w.noise*rng.NormFloat64()-w.noise*w.noise/2)
		expected := dailyUnits * policy.Split[j]
		units := math.Round(expected + math.Sqrt(expected)*rng.NormFloat64())
		outcome := counting.Moments{Units: int64(units), Sum: units*mean + sd*math.Sqrt(units)*rng.NormFloat64(), Spread: (units - 1) * sd * sd}
		cell := counting.Cell{Period: policy.Version, Day: counting.DayOf(s.Now), Arm: int32(j)}
		s.Tallies = append(s.Tallies, counting.Tally{Cell: cell, Entered: outcome.Units, Metrics: []counting.Moments{outcome}})
	}
	s.Now = s.Now.Add(experiment.OneDay)
}

// watch decides at the start and at each look, and follows the published split.
func (w lineWorld) watch(t *testing.T, runs int) lineShares {
	var counts lineShares
	for run := range runs {
		rng, s := rand.New(rand.NewPCG(uint64(run), 5)), LinearInput(t, BoxModel(w.terms, 7))
		var winner, misfit float64
		var report analysis.Report
		for day := 0; day <= 28; day++ {
			if w.daily || day%7 == 0 {
				decision, err := analysis.Decide(s)
				require.NoError(t, err)
				if report = decision.Report; decision.Publish {
					s.Policies = append(s.Policies, allocation.Policy{Version: report.PolicyVersion, Split: decision.Split})
				}
				if report.Verdict.State == analysis.Winner {
					winner = 1
				}
				if report.LackOfFit.MissingTerm != nil {
					misfit = 1
				}
			}
			w.addDay(&s, rng, day)
		}
		counts.winner, counts.misfit, counts.alpha = counts.winner+winner, counts.misfit+misfit, counts.alpha+report.Alpha
		if slope := report.Coefficients[1].Interval; slope[0] <= 0 && 0 <= slope[1] {
			counts.covered++
		}
	}
	n := float64(runs)
	shares := lineShares{counts.winner / n, counts.misfit / n, counts.covered / n, counts.alpha / n}
	t.Logf("%-9s %-12s winner %.3f, misfit %.3f, interval holds 0 %.3f, α %.2f", w.terms, w.name, shares.winner, shares.misfit, shares.covered, shares.alpha)
	return shares
}

func TestLinearDaysRaiseFewFalseAlarms(t *testing.T) {
	// Fewer than 300 runs get two standard errors of room.
	runs, room := *linearRuns, 0.0
	if runs < 300 {
		room = 2 * math.Sqrt(0.05*0.95/float64(runs))
	}
	worlds := []lineWorld{{name: "noise, daily", terms: experiment.LinearTerms, noise: 0.15, daily: true}}
	for _, terms := range []experiment.Terms{experiment.LinearTerms, experiment.QuadraticTerms} {
		worlds = append(worlds, lineWorld{name: "clean", terms: terms}, lineWorld{name: "drift", terms: terms, drift: 0.5},
			lineWorld{name: "noise", terms: terms, noise: 0.15}, lineWorld{name: "tilt", terms: terms, tilt: 0.15})
	}
	for _, w := range worlds {
		shares := w.watch(t, runs)
		assert.LessOrEqual(t, shares.winner, 0.05+room, "%s, %s", w.terms, w.name)
		assert.LessOrEqual(t, shares.misfit, 0.05+room, "%s, %s", w.terms, w.name)
		assert.GreaterOrEqual(t, shares.covered, 0.91-room, "%s, %s", w.terms, w.name)
	}
}

func TestLinearDaysLeaveRealShapesVisible(t *testing.T) {
	peak := func(x float64) float64 { return -0.15 * x * x }
	// The slope of the best line through a cubic moves with the split, as if by noise.
	wave := func(x float64) float64 { return 2 * x * x * x }
	assert.GreaterOrEqual(t, lineWorld{name: "peak", terms: experiment.QuadraticTerms, shape: func(x float64) float64 { return 2 * peak(x) }}.watch(t, *linearRuns).winner, 0.75)
	assert.GreaterOrEqual(t, lineWorld{name: "missed peak", terms: experiment.LinearTerms, shape: peak}.watch(t, *linearRuns).misfit, 0.9)
	assert.GreaterOrEqual(t, lineWorld{name: "missed wave", terms: experiment.LinearTerms, shape: wave}.watch(t, *linearRuns).misfit, 0.9)
}

func TestAShapeIsOnlyHintedAtInTheFirstDays(t *testing.T) {
	rng, s := rand.New(rand.NewPCG(1, 1)), LinearInput(t, BoxModel(experiment.LinearTerms, 7))
	s.Experiment.MinDuration, s.Experiment.StartedAt = nil, new(s.Now)
	s.Policies = []allocation.Policy{{Version: 1, Split: model.EvenParts(1, 7)}}
	w := lineWorld{shape: func(x float64) float64 { return -x * x }}
	w.addDay(&s, rng, 0)
	early := LinearReportOf(t, s)
	assert.Nil(t, early.LackOfFit.OK)
	assert.Contains(t, early.LackOfFit.Detail, "hints at")
	assert.Empty(t, early.Failing())
	for day := 1; day < 7; day++ {
		w.addDay(&s, rng, day)
	}
	assert.NotNil(t, LinearReportOf(t, s).LackOfFit.MissingTerm)
}

func TestTheReasonForALinearAlphaNamesTheDays(t *testing.T) {
	rng, s := rand.New(rand.NewPCG(1, 1)), LinearInput(t, BoxModel(experiment.LinearTerms, 7))
	s.Policies = []allocation.Policy{{Version: 1, Split: model.EvenParts(1, 7)}}
	w := lineWorld{tilt: 0.3}
	w.addDay(&s, rng, 0)
	assert.Greater(t, LinearReportOf(t, s).Alpha, 0.95)
	for day := 1; day < 14; day++ {
		w.addDay(&s, rng, day)
	}
	report := LinearReportOf(t, s)
	assert.Less(t, report.Alpha, 0.1)
	assert.Regexp(t, `over 14 days the shape of the curve has moved \d\.\d times as much from day to day as chance explains`, report.AlphaReason)
}

func TestATrendInADatedImportIsNotAFactorsEffect(t *testing.T) {
	// Two rows a day, in which the outcome and the factor both rise with time.
	rng, s := rand.New(rand.NewPCG(1, 1)), LinearInput(t, BoxModel(experiment.LinearTerms, 2))
	const days = 300
	for row := range 2 * days {
		day := row / 2
		gone := float64(day) / days
		AddRow(&s, 2, []float64{gone - rng.Float64()}, 10*gone+rng.NormFloat64())
		s.Tallies[row].Source = allocation.DatedFiles
		s.Tallies[row].Day = counting.DayOf(s.Now.Add(time.Duration(day-days) * experiment.OneDay))
	}
	report := LinearReportOf(t, s)
	slope := report.Coefficients[1]
	require.NotNil(t, slope.Mean)
	assert.InDelta(t, 0, *slope.Mean, 0.6)
	assert.Less(t, *slope.StandardError, 0.3)
	assert.Greater(t, report.Alpha, 0.7)
}
