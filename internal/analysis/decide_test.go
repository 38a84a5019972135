package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"temper/internal/counting"
	"temper/internal/experiment"
)

func TestAVersionWaitsForAMoveAndForUnits(t *testing.T) {
	trial := newArmsTrial(t, 2, withGoal(experiment.Earn))
	held := trial.runDay(98, []float64{0.1, 0.5})
	assert.False(t, held.Publish, "the period has under 50 units an arm")
	assert.Equal(t, int32(1), held.Report.PolicyVersion)
	assert.InDelta(t, 0.5, held.Report.Arms[1].Share, 1e-9)

	moved := trial.runDay(2, []float64{0, 1})
	assert.True(t, moved.Publish)
	assert.Equal(t, int32(2), moved.Report.PolicyVersion)
	assert.Greater(t, moved.Report.Arms[1].Share, 0.9)
	assert.Contains(t, moved.Reason, "The share of B rose from 50.0% to 9")
	assert.False(t, trial.runDay(10000, []float64{0.1, 0.5}).Publish, "the split has not moved")

	trial.Experiment.State, trial.Experiment.Goal = experiment.Stopped, experiment.Learn
	assert.False(t, trial.decide().Publish)
	trial.Change = "the goal changed"
	changed := trial.decide()
	assert.True(t, changed.Publish)
	assert.Contains(t, changed.Reason, "The goal changed. The share of A rose")
}

func TestGoalsSteerTraffic(t *testing.T) {
	split := func(edit func(*experiment.Definition)) []float64 {
		return newArmsTrial(t, 3, edit).importFile(outOf(300, 10000), outOf(500, 10000), outOf(570, 10000)).Split
	}
	assert.InDeltaSlice(t, []float64{1.0 / 3, 1.0 / 3, 1.0 / 3}, split(nil), 0.01)
	assert.InDeltaSlice(t, []float64{0.01, 0.495, 0.495}, split(withGoal(experiment.PickWinner)), 0.01)
	assert.Greater(t, split(withGoal(experiment.Earn))[2], 0.95)
	assert.Greater(t, split(func(d *experiment.Definition) { d.Goal, d.Direction = experiment.Earn, experiment.Lower })[0], 0.95)
	assert.InDeltaSlice(t, []float64{0.2, 0.2, 0.6}, split(func(d *experiment.Definition) { d.Goal, d.MinShare = experiment.Earn, new(0.2) }), 0.01)

	weigh := func(d *experiment.Definition) {
		d.Arms[0].Weight, d.Arms[1].Weight, d.Arms[2].Weight = new(0.0), new(1.0), new(3.0)
	}
	assert.Equal(t, []float64{0, 0.25, 0.75}, split(func(d *experiment.Definition) { weigh(d); d.Goal = experiment.Fixed }))
	assert.InDeltaSlice(t, []float64{0, 0.25, 0.75}, split(func(d *experiment.Definition) { weigh(d); d.Lambda, d.MinShare = new(1e-6), new(0.0) }), 1e-6)

	unsure := split(func(d *experiment.Definition) { d.Arms[0].Prior = &experiment.BetaPrior{A: 3000, B: 97000} })
	assert.Less(t, unsure[0], 0.1, "little is left to learn about an arm with a strong prior")
}

func TestPickWinnerKeepsTheRunnerUpOnceTheLeaderIsCertain(t *testing.T) {
	trial := newArmsTrial(t, 3, withGoal(experiment.PickWinner))
	split := trial.importFile(outOf(1e7, 1e9), outOf(2e7, 1e9), outOf(9e7, 1e9)).Split
	assert.InDeltaSlice(t, []float64{0.01, 0.495, 0.495}, split, 0.01)
}

func TestRetiredArmsKeepTheirDataAndLeaveTheRace(t *testing.T) {
	trial := newArmsTrial(t, 4, nil)
	rates := []float64{0.05, 0.09, 0.07, 0.02}
	trial.runDays(7, 8000, rates)
	trial.Experiment.Arms[1].Retired, trial.Experiment.Arms[3].Retired, trial.Change = true, true, "two arms were retired"
	assert.Contains(t, trial.decide().Reason, "is retired")

	report := trial.runDay(8000, rates).Report
	assert.Zero(t, report.Arms[1].Share)
	assert.InDelta(t, 14000, report.Arms[1].Units, 50)
	assert.Nil(t, report.Arms[1].ProbabilityBest)
	assert.Equal(t, Winner, report.Verdict.State)
	assert.Equal(t, "C", *report.Verdict.Leader)
}

