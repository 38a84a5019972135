package analysis

import (
	"math"
	"time"

	"temper/internal/counting"
	"temper/internal/experiment"
)

// defaultMinDuration takes in every day of the week.
const defaultMinDuration = experiment.Duration(7 * experiment.OneDay)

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
		case tally.Period < counting.DatedImport:
			undated += tally.Entered
		case tally.Period == counting.DatedImport:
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
		span.left -= time.Duration(min(lastImported-firstImported+1, experiment.MaxDurationDays)) * experiment.OneDay
	}
	var covered time.Duration
	if firstLive != math.MaxInt32 {
		// The clock starts with the first unit, since wiring a page may take days.
		start := time.Unix(int64(firstLive)*int64(experiment.OneDay/time.Second), 0).UTC()
		if at := s.Experiment.StartedAt; at != nil && counting.DayOf(*at) == firstLive {
			start = *at
		}
		end := settingOr(s.Experiment.StoppedAt, s.Now)
		span.live = s.Experiment.RanBetween(start, end)
		// Outcomes lag by the window, and min_duration is about the days that they cover.
		window := time.Duration(s.Experiment.Window)
		covered = s.Experiment.RanBetween(start, end.Add(-window))
		if enough := s.Experiment.AfterRunning(start, span.left); span.left > covered && !enough.IsZero() && s.Experiment.State != experiment.Stopped {
			span.ripeAt = enough.Add(window)
		}
	}
	span.left = max(span.left, covered) - covered
	return span
}
