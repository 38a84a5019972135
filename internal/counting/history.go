package counting

import (
	"math"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"temper/internal/allocation"
	"temper/internal/experiment"
)

// historySpans holds how far before the assignment each span of a unit's history reaches.
var historySpans = [...]time.Duration{14 * experiment.OneDay, 45 * experiment.OneDay, 90 * experiment.OneDay}

// history gives a metric's covariates: what the person did before the assignment, which the arm cannot have changed.
// An arm may make more people log in, so what only a later link reveals is left out.
// A file without times does not say when its units were assigned, so they have none.
func (p *Participant) history(metric *metricRule, eventsByID map[string][]Event, first allocation.Assignment) []decimal.Decimal {
	if first.Period < DatedImport {
		return nil
	}
	events := slices.DeleteFunc(p.events(eventsByID, p.idsBefore(first)), func(e Event) bool {
		return e.Name != metric.Name || !surelyBefore(&e, first)
	})
	if len(events) == 0 {
		return nil
	}
	markRepeats(events)
	var counts, sums [len(historySpans)]float64
	for i := range events {
		e := &events[i]
		span, _ := slices.BinarySearch(historySpans[:], first.At.Sub(e.Time))
		if amount, unusable := metric.amount(e); span < len(historySpans) && unusable == "" && !e.repeat {
			counts[span], sums[span] = counts[span]+1, sums[span]+amount.InexactFloat64()
		}
	}
	var covariates []float64
	for span := range historySpans {
		covariates = append(covariates, math.Log1p(counts[span]))
		if metric.Type != experiment.Conversion {
			covariates = append(covariates, math.Copysign(math.Sqrt(math.Abs(sums[span])), sums[span]))
		}
	}
	return asDecimals(covariates)
}

// misdating is how much too early an event may be dated by a slow clock, a wrong time zone or a date without an hour.
const misdating = 2 * experiment.OneDay

// surelyBefore says whether an event preceded an assignment. One that arrived after it may be misdated, and the arm's doing.
func surelyBefore(e *Event, first allocation.Assignment) bool {
	if e.Batch < first.Batch && !first.Imported {
		return first.At.Sub(e.Time) > startGrace
	}
	return first.At.Sub(e.Time) > misdating
}

// asDecimals keeps three places, and drops the zeros at the end.
func asDecimals(covariates []float64) (decimals []decimal.Decimal) {
	for len(covariates) > 0 && covariates[len(covariates)-1] == 0 {
		covariates = covariates[:len(covariates)-1]
	}
	for _, x := range covariates {
		decimals = append(decimals, decimal.New(int64(math.Round(1000*x)), -3))
	}
	return decimals
}