func TestAnArmWithNoUnitsFailsTheSampleRatio(t *testing.T) {
	trial := newArmsTrial(t, 3, nil)
	trial.add(counting.Cell{Period: 1, Day: counting.DayOf(trialStart)}, outOf(3, 60))
	trial.add(counting.Cell{Period: 1, Day: counting.DayOf(trialStart), Arm: 2}, outOf(4, 55))
	report := trial.decide().Report
	assert.Equal(t, Unhealthy, report.Verdict.State)
	assert.Equal(t, "sample_ratio", report.Health[0].Check)
	assert.False(t, report.Health[0].OK)
	assert.Contains(t, report.Health[0].Detail, "The arm B has 0 live units where the split should have given it about 38.")
}

func TestAStarvedArmDoesNotWinInASeasonalDip(t *testing.T) {
	trial := newArmsTrial(t, 2, withGoal(experiment.Earn))
	trial.runDays(3, 20000, []float64{0.10, 0.08})
	report := trial.runDays(25, 20000, []float64{0.04, 0.032}).Report
	assert.Greater(t, *report.Arms[1].ObservedRate, *report.Arms[0].ObservedRate, "pooled counts are fooled")
	assert.Equal(t, "A", *report.Verdict.Leader)
	assert.Less(t, report.Arms[1].Share, 0.05)
	assert.True(t, report.Health[0].OK, "a moving split is no mismatch")
}

func TestTheVerdictWaitsForMinDuration(t *testing.T) {
	trial := newArmsTrial(t, 3, nil)
	trial.Now = trial.Now.Add(30 * experiment.OneDay) // the page is wired in late
	rates := []float64{0.05, 0.07, 0.03}
	early := trial.runDays(6, 30000, rates)
	assert.Equal(t, TooEarly, early.Report.Verdict.State)
	assert.Equal(t, Undecided, *early.Report.Arms[1].VersusControl)
	assert.Equal(t, trial.Now.Add(experiment.OneDay), early.ReviewAt)

	stopped := trial.Situation
	stopped.Experiment.State, stopped.Experiment.StoppedAt, stopped.Now = experiment.Stopped, new(trial.Now), early.ReviewAt
	late, err := Decide(stopped)
	require.NoError(t, err)
	assert.Equal(t, TooEarly, late.Report.Verdict.State)
	assert.Zero(t, late.ReviewAt)

	windowed := trial.Situation
	windowed.Experiment.Window, windowed.Now = experiment.Duration(2*experiment.OneDay), early.ReviewAt
	lagging, err := Decide(windowed)
	require.NoError(t, err)
	assert.Equal(t, TooEarly, lagging.Report.Verdict.State)
	assert.Equal(t, early.ReviewAt.Add(2*experiment.OneDay), lagging.ReviewAt)

	trial.Now = early.ReviewAt
	ripe := trial.decide()
	assert.Equal(t, Winner, ripe.Report.Verdict.State)
	assert.Contains(t, ripe.Report.Verdict.Summary, "Ship B: it beats every other arm on purchase. Against A it changes purchase by +40.0%")
	assert.Equal(t, Beats, *ripe.Report.Arms[1].VersusControl)
	assert.Equal(t, Loses, *ripe.Report.Arms[2].VersusControl)
	assert.Zero(t, ripe.ReviewAt)
}

func TestTheUnitsStillNeededBringAVerdict(t *testing.T) {
	for want, rates := range map[VerdictState][]float64{SafeToShip: {0.05, 0.05}, Winner: {0.05, 0.06}} {
		verdictAt := func(units int64) Verdict {
			arm := func(k int) counting.Moments { return outOf(int64(math.Round(rates[k]*float64(units/2))), units/2) }
			return newArmsTrial(t, 2, nil).importFile(arm(0), arm(1)).Report.Verdict
		}
		first := verdictAt(10000)
		require.Equal(t, Continue, first.State)
		assert.Equal(t, Continue, verdictAt(10000+*first.UnitsNeeded*8/10).State)
		assert.Equal(t, SafeToShip, verdictAt(10000+*first.UnitsNeeded*11/10).State)
		assert.Equal(t, want, verdictAt(10000+*first.UnitsNeeded*2).State)
	}
}

func TestWhereLowerIsBetterAnArmWithNoConversionsCanWin(t *testing.T) {
	trial := newArmsTrial(t, 2, func(d *experiment.Definition) { d.Direction = experiment.Lower })
	report := trial.importFile(outOf(200, 5000), outOf(0, 5000)).Report
	assert.Equal(t, Winner, report.Verdict.State)
	assert.Equal(t, "B", *report.Verdict.Leader)
	assert.Equal(t, Beats, *report.Arms[1].VersusControl)
	assert.Negative(t, report.Arms[1].Lift.Estimate)
}

