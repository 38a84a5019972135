package allocation

import (
	"math"
	"time"
)

// defaultMinDuration takes in every day of the week.
const defaultMinDuration = Duration(7 * oneDay)

// runSpan is how long an experiment has gathered data, against its min_duration.
type runSpan struct {
	// live is the time that it has run since the first live unit, and left what min_duration still asks for.
	live, left time.Duration
	// ripeAt is when left runs out, if the passing of time can do that.
	ripeAt time.Time
}

func (s Situation) runSpan() runSpan {
	var undated, dated int64
	firstLive, firstImported, lastImported := int32(math.MaxInt32), int32(math.MaxInt32), int32(math.MinInt32)
	for i := range s.Tallies {
		switch tally := &s.Tallies[i]; {
		case tally.Entered == 0:
		case tally.Period < DatedImport:
			undated += tally.Entered
		case tally.Period == DatedImport:
			dated += tally.Entered
			firstImported, lastImported = min(firstImported, tally.Day), max(lastImported, tally.Day)
		default:
			dated += tally.Entered
			firstLive = min(firstLive, tally.Day)
		}
	}

	wanted := time.Duration(settingOr(s.Experiment.MinDuration, defaultMinDuration))
	if undated > dated {
		wanted = 0
	}
	span := runSpan{left: wanted}
	if firstImported <= lastImported {
		span.left -= time.Duration(min(lastImported-firstImported+1, maxDurationDays)) * oneDay
	}
	var covered time.Duration
	if firstLive != math.MaxInt32 {
		// The clock starts with the first unit, since wiring a page may take days.
		start := time.Unix(int64(firstLive)*int64(oneDay/time.Second), 0).UTC()
		if at := s.Experiment.StartedAt; at != nil && DayOf(*at) == firstLive {
			start = *at
		}
		end := settingOr(s.Experiment.StoppedAt, s.Now)
		span.live = s.Experiment.ranBetween(start, end)
		// Outcomes lag by the window, and min_duration is about the days that they cover.
		window := time.Duration(s.Experiment.Window)
		covered = s.Experiment.ranBetween(start, end.Add(-window))
		if enough := s.Experiment.afterRunning(start, span.left); span.left > covered && !enough.IsZero() && s.Experiment.State != Stopped {
			span.ripeAt = enough.Add(window)
		}
	}
	span.left = max(span.left, covered) - covered
	return span
}

// afterRunning gives the time at which it has run for so long since start, or zero if a pause still keeps it from that.
func (e Experiment) afterRunning(start time.Time, length time.Duration) time.Time {
	for i := 0; i < len(e.Pauses) && e.Pauses[i].Before(start.Add(length)); i += 2 {
		if i+1 == len(e.Pauses) {
			return time.Time{}
		}
		if resumed := e.Pauses[i+1]; resumed.After(start) {
			start, length = resumed, length-max(e.Pauses[i].Sub(start), 0)
		}
	}
	return start.Add(length)
}

// ranBetween gives the time from start to end, less its pauses.
func (e Experiment) ranBetween(start, end time.Time) time.Duration {
	length := max(end.Sub(start), 0)
	within := func(t time.Time) time.Duration { return min(max(t.Sub(start), 0), length) }
	ran := length
	for i, edge := range e.Pauses {
		if rest := length - within(edge); i%2 == 0 {
			ran -= rest
		} else {
			ran += rest
		}
	}
	return ran
}
