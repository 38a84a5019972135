package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"temper/internal/simulate"
)

type simulateCmd struct {
	Policy      string    `default:"learn" help:"A goal (learn, pick_winner, earn, fixed) or a rival (sequential, equal, thompson, weighted_thompson)."`
	Rates       []float64 `xor:"what" placeholder:"R" help:"Each arm's true conversion rate, the control's first."`
	Units       int64     `default:"400000" help:"Units over the whole test."`
	Days        int       `default:"28" help:"Days over which they come."`
	Recomputes  int       `default:"4" help:"Recomputes of the policy a day."`
	Drift       float64   `help:"Strength of a trend and a weekly cycle in all rates, from 0 to 1."`
	Noise       float64   `help:"Log-sd of each arm's rate from day to day, such as 0.15."`
	Persistence float64   `help:"Correlation of that noise from one day to the next, such as 0.5."`
	Novelty     float64   `help:"Extra lift of the last arm on its first day, such as 0.3, which halves every three days."`
	OrderSpread float64   `help:"Make the metric revenue, with lognormal order values of this log-sd."`
	AddedAfter  int       `placeholder:"DAYS" help:"Add the last arm only after so many days."`
	Runs        int       `default:"400" help:"Simulated tests."`
	Seed        uint64    `default:"1" help:"Seed of the random numbers."`
	JSON        bool      `xor:"format" help:"Print JSON."`

	Suite    *string `xor:"what,format" enum:"standard,varied,prices,segments" help:"In place of --rates, run a suite of scenarios against its targets: ${enum}."`
	Upworthy string  `type:"existingfile" placeholder:"FILE" help:"Add to the standard suite the headline tests in a CSV file of test,impressions,clicks."`
}

func (c *simulateCmd) Run(ctx context.Context) error {
	if c.Upworthy != "" && (c.Suite == nil || *c.Suite != "standard") {
		return errors.New("--upworthy needs --suite standard")
	}
	// A simulation makes much garbage and keeps almost none, so by default it would collect all the time.
	debug.SetGCPercent(1600)
	if c.Suite != nil {
		return c.runSuite(ctx)
	}
	world := simulate.World{
		Rates: c.Rates, Units: c.Units, Days: c.Days, Recomputes: c.Recomputes,
		Drift: c.Drift, Noise: c.Noise, Persistence: c.Persistence, Novelty: c.Novelty, OrderSpread: c.OrderSpread, AddedAfter: c.AddedAfter,
	}
	summary, err := simulate.Run(ctx, simulate.Policy(c.Policy), world, c.options(c.Runs))
	if err != nil {
		return err
	}
	if c.JSON {
		return json.MarshalEncode(jsontext.NewEncoder(os.Stdout, jsontext.WithIndent("  ")), summary)
	}
	_, err = fmt.Print(summary)
	return err
}

func (c *simulateCmd) runSuite(ctx context.Context) error {
	var upworthy []simulate.World
	if c.Upworthy != "" {
		file, err := os.Open(c.Upworthy)
		if err != nil {
			return err
		}
		defer file.Close()
		if upworthy, err = simulate.ReadUpworthy(file); err != nil {
			return fmt.Errorf("%s: %w", c.Upworthy, err)
		}
	}
	suite := map[string]interface {
		TotalRuns(runs int) int
		Run(context.Context, simulate.Options, io.Writer) (missed []string, err error)
	}{"standard": simulate.Standard(upworthy), "varied": simulate.Varied(), "prices": simulate.Prices{}, "segments": simulate.SegmentSuite{}}[*c.Suite]
	missed, err := suite.Run(ctx, c.options(suite.TotalRuns(c.Runs)), os.Stdout)
	if err != nil {
		return err
	}
	if len(missed) > 0 {
		return fmt.Errorf("targets missed: %s", strings.Join(missed, "; "))
	}
	return nil
}

func (c *simulateCmd) options(totalRuns int) simulate.Options {
	bar := newBar("simulating", int64(max(totalRuns, 1)))
	return simulate.Options{Runs: c.Runs, Seed: c.Seed, Progress: func() { _ = bar.Add(1) }}
}
