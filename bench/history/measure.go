package main

import (
	"errors"
	"maps"
	"slices"
	"time"

	"temper/internal/allocation"
	"temper/internal/analysis"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/identity"
)

const (
	testLength = 28 * experiment.OneDay
	// The batches in which things are stored, in order.
	earlierBatch, startBatch, assignmentBatch, laterBatch = 1, 2, 3, 4
)

// These are what the command measures, once define has set them.
var (
	definition experiment.Definition
	rules      *counting.RuleSet
)

// define measures revenue and conversion, or else order value and the share of invoices that are refunds.
// It sets α to 1, so that no tempering can hide an interval that is too narrow.
func define(ratios bool) error {
	definition = experiment.Definition{
		Key: "history", Measurement: experiment.Measurement{Event: "purchase"}, Goal: experiment.Fixed, Secondary: []experiment.Metric{{Measurement: experiment.Measurement{Event: "purchase"}, Type: experiment.Conversion}},
		Model: experiment.Model{Type: experiment.Value, Alpha: new(1.0), Arms: []experiment.Arm{{Key: "a"}, {Key: "b"}}},
	}
	if ratios {
		definition.Per, definition.Where = "purchase", "value > 0"
		definition.Secondary[0] = experiment.Metric{Measurement: experiment.Measurement{Event: "purchase", Per: "purchase", Where: "value < 0"}, Type: experiment.Count}
	}
	err := definition.Normalize()
	rules = counting.NewRuleSet(counting.NewRules(experiment.Experiment{ID: 1, Definition: definition},
		counting.Batches{Created: startBatch, Started: startBatch, Stopped: identity.Now, Links: identity.Now}))
	return err
}

// count gives the outcome of a user, one of whose ids was assigned.
func count(user string, a allocation.Assignment, links *identity.Links, events map[string][]counting.Event) counting.Outcome {
	a.Experiment, a.Period, a.Batch = 1, 1, assignmentBatch
	participants, _ := rules.Participants(user, links, map[string]allocation.Assignments{a.Unit: {a}}) // only a file's rows can fail
	return participants[0].Outcome(counting.NewActivity(slices.Concat(slices.Collect(maps.Values(events))...)), a.At.Add(testLength))
}

// population is one test whose arms do not differ in what people buy.
type population struct {
	tallies counting.Tallies
	end     time.Time
}

type result struct {
	units   int64
	metrics []metricResult
}

// metricResult holds means over the runs.
type metricResult struct {
	kind experiment.Type
	// leftByCap is the capped variance over the uncapped, each relative to its own squared mean.
	leftByCap, leftByHistory float64
	// coverage is how often the difference's 95% interval held 0.
	coverage float64
}

func measure(runs int, draw func() population) (result, error) {
	r := result{metrics: make([]metricResult, len(definition.Metrics()))}
	for range runs {
		p := draw()
		summary := p.tallies.Summarize(definition)
		decision, err := analysis.Decide(analysis.Input{Experiment: experiment.Experiment{Definition: definition}, Tallies: summary.Cells, Caps: summary.Caps, Now: p.end})
		if err != nil {
			return r, err
		}
		report := decision.Report
		r.units = report.Units
		for i, seen := range []struct {
			analysis.Preparation
			analysis.Result
		}{{report.Preparation, report.Arms[1].Result}, {report.Secondary[0].Preparation, report.Secondary[0].Arms[1].Result}} {
			if seen.Difference == nil {
				return r, errors.New("too few customers bought anything for the arms to be compared")
			}
			m := &r.metrics[i]
			m.kind = definition.Metrics()[i].Type
			m.leftByCap += leftByCap(summary.Cells, i) / float64(runs)
			m.leftByHistory += *seen.VarianceLeft / float64(runs)
			if interval := seen.Difference.Interval; interval[0] <= 0 && 0 <= interval[1] {
				m.coverage += 1 / float64(runs)
			}
		}
	}
	return r, nil
}

func leftByCap(cells []counting.Tally, metric int) float64 {
	var capped, uncapped counting.Moments
	for _, cell := range cells {
		capped, uncapped = capped.Plus(cell.Metrics[metric]), uncapped.Plus(cell.Capping(metric).Uncapped)
	}
	return capped.Spread / (capped.Sum * capped.Sum) / (uncapped.Spread / (uncapped.Sum * uncapped.Sum))
}
