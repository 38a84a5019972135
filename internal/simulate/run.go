package simulate

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat"

	"temper/internal/analysis"
)

const maxRuns = 1_000_000

// Options says how often to run each simulation. The result depends on Runs and
// Seed alone, not on the number of cores.
type Options struct {
	Runs int
	Seed uint64
	// Progress, if set, is called after each run, from many goroutines.
	Progress func()
}

func (o Options) validate() error {
	if o.Runs < 1 || o.Runs > maxRuns {
		return fmt.Errorf("runs: must be from 1 to %d", maxRuns)
	}
	return nil
}

// Summary is how a policy did over many runs. Shares are of the runs.
type Summary struct {
	Policy Policy `json:"policy"`
	Runs   int    `json:"runs"`
	// Regret is the mean of the expected conversions lost against always serving the best arm.
	Regret float64 `json:"regret"`
	// RegretError is its standard error, and nil for one run.
	RegretError *float64 `json:"regret_error"`
	// PickedBest is the share in which the leader at the end has the best rate.
	PickedBest float64 `json:"picked_best"`
	// Coverage is how often, at the end, the 95% interval for an arm's difference from the first held the truth.
	Coverage float64 `json:"coverage"`
	// LastingCoverage is how often, at the first winner, the quoted 95% interval for its lift
	// held the long-run truth. It is nil when no run named a winner.
	LastingCoverage *float64 `json:"lasting_coverage"`
	// Verdicts is the share that reached winner or safe_to_ship at some look.
	Verdicts float64 `json:"verdicts"`
	// Winners is the share that reached winner.
	Winners float64 `json:"winners"`
	// FalseWinners is the share that, at some look, named a winner that is not better than every other arm.
	FalseWinners float64 `json:"false_winners"`
	// CostlyVerdicts is the share that, at some look, gave winner or safe_to_ship
	// to an arm that is worse than the best by the default min_effect or more.
	CostlyVerdicts float64 `json:"costly_verdicts"`
	// FalseAlarms is the share that was unhealthy at some look.
	FalseAlarms float64 `json:"false_alarms"`
	// UnitsToVerdict and DaysToVerdict are medians, and nil when most runs reach no verdict.
	UnitsToVerdict *int64   `json:"units_to_verdict"`
	DaysToVerdict  *float64 `json:"days_to_verdict"`
	// UnitsToWinner is the same median for the verdict winner alone.
	UnitsToWinner *int64 `json:"units_to_winner"`
}

// Run simulates a policy in a world, on all cores.
func Run(ctx context.Context, policy Policy, w World, options Options) (Summary, error) {
	return runWorlds(ctx, policy, []World{w}, options)
}

