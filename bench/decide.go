package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"temper/internal/allocation"
	"temper/internal/analysis"
	"temper/internal/counting"
	"temper/internal/experiment"
)

// decide takes the slowest goal at the slowest size, each as the median of its runs.
func (l *lab) decide() (results []result, err error) {
	for _, size := range []struct {
		arms  int
		limit float64
	}{{5, 5}, {50, 100}} {
		var slowest float64
		var byUnits []string
		for _, units := range []float64{1e3, 1e5, 1e7, 1e9} {
			var took float64
			for _, goal := range []experiment.Goal{experiment.Learn, experiment.PickWinner, experiment.Earn} {
				times, err := l.timeDecisions(size.arms, units, goal)
				if err != nil {
					return nil, err
				}
				took = max(took, times.median())
			}
			slowest, byUnits = max(slowest, took), append(byUnits, fmt.Sprintf("%.1f ms at %.0e units", took, units))
		}
		results = append(results, result{
			fmt.Sprintf("Policy and report, %d arms", size.arms), fmt.Sprintf("%.1f ms", slowest), fmt.Sprintf("< %g ms", size.limit),
			slowest < size.limit, strings.Join(byUnits, ", "),
		})
	}
	return results, nil
}

func (l *lab) timeDecisions(arms int, units float64, goal experiment.Goal) (times series, err error) {
	input, err := afterFourWeeks(arms, units, goal)
	for i := 0; i < 3*l.Rounds && err == nil; i++ {
		started := time.Now()
		_, err = analysis.Decide(input)
		times = append(times, milliseconds(time.Since(started)))
	}
	return times, err
}

// afterFourWeeks runs an experiment with rates from 4% to 5% and a new policy every day.
func afterFourWeeks(arms int, units float64, goal experiment.Goal) (s analysis.Input, err error) {
	const days = 28
	start, source := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC), rand.NewPCG(1, 2)
	s.Now, s.Experiment.StartedAt = start, &start
	s.Experiment.Definition = experiment.Definition{Key: mainExperiment, Measurement: experiment.Measurement{Event: metric}, Goal: goal}
	for arm := range arms {
		s.Experiment.Arms = append(s.Experiment.Arms, experiment.Arm{Key: fmt.Sprint("arm-", arm)})
	}
	if err := s.Experiment.Normalize(); err != nil {
		return s, err
	}
	s.Change = "a new day"
	for range days {
		decision, err := analysis.Decide(s)
		if err != nil {
			return s, err
		}
		version := decision.Report.PolicyVersion
		s.Policies = append(s.Policies, allocation.Policy{Version: version, Split: decision.Split})
		for arm, share := range decision.Split {
			n := distuv.Poisson{Lambda: units / days * share, Src: source}.Rand()
			if n == 0 {
				continue
			}
			converted := distuv.Binomial{N: n, P: 0.04 + 0.01*float64(arm)/float64(arms-1), Src: source}.Rand()
			s.Tallies = append(s.Tallies, counting.Tally{
				Cell: counting.Cell{Period: version, Day: counting.DayOf(s.Now), Arm: int32(arm)}, Entered: int64(n),
				Metrics: []counting.Moments{{Units: int64(n), Sum: converted, Spread: converted - converted*converted/n}},
			})
		}
		s.Now = s.Now.Add(24 * time.Hour)
	}
	return s, nil
}