func TestOnlyTheLeadersHarmToAGuardrailBlocksTheVerdict(t *testing.T) {
	run := func(guardrail bool, refunds []float64) Report {
		trial := newArmsTrial(t, 3, func(d *experiment.Definition) {
			d.Secondary = []experiment.Metric{{Name: "refund", Direction: experiment.Lower, Guardrail: guardrail}}
		})
		return trial.runDays(7, 30000, []float64{0.05, 0.07, 0.05}, refunds).Report
	}
	harmed := run(true, []float64{0.01, 0.02, 0.01})
	assert.Equal(t, Unhealthy, harmed.Verdict.State)
	assert.Equal(t, "Do not ship B: it leads on purchase, but does worse than A on the guardrail refund.", harmed.Verdict.Summary)
	assert.Equal(t, Loses, *harmed.Secondary[0].Arms[1].VersusControl)

	byAnother := run(true, []float64{0.01, 0.01, 0.02})
	assert.Equal(t, Winner, byAnother.Verdict.State)
	assert.False(t, byAnother.Health[1].OK)
	assert.True(t, run(true, []float64{0.02, 0.01, 0.02}).Health[1].OK)
	assert.Equal(t, Winner, run(false, []float64{0.01, 0.02, 0.01}).Verdict.State)
}

// extremes draws settings and data that crowd the ends of what is allowed.
type extremes struct{ *rand.Rand }

func (r extremes) between(low, high float64) float64 {
	return min(max(low*math.Pow(high/low, 1.3*r.Float64()-0.15), low), high)
}

func (r extremes) maybe(value float64) *float64 {
	if r.IntN(2) == 0 {
		return nil
	}
	return &value
}

func (r extremes) edit(d *experiment.Definition) {
	d.Type, d.Goal = []experiment.Type{experiment.Conversion, experiment.Value}[r.IntN(2)], []experiment.Goal{experiment.Learn, experiment.PickWinner, experiment.Earn, experiment.Fixed}[r.IntN(4)]
	d.Direction, d.MinDuration = []experiment.Direction{experiment.Higher, experiment.Lower}[r.IntN(2)], new(experiment.Duration(0))
	d.Alpha, d.Lambda, d.MinEffect = r.maybe(r.between(0.001, 1)), r.maybe(r.between(1e-9, 1e6)), r.maybe(float64(r.IntN(2)))
	d.MinShare = r.maybe(float64(r.IntN(3)) / 2 / float64(len(d.Arms)))
	if r.IntN(2) == 0 {
		d.Horizon = new(int64(r.between(1, 1e12)))
	}
	d.Secondary = []experiment.Metric{{Name: "spend", Type: experiment.Value, Guardrail: true}, {Name: "refund", Guardrail: true}}[:r.IntN(3)]
	weighted := r.IntN(3) == 0
	for k := range d.Arms {
		arm := &d.Arms[k]
		arm.Retired = k > 0 && r.IntN(8) == 0
		if weighted {
			arm.Weight = new(r.between(1e-9, 1e9) * float64(min(r.IntN(5)+max(1-k, 0), 1)))
		}
		if d.Type == experiment.Conversion && r.IntN(2) == 0 {
			arm.Prior = &experiment.BetaPrior{A: r.between(0.01, 1e9), B: r.between(0.01, 1e9)}
		}
	}
}

func (r extremes) fill(trial *armsTrial) {
	mostUnits, size, sd := r.between(1, 1e12), r.between(1e-30, 1e15), r.between(1e-18, 1)*float64(r.IntN(2))
	equal, missing := r.IntN(3) == 0, r.Float64()*0.7
	day := counting.DayOf(trialStart)
	for period := int32(-1); period < r.Int32N(6); period++ {
		for range 1 + r.IntN(3) {
			day++
			for arm := range trial.Experiment.Arms {
				if r.Float64() < missing {
					continue
				}
				units := int64(r.between(1, mostUnits))
				var metrics []counting.Moments
				for _, metric := range trial.Experiment.Metrics() {
					switch {
					case metric.Type == experiment.Conversion:
						metrics = append(metrics, outOf(int64(float64(units)*min(max(3*r.Float64()-1, 0), 1)), units))
					case equal:
						metrics = append(metrics, valued(units, -size, sd*size))
					default:
						metrics = append(metrics, valued(units, size*float64(r.IntN(3)-1), sd*size))
					}
				}
				trial.add(counting.Cell{Period: period, Day: day, Arm: int32(arm)}, metrics...)
			}
		}
	}
	trial.Now = time.Unix(int64(day+1)*86400, 0)
}

