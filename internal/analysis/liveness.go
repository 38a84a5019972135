package analysis

import (
	"fmt"
	"strings"
	"time"

	"temper/internal/counting"
	"temper/internal/experiment"
)

const (
	// A working experiment at a rate of 0.5% has 0.7% odds of no event among this many units.
	unitsBeforeFirstEvent = 1000
	waitForFirstEvent     = time.Hour
	longestSilence        = experiment.OneDay
	leastWorkerPatience   = 30 * time.Second
)

// Liveness is what a stored report cannot know: what has happened around it since.
type Liveness struct {
	Now    time.Time
	Totals map[counting.Measure]int64
	// LastEventAt is when the worker last met an event of the primary metric from one of the units.
	LastEventAt *time.Time
	// LastPassAt is when a worker last finished a pass, and Interval its pause between passes.
	LastPassAt *time.Time
	Interval   time.Duration
	// OldestUntallied is when the oldest row that waits for the worker was stored.
	OldestUntallied *time.Time
	Recounting      bool
	// Failure is why the worker's last decision on this experiment failed.
	Failure string
}

// Complete adds to a stored report what was left out, and the checks that depend on the present.
func (l Liveness) Complete(e experiment.Experiment, report *Report) {
	report.Crossovers = l.Totals[counting.CrossoverMeasure]
	report.LeftOut = LeftOut{Events: l.totalsUnder(counting.EventsLeftOutPrefix), Units: l.totalsUnder(counting.UnitsLeftOutPrefix)}
	report.LeftOut.Events[string(counting.Unassigned)] = max(0, l.Totals[counting.ArrivedMeasure]-l.Totals[counting.AttributedMeasure])
	report.Health = append(report.Health, l.checkEvents(e, report.LeftOut), l.checkExposure(e, report.LeftOut), l.checkWorker(e))
}

func (l Liveness) totalsUnder(prefix string) map[string]int64 {
	totals := map[string]int64{}
	for measure, count := range l.Totals {
		if reason, ok := strings.CutPrefix(string(measure), prefix); ok && count > 0 {
			totals[reason] = count
		}
	}
	return totals
}

func (l Liveness) checkEvents(e experiment.Experiment, leftOut LeftOut) Check {
	check, units := Check{Check: "events_arriving", OK: true}, l.Totals[counting.LiveMeasure]
	switch {
	case e.State != experiment.Running || units == 0:
		check.Detail = "No live traffic is being counted, so no events are expected."
	case leftOut.Events[string(counting.ClientValue)] > 0 && leftOut.Events[string(counting.ClientValue)] == l.Totals[counting.AttributedMeasure]:
		check.OK = false
		check.Detail = fmt.Sprintf("Every %q event came with a client key, whose values count only under a cap. Send them with a server key.", e.Metric)
	case l.LastEventAt != nil:
		silence := l.Now.Sub(*l.LastEventAt)
		check.OK = silence < longestSilence
		check.Detail = fmt.Sprintf("The last %q event came %s ago.", e.Metric, roughly(silence))
	case units < unitsBeforeFirstEvent && l.Now.Sub(*e.StartedAt) < waitForFirstEvent:
		check.Detail = fmt.Sprintf("Waiting for the first %q event.", e.Metric)
	default:
		check.OK = false
		check.Detail = fmt.Sprintf("None of the %d units has sent a %q event. Check the event's name, and that it carries the id that was assigned.", units, e.Metric)
	}
	return check
}

func (l Liveness) checkExposure(e experiment.Experiment, leftOut LeftOut) Check {
	waiting := leftOut.Units[string(counting.NotExposed)]
	check := Check{Check: "exposure", OK: waiting == 0 || l.Totals[counting.LiveMeasure] > 0}
	switch {
	case waiting == 0:
		check.Detail = "No unit is waiting to be exposed."
	case check.OK:
		check.Detail = fmt.Sprintf("%d units count, and %d more were assigned and not exposed.", l.Totals[counting.LiveMeasure], waiting)
	case e.Trigger != "":
		check.Detail = fmt.Sprintf("%d units were assigned and none has sent the trigger %q, so none counts. Send it when the change is seen.", waiting, e.Trigger)
	default:
		check.Detail = fmt.Sprintf("%d units were assigned and none was exposed, so none counts. Report an exposure when the arm is shown.", waiting)
	}
	return check
}

func (l Liveness) checkWorker(e experiment.Experiment) Check {
	check, patience := Check{Check: "worker"}, max(leastWorkerPatience, 3*l.Interval)
	switch {
	case l.Failure != "":
		check.Detail = "The worker cannot update this report: " + l.Failure
	case l.Recounting:
		check.Detail = "The stored rows are being counted again after a change. The report follows when that is done."
	case l.OldestUntallied != nil && l.Now.Sub(*l.OldestUntallied) > patience:
		check.Detail = fmt.Sprintf("Rows stored %s ago are not counted yet. Check that a worker is running.", roughly(l.Now.Sub(*l.OldestUntallied)))
	case e.State != experiment.Stopped && l.LastPassAt != nil && l.Now.Sub(*l.LastPassAt) > patience:
		check.Detail = fmt.Sprintf("The worker last ran %s ago. Check that one is running.", roughly(l.Now.Sub(*l.LastPassAt)))
	default:
		check.OK, check.Detail = true, "The report is up to date."
	}
	return check
}

func roughly(span time.Duration) experiment.Duration {
	for _, unit := range []time.Duration{experiment.OneDay, time.Hour, time.Minute} {
		if span >= 2*unit {
			return experiment.Duration(span.Round(unit))
		}
	}
	return experiment.Duration(max(span, 0).Round(time.Second))
}
