package counting

import (
	"temper/internal/experiment"
)

// A ratio tallies ratioVariables after its sum: its number of events to divide by, and Value.capUnits.
const perVariable, capUnitsVariable, ratioVariables = 1, 2, 2

// per counts the events by which a ratio's total is divided. It is nil for any other metric.
func (p *Participant) per(metric *metricRule, events []Event, s *span) *int64 {
	if metric.Per == "" {
		return nil
	}
	// An average value is over the events whose values it adds. Any other ratio is over all of the events.
	divisor := metric
	if metric.Type != experiment.Value || metric.Per != metric.Event {
		divisor = &metricRule{Measurement: experiment.Measurement{Source: metric.Source}, Type: experiment.Count}
	}
	var count int64
	for i := range events {
		e := &events[i]
		if e.Name != metric.Per {
			continue
		}
		if _, reason := p.take(divisor, e, s); reason == "" {
			count++
		}
	}
	return &count
}

// ratio holds an arm's totals of a ratio metric.
type ratio struct{ units, sum, per float64 }

func (r *ratio) add(s *Sums, weight float64) {
	r.units, r.sum, r.per = r.units+weight*float64(s.Count), r.sum+weight*asFloat(s.Term(0)), r.per+weight*asFloat(s.Term(termsBefore(perVariable)))
}

// moments gives each unit the outcome R + (y − R·d)/d̄, where y is its sum, d its number of events, R the arm's ratio and
// d̄ the arm's mean of d. The mean of that is R, and its variance that of R by the delta method, which allows for
// a unit with many events. So a ratio is compared, adjusted and tempered like any other value.
func (r ratio) moments(s *Sums) Moments {
	var overall, scale float64
	if r.per > 0 {
		overall, scale = r.sum/r.per, r.units/r.per
	}
	m := s.withOutcome(overall, scale, -overall*scale).without(ratioVariables).moments()
	m.Per, m.Total = s.Term(termsBefore(perVariable)).IntPart(), asFloat(s.Term(0))
	return m
}