func TestAnyDefinitionAndTalliesGiveAFiniteDecision(t *testing.T) {
	for seed := range uint64(600) {
		r := extremes{rand.New(rand.NewPCG(seed, 1))}
		trial := newArmsTrial(t, int(r.between(2, 4))+46*int(seed%40/39), r.edit)
		r.fill(trial)
		trial.Change = []string{"", "an edit"}[r.IntN(2)]
		if r.IntN(2) == 0 {
			trial.Policies = nil // so that no sample ratio mismatch hides the verdict
		}
		outlook, err := Glance(trial.Situation)
		require.NoError(t, err)
		decision := trial.decide()

		text, err := json.Marshal([]any{decision.Report, decision.Inputs, decision.Split, decision.Reason})
		require.NoError(t, err, "JSON refuses NaN and infinities; seed %d", seed)
		require.NotRegexp(t, `NaN|∞|Inf|%!`, string(text), "seed %d", seed)
		require.InDelta(t, 1, floats.Sum(decision.Split), 1e-9, "seed %d", seed)
		for _, arm := range decision.Report.Arms {
			if arm.Retired {
				require.Zero(t, arm.Share)
			} else if trial.Experiment.Goal != experiment.Fixed {
				require.GreaterOrEqual(t, arm.Share, settingOr(trial.Experiment.MinShare, defaultMinShare))
			}
			if arm.Posterior != nil {
				require.LessOrEqual(t, arm.Posterior.Interval[0], arm.Posterior.Interval[1], "seed %d", seed)
			}
		}
		require.Equal(t, Outlook{decision.Publish, decision.Split, decision.Report.Verdict.State, outlook.Leader}, outlook)
		if outlook.Leader >= 0 {
			require.Equal(t, *decision.Report.Verdict.Leader, trial.Experiment.Arms[outlook.Leader].Key)
		}
	}
}

// BenchmarkDecide times the policy and the report after four weeks with a version a day.
func BenchmarkDecide(b *testing.B) {
	for _, arms := range []int{5, 50} {
		for _, units := range []float64{1e3, 1e6, 1e9} {
			b.Run(fmt.Sprintf("arms=%d/units=%.0e", arms, units), func(b *testing.B) {
				trial := newArmsTrial(b, arms, withGoal(experiment.PickWinner))
				rates := floats.Span(make([]float64, arms), 0.04, 0.05)
				for range 28 {
					trial.Change = "an edit"
					trial.runDay(units/28, rates)
				}
				for b.Loop() {
					if _, err := Decide(trial.Situation); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func TestALinearExperimentGetsVersionsAndTheSampleRatioCheck(t *testing.T) {
	trial := newArmsTrial(t, 0, func(d *experiment.Definition) {
		d.Type, d.Factors = experiment.Linear, []experiment.Factor{{Name: "price", Min: 5, Max: 15, Levels: 3}}
	})
	trial.add(counting.Cell{Period: 1}, valued(200, 5, 1))
	trial.add(counting.Cell{Period: 1, Arm: 2}, valued(200, 7, 1))
	decision := trial.decide()
	assert.Equal(t, int32(2), decision.Report.PolicyVersion)
	assert.Equal(t, decision.Split[1], decision.Report.Arms[1].Share)
	assert.Equal(t, Unhealthy, decision.Report.Verdict.State)
	assert.Contains(t, decision.Report.Health[0].Detail, decision.Report.Arms[1].Key+" has 0 live units")
	assert.Nil(t, decision.Report.HistoryEntry().Arms[0].ObservedMean)
}

func TestCleanDaysEarnAnEarlierVerdict(t *testing.T) {
	stateAt := func(goal experiment.Goal, alpha *float64) VerdictState {
		trial := newArmsTrial(t, 2, func(d *experiment.Definition) {
			d.Goal, d.Alpha, d.MinEffect, d.MinShare = goal, alpha, new(0.0), new(0.5)
		})
		report := trial.runDays(14, 10000, []float64{0.05, 0.0536}).Report
		require.Equal(t, 1.0, report.Alpha)
		return report.Verdict.State
	}
	assert.Equal(t, Winner, stateAt(experiment.Learn, nil))
	assert.Equal(t, Continue, stateAt(experiment.Earn, nil))
	assert.Equal(t, Continue, stateAt(experiment.Learn, new(1.0)), "an α that was given proves nothing about the traffic")
}
