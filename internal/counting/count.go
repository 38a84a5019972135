package counting

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"temper/internal/allocation"
	"temper/internal/experiment"
	"temper/internal/expression"
)

// Outcome works out what the person did, from the events under all of their ids.
// Windows that end by now are closed. The order of the events does not matter.
func (p *Participant) Outcome(eventsByID map[string][]Event, now time.Time) Outcome {
	events, standing := p.events(eventsByID, p.IDs), p.assignments.Standing()
	if len(events) > MaxEventsPerUnit {
		p.Robot, events = true, nil
	}
	removeTransit(events, p.clockOffsets(eventsByID), p.assignments.First().At)
	markRepeats(events)
	s := p.span(events)
	o := Outcome{
		Unit: p.IDs[0], Experiment: p.Rules.ID, Arm: standing.Arm, Period: standing.Period, AssignedAt: s.first.At, Start: s.start(),
		Detail: Detail{
			Imported: standing.Imported, Stratum: standing.Stratum, Attributes: p.Rules.named(s.first.Attributes),
			Crossover: slices.ContainsFunc(p.assignments, func(a allocation.Assignment) bool { return a.Arm != standing.Arm }),
		},
	}
	o.Units = standing.File.Units
	for i := range p.Rules.metrics {
		metric := &p.Rules.metrics[i]
		// Two metrics that differ only in their reports share one tally.
		if slices.ContainsFunc(p.Rules.metrics[:i], func(m metricRule) bool { return m.id == metric.id }) {
			continue
		}
		own := p.spanOf(metric, s, now)
		if metric.primary {
			o.Status = own.status
		}
		if own.status == Pending && (o.ClosesAt.IsZero() || own.knownAt.Before(o.ClosesAt)) {
			o.ClosesAt = own.knownAt
		}
		sum, given := p.withImported(metric, p.sum(metric, events, &own, &o.Detail))
		// What a file of outcomes does not give is unknown, and unknown is not zero.
		known := (sum.Valid || metric.Missing != experiment.MissingExclude) && (given || !standing.HasFinalOutcomes())
		if own.status == Counted && known {
			value := Value{Metric: metric.id, Sum: sum.Decimal, Per: p.per(metric, events, &own)}
			value.Band, value.Covariates = metric.band(&value), p.Rules.covariates(o.Attributes, p.history(metric, eventsByID, s.first))
			o.Values = append(o.Values, value)
		}
	}
	p.noteStarts(events, &s)
	return o
}

func (p *Participant) spanOf(metric *metricRule, s span, now time.Time) span {
	return s.within(time.Duration(metric.Delay), time.Duration(metric.Window), now)
}

// events copies those that the rules read.
func (p *Participant) events(byID map[string][]Event, ids []string) (events []Event) {
	for _, id := range ids {
		for i := range byID[id] {
			if e := &byID[id][i]; p.reads(e) && p.needs(e) {
				events = append(events, *e)
			}
		}
	}
	return events
}

// markRepeats leaves one copy of each name and id unmarked: a server's before a client's, and then the first to arrive.
func markRepeats(events []Event) {
	slices.SortFunc(events, func(a, b Event) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID), CompareSenders(&a, &b), cmp.Compare(a.Batch, b.Batch), cmp.Compare(a.Unit, b.Unit))
	})
	for i := 1; i < len(events); i++ {
		events[i].repeat = events[i].Name == events[i-1].Name && events[i].ID == events[i-1].ID
	}
}

// sum adds up a metric's events, and notes in the detail what became of them. It is invalid if none counts.
func (p *Participant) sum(metric *metricRule, events []Event, s *span, detail *Detail) (sum decimal.NullDecimal) {
	for i := range events {
		e := &events[i]
		if e.Name != metric.Event {
			continue
		}
		amount, reason := p.take(metric, e, s)
		if metric.primary && p.Rules.ranDuring(e.Batch) {
			detail.countEvent(AttributedMeasure)
		}
		if metric.primary && reason != "" && e.Batch > p.Rules.Started {
			detail.countEvent(eventsLeftOutPrefix + Measure(reason))
		}
		if metric.Type == experiment.Value && e.Currency != "" && (reason == "" || reason == NoRate) {
			detail.countEvent(currencyPrefix + metric.id + ":" + Measure(e.Currency))
		}
		if metric.Where != "" && e.Batch > p.Rules.Started {
			detail.countProperties(metric.id, p.Rules.filters[metric.Where].Names(), e)
		}
		if reason == "" && metric.Type == experiment.Conversion {
			sum = decimal.NewNullDecimal(one)
		} else if reason == "" {
			sum = decimal.NewNullDecimal(sum.Decimal.Add(amount))
		}
	}
	return sum
}

// take gives what an event adds to a metric, and why it is left out if it is.
func (p *Participant) take(metric *metricRule, e *Event, s *span) (decimal.Decimal, Status) {
	amount, unusable := p.Rules.amount(metric, e)
	reason := cmp.Or(s.excludes(e), unusable)
	if e.repeat {
		reason = Repeat
	}
	p.note(e, reason)
	return amount, reason
}

func (d *Detail) countProperties(metric Measure, names []string, e *Event) {
	prefix, fields := propertyPrefix+metric+":", e.fields()
	d.countEvent(prefix)
	for _, name := range names {
		if fields[name] != nil {
			d.countEvent(prefix + Measure(name))
		}
	}
}

// amount gives what an event adds to the metric, in the metric's currency, or why the metric cannot use it.
func (r *Rules) amount(m *metricRule, e *Event) (decimal.Decimal, Status) {
	rate, hasRate := m.Currencies[e.Currency]
	switch {
	case e.FromClient && m.Source == experiment.FromServer:
		return decimal.Decimal{}, NotFromServer
	case m.Where != "" && !r.filters[m.Where].Holds(e.fields()):
		return decimal.Decimal{}, NotMatching
	case m.Type != experiment.Value:
		return one, ""
	case e.Value == nil:
		return decimal.Decimal{}, NoValue
	case e.FromClient && m.Cap.None:
		return decimal.Decimal{}, ClientValue
	case hasRate:
		return decimal.NewFromFloat(*e.Value).Mul(decimal.NewFromFloat(rate)), ""
	case e.Currency != "" && len(m.Currencies) > 0:
		return decimal.Decimal{}, NoRate
	}
	return decimal.NewFromFloat(*e.Value), ""
}

// named keeps those of a unit's stored attributes that the definition still names.
func (r *Rules) named(stored expression.Stored) expression.Fields {
	attributes := stored.Fields()
	maps.DeleteFunc(attributes, func(name string, _ any) bool { return !slices.Contains(r.attributes, name) })
	return attributes
}
