package analysis

import (
	"slices"
	"time"

	"temper/internal/allocation"
	"temper/internal/counting"
	"temper/internal/experiment"
)

// Retrace gives the history that the units imported with times would have had, at the end of up to so many of their days.
// An entry's shares are those of the units since the entry before.
func Retrace(in Input, most int) (entries []HistoryEntry, err error) {
	imported := slices.DeleteFunc(slices.Clone(in.Tallies), func(tally counting.Tally) bool { return tally.Source != allocation.DatedFiles })
	// What segments share is tallied only for all days together, so an earlier day cannot use it.
	in.Attributes = nil
	var ends []int
	for i, tally := range imported {
		if i+1 == len(imported) || imported[i+1].Day != tally.Day {
			ends = append(ends, i+1)
		}
	}
	from, stride := 0, (len(ends)+most-1)/most
	for i, end := range ends {
		if i > 0 && (len(ends)-1-i)%stride != 0 {
			continue
		}
		in.Tallies, in.Now = imported[:end], time.Unix(int64(imported[end-1].Day+1)*int64(experiment.OneDay/time.Second), 0).UTC()
		a, err := fitMetrics(in)
		if err != nil {
			return nil, err
		}
		r := Report{Type: in.Experiment.Type, AsOf: in.Now, Alpha: a.primary.Alpha(), Arms: make([]ArmReport, len(a.arms))}
		for k, estimate := range a.primary.Estimates()[:len(a.arms)] {
			r.Arms[k].Key, r.Arms[k].Posterior = a.key(k), estimate.Posterior
		}
		var recent float64
		for _, tally := range imported[from:end] {
			recent += float64(tally.Entered)
		}
		for at, tally := range in.Tallies {
			if r.Units += tally.Metrics[0].Units; int(tally.Arm) >= len(r.Arms) {
				continue
			}
			if r.Arms[tally.Arm].Units += tally.Metrics[0].Units; at >= from {
				r.Arms[tally.Arm].Share += float64(tally.Entered) / max(recent, 1)
			}
		}
		entries, from = append(entries, r.HistoryEntry()), end
	}
	return entries, nil
}
