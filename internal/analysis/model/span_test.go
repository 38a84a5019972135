package model_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"temper/internal/allocation"
	"temper/internal/analysis/model"
	"temper/internal/counting"
	"temper/internal/experiment"
)

const day = experiment.OneDay

var start = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func TestMinDurationCountsOnlyDaysThatOutcomesCover(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(in *model.Input)
		left time.Duration
	}{
		"five of seven days": {func(*model.Input) {}, 2 * day},
		"a window":           {func(in *model.Input) { in.Experiment.Window = experiment.Duration(day) }, 3 * day},
		"a late first unit":  {func(in *model.Input) { in.Tallies[0].Day += 2 }, 4 * day},
		"a stop":             {func(in *model.Input) { in.Experiment.StoppedAt = new(start.Add(day)) }, 6 * day},
		"a pause": {func(in *model.Input) {
			in.Experiment.Pauses = []time.Time{start.Add(day), start.Add(4 * day)}
		}, 5 * day},
		"one imported day":     {func(in *model.Input) { in.Tallies[0].Source = allocation.DatedFiles }, 6 * day},
		"a file without times": {func(in *model.Input) { in.Tallies[0].Source = allocation.UndatedFile(0) }, 0},
	} {
		in := model.Input{Experiment: experiment.Experiment{StartedAt: &start}, Now: start.Add(5 * day)}
		in.Tallies = []counting.Tally{{Cell: counting.Cell{Period: 1, Day: counting.DayOf(start)}, Entered: 100}}
		c.edit(&in)
		assert.Equal(t, c.left, in.Span().Left, name)
	}
}