// runWorlds takes the worlds in turn, one a run.
func runWorlds(ctx context.Context, policy Policy, worlds []World, options Options) (Summary, error) {
	if err := options.validate(); err != nil {
		return Summary{}, err
	}
	for _, w := range worlds {
		if err := w.validate(); err != nil {
			return Summary{}, err
		}
	}
	outcomes := make([]outcome, options.Runs)
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for run := 0; run < options.Runs && running.Err() == nil; run++ {
		group.Go(func() (err error) {
			outcomes[run], err = runOnce(running, policy, newTraffic(worlds[run%len(worlds)], options.Seed, run))
			if err == nil && options.Progress != nil {
				options.Progress()
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Summary{}, err
	}
	return summarise(policy, outcomes), ctx.Err()
}

type outcome struct {
	regret, coverage, lastingCoverage                  float64
	pickedBest, falseWinner, costlyVerdict, falseAlarm bool
	// These are +Inf while the run has not got there.
	verdictUnits, verdictDays, winnerUnits float64
}

func runOnce(ctx context.Context, policy Policy, t *traffic) (outcome, error) {
	player, err := newExperimenter(policy, t.World)
	if err != nil {
		return outcome{}, err
	}
	outlook, err := player.start()
	if err != nil {
		return outcome{}, err
	}
	result := outcome{verdictUnits: math.Inf(1), verdictDays: math.Inf(1), winnerUnits: math.Inf(1)}
	for look := range t.looks() {
		if err := ctx.Err(); err != nil {
			return outcome{}, err
		}
		rates := t.Rates[:t.armsAt(look)]
		best := slices.Max(rates)
		tied := slices.Contains(rates[slices.Index(rates, best)+1:], best)
		arms := t.draw(look, outlook.Split)
		for arm, moments := range arms {
			result.regret += float64(moments.Units) * (best - t.Rates[arm]) * t.season(look)
		}
		if outlook, err = player.observe(look, arms); err != nil {
			return outcome{}, err
		}
		if outlook.State == analysis.Winner || outlook.State == analysis.SafeToShip {
			result.verdictUnits = min(result.verdictUnits, float64(t.unitsBefore(look+1)))
			result.verdictDays = min(result.verdictDays, float64(look+1)/float64(t.Recomputes))
			rate := t.Rates[outlook.Leader]
			result.costlyVerdict = result.costlyVerdict || rate < best && best-rate >= analysis.DefaultMinEffect*(best+rate)/2
		}
		if outlook.State == analysis.Winner {
			if math.IsInf(result.winnerUnits, 1) {
				if result.lastingCoverage, err = quotedCoverage(player, outlook.Leader, t.Rates); err != nil {
					return outcome{}, err
				}
			}
			result.winnerUnits = min(result.winnerUnits, float64(t.unitsBefore(look+1)))
			result.falseWinner = result.falseWinner || tied || t.Rates[outlook.Leader] < best
		}
		result.falseAlarm = result.falseAlarm || outlook.State == analysis.Unhealthy
	}

	result.pickedBest = outlook.Leader >= 0 && t.Rates[outlook.Leader] == slices.Max(t.Rates)
	all, err := player.intervals()
	for i, arm := range all {
		result.coverage += covers(arm.difference, (t.Rates[i+1]-t.Rates[0])*t.meanSeason(i+1)) / float64(len(all))
	}
	return result, err
}

// quotedCoverage checks the winner's lift. When the control wins, it takes the share over the other arms.
func quotedCoverage(player experimenter, winner int, rates []float64) (share float64, err error) {
	all, err := player.intervals()
	for i, arm := range all {
		covered := covers(arm.lift, rates[i+1]/rates[0]-1)
		if i+1 == winner {
			return covered, err
		}
		share += covered / float64(len(all))
	}
	return share, err
}

func covers(interval *analysis.Interval, truth float64) float64 {
	return oneIf(interval != nil && interval[0] <= truth && truth <= interval[1])
}

func summarise(policy Policy, outcomes []outcome) Summary {
	column := func(field func(outcome) float64) []float64 {
		values := make([]float64, len(outcomes))
		for run, o := range outcomes {
			values[run] = field(o)
		}
		return values
	}
	mean := func(field func(outcome) float64) float64 { return stat.Mean(column(field), nil) }
	median := func(field func(outcome) float64) float64 {
		return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(column(field))), nil)
	}

	s := Summary{
		Policy:         policy,
		Runs:           len(outcomes),
		PickedBest:     mean(func(o outcome) float64 { return oneIf(o.pickedBest) }),
		Coverage:       mean(func(o outcome) float64 { return o.coverage }),
		Verdicts:       mean(func(o outcome) float64 { return oneIf(!math.IsInf(o.verdictUnits, 1)) }),
		Winners:        mean(func(o outcome) float64 { return oneIf(!math.IsInf(o.winnerUnits, 1)) }),
		FalseWinners:   mean(func(o outcome) float64 { return oneIf(o.falseWinner) }),
		CostlyVerdicts: mean(func(o outcome) float64 { return oneIf(o.costlyVerdict) }),
		FalseAlarms:    mean(func(o outcome) float64 { return oneIf(o.falseAlarm) }),
	}
	var spread float64
	s.Regret, spread = stat.MeanStdDev(column(func(o outcome) float64 { return o.regret }), nil)
	if s.Runs > 1 {
		s.RegretError = new(stat.StdErr(spread, float64(s.Runs)))
	}
	if units := median(func(o outcome) float64 { return o.verdictUnits }); !math.IsInf(units, 1) {
		s.UnitsToVerdict, s.DaysToVerdict = new(int64(units)), new(median(func(o outcome) float64 { return o.verdictDays }))
	}
	if s.Winners > 0 {
		s.LastingCoverage = new(mean(func(o outcome) float64 { return o.lastingCoverage }) / s.Winners)
	}
	if units := median(func(o outcome) float64 { return o.winnerUnits }); !math.IsInf(units, 1) {
		s.UnitsToWinner = new(int64(units))
	}
	return s
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
