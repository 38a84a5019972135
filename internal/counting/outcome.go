package counting

import (
	"cmp"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"temper/internal/experiment"
)

// Grace is how long before its assignment a unit's event may be dated and
// still count. Senders round times, and clocks differ.
const Grace = 5 * time.Second

// Assignment is a unit's stored place in an experiment.
type Assignment struct {
	Unit       string
	Experiment int32
	Arm        int32
	Period     int32
	At         time.Time
	// AwaitsExposure marks a unit that got its arm without being shown it.
	AwaitsExposure bool
	// Imported marks a unit that a file assigned, to which no window or trigger applies.
	Imported bool
	// ImportedOutcome is nil unless a file gave one, as it may for a live unit too.
	ImportedOutcome *float64
	// Batch numbers the commit that stored the assignment.
	Batch int64
}

// Status says whether a unit counts, or why it or an event is left out.
type Status string

// What can become of a unit.
const (
	Counted    Status = "counted"
	Pending    Status = "pending"
	OpenAtStop Status = "window_open_at_stop"
	NotExposed Status = "not_exposed"
	Tester     Status = "tester"
	AfterStop  Status = "after_stop"
)

// Further reasons for which an event is left out.
const (
	Unassigned       Status = "unassigned"
	BeforeAssignment Status = "before_assignment"
	BeforeExposure   Status = "before_exposure"
	AfterWindow      Status = "after_window"
	NoValue          Status = "no_value"
	ClientValue      Status = "client_value_without_cap"
)

// Rules says how one experiment counts raw rows.
type Rules struct {
	experiment.Experiment
	// FirstBatch and LastBatch lie around the batches that arrived while it ran.
	FirstBatch, LastBatch int64

	metrics  []experiment.Metric
	measures []Measure
	forced   string
	// opener names the event that a waiting unit begins with.
	opener string
	names  []string
}

// NewRules prepares an experiment for counting.
func NewRules(e experiment.Experiment, firstBatch, lastBatch int64) *Rules {
	r := &Rules{
		Experiment: e, FirstBatch: firstBatch, LastBatch: lastBatch,
		metrics: e.Metrics(), measures: metricMeasures(e.Definition),
		forced: experiment.ForcedEvent(e.Key), opener: cmp.Or(e.Trigger, experiment.ExposureEvent(e.Key)),
	}
	for _, metric := range r.metrics {
		r.names = append(r.names, metric.Name)
	}
	r.names = append(r.names, r.opener, r.forced)
	return r
}

// EventNames lists the events that can change an outcome.
func (r *Rules) EventNames() []string { return r.names }

// Reads says whether events of a name can change an outcome.
func (r *Rules) Reads(name string) bool { return slices.Contains(r.names, name) }

// RanDuring says whether a batch arrived between the start and the stop.
func (r *Rules) RanDuring(batch int64) bool { return r.FirstBatch < batch && batch < r.LastBatch }

// Outcome is what one unit did in one experiment.
type Outcome struct {
	// Assignment is the one that stands, if the unit's ids have several.
	Assignment
	Status Status
	// Start is when the unit began to count.
	Start time.Time
	// ClosesAt is the end of its window, or zero.
	ClosesAt time.Time
	// Values follows Definition.Metrics, for a counted unit. Decimals make sums exact in any order.
	Values []decimal.NullDecimal
	// Crossover marks a unit whose ids were given different arms before they were linked.
	Crossover bool
	Digest    Digest

	rules *Rules
	// attributed counts the primary metric's events that arrived while the experiment ran.
	attributed int64
	leftOut    map[Status]int64
}

// Judge works out a unit's outcome from the assignments and events under all
// of its ids. Windows that end by maturedThrough are closed. The order of the
// rows does not matter.
func (r *Rules) Judge(unit string, assignments []Assignment, events []Event, maturedThrough time.Time) Outcome {
	o := r.begin(assignments, Digest{Under: r.prevailing(unit, assignments, events)}, events)
	o.count(events, maturedThrough)
	return o
}

// begin carries a digest on by the events that say whether and when a unit begins.
func (r *Rules) begin(assignments []Assignment, digest Digest, events []Event) Outcome {
	o := Outcome{Assignment: combined(assignments, digest.Under), Digest: digest, rules: r}
	o.Crossover = slices.ContainsFunc(assignments, func(a Assignment) bool { return a.Arm != o.Arm })
	for i := range events {
		e, opened := &events[i], o.Digest.Opened
		if e.Name == r.forced {
			o.Digest.Tester = true
		}
		if e.Name == r.opener && o.waits() && !e.Time.Before(o.At.Add(-Grace)) && !r.stoppedBy(e.Time) && (opened.IsZero() || e.Time.Before(opened)) {
			o.Digest.Opened = e.Time
		}
	}
	return o
}

// waits says whether the unit begins with a trigger or an exposure, and not with its assignment.
func (o *Outcome) waits() bool { return !o.Imported && (o.rules.Trigger != "" || o.AwaitsExposure) }

// count adds the metrics' events to a unit that has begun.
func (o *Outcome) count(events []Event, maturedThrough time.Time) {
	r, earlier := o.rules, o.Digest.Sums
	o.Status = o.enter(maturedThrough)
	o.Digest.Sums = make([]decimal.NullDecimal, len(r.metrics))
	copy(o.Digest.Sums, earlier)
	for i, metric := range r.metrics {
		o.Digest.Sums[i] = o.sum(metric, o.Digest.Sums[i], events)
	}
	if o.Status == Counted {
		o.Values = make([]decimal.NullDecimal, len(r.metrics))
		for i, metric := range r.metrics {
			o.Values[i] = o.measure(metric, o.Digest.Sums[i], i == 0)
		}
	}
	for i := range events {
		if event := &events[i]; event.Name == r.Metric && event.Batch > r.FirstBatch {
			if r.RanDuring(event.Batch) {
				o.attributed++
			}
			if reason := o.excludes(r.metrics[0], event); reason != "" {
				if o.leftOut == nil {
					o.leftOut = map[Status]int64{}
				}
				o.leftOut[reason]++
			}
		}
	}
}

// enter sets when the unit begins and ends, and says whether it counts.
func (o *Outcome) enter(maturedThrough time.Time) Status {
	r := o.rules
	o.Start = o.At
	switch {
	case o.Digest.Tester:
		return Tester
	case !o.Imported && r.stoppedBy(o.At):
		return AfterStop
	case o.waits() && o.Digest.Opened.IsZero():
		return NotExposed
	case o.Digest.Opened.After(o.At):
		o.Start = o.Digest.Opened
	}
	if r.Window == 0 {
		return Counted
	}
	o.ClosesAt = o.Start.Add(time.Duration(r.Window)).Truncate(time.Microsecond)
	switch {
	case o.Imported:
		return Counted
	case r.StoppedAt != nil && o.ClosesAt.After(*r.StoppedAt):
		return OpenAtStop
	case o.ClosesAt.After(maturedThrough):
		return Pending
	}
	return Counted
}

func (r *Rules) stoppedBy(t time.Time) bool { return r.StoppedAt != nil && !t.Before(*r.StoppedAt) }

// excludes says why one of a metric's events is left out, or "".
func (o *Outcome) excludes(metric experiment.Metric, event *Event) Status {
	switch {
	case event.Time.Before(o.At.Add(-Grace)):
		return BeforeAssignment
	case o.rules.stoppedBy(event.Time):
		return AfterStop
	case o.Status != Counted && o.Status != Pending:
		return o.Status
	case event.Time.Before(o.Start.Add(-Grace)):
		return BeforeExposure
	case !o.ClosesAt.IsZero() && event.Time.After(o.ClosesAt):
		return AfterWindow
	case metric.Type == experiment.Value && event.Value == nil:
		return NoValue
	case metric.Type == experiment.Value && event.FromClient && metric.Cap == nil:
		return ClientValue
	}
	return ""
}

var converted = decimal.NewNullDecimal(decimal.New(1, 0))

// sum adds a metric's events to an earlier sum, which is invalid until one counts.
func (o *Outcome) sum(metric experiment.Metric, sum decimal.NullDecimal, events []Event) decimal.NullDecimal {
	for i := range events {
		if event := &events[i]; event.Name == metric.Name && o.excludes(metric, event) == "" {
			if metric.Type == experiment.Conversion {
				return converted
			}
			sum = decimal.NewNullDecimal(sum.Decimal.Add(decimal.NewFromFloat(*event.Value)))
		}
	}
	return sum
}

func (o *Outcome) measure(metric experiment.Metric, sum decimal.NullDecimal, primary bool) decimal.NullDecimal {
	// A file's value may hold the same sales as the events, so it replaces them. Its lack of a conversion does not.
	if primary && o.ImportedOutcome != nil && (metric.Type == experiment.Value || !sum.Valid) {
		sum = decimal.NewNullDecimal(decimal.NewFromFloat(*o.ImportedOutcome))
	}
	if sum.Valid && metric.Type == experiment.Value && metric.Cap != nil {
		limit := decimal.NewFromFloat(*metric.Cap)
		sum.Decimal = decimal.Min(decimal.Max(sum.Decimal, limit.Neg()), limit)
	}
	return decimal.NullDecimal{Decimal: sum.Decimal, Valid: sum.Valid || metric.Missing != experiment.MissingExclude}
}

// Cell gives the cell of a unit that has begun to count.
func (o *Outcome) Cell() Cell {
	cell := Cell{Period: o.Period, Arm: o.Arm}
	if o.Period >= DatedImport {
		cell.Day = DayOf(o.Start)
	}
	return cell
}
