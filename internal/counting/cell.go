package counting

import (
	"cmp"
	"time"

	"temper/internal/allocation"
	"temper/internal/experiment"
)

// Cell says which units a tally covers.
type Cell struct {
	Source allocation.Source
	// Period is the policy version under which live units were assigned, from 1. Units from files have none.
	Period int32
	// Day is the UTC day on which the units began to count, in days since 1970. Units without times have none.
	Day int32
	// Stratum says which of the period's splits applied.
	Stratum int32
	// Arm is an index into the arms, or into the points and then the imported points.
	Arm int32
}

// DayOf gives the Day of a time.
func DayOf(t time.Time) int32 { return int32(t.Unix() / int64(experiment.OneDay/time.Second)) }

// StartOf gives the midnight at which a Day begins.
func StartOf(day int32) time.Time { return time.Unix(0, 0).UTC().AddDate(0, 0, int(day)) }

// Compare gives the order in which cells are listed.
func (c Cell) Compare(other Cell) int {
	return cmp.Or(
		cmp.Compare(c.Source, other.Source), cmp.Compare(c.Period, other.Period), cmp.Compare(c.Day, other.Day),
		cmp.Compare(c.Stratum, other.Stratum), cmp.Compare(c.Arm, other.Arm))
}

// Group is the cell without its arm. Arms are compared only within one.
func (c Cell) Group() Cell {
	c.Arm = 0
	return c
}

// Live says whether Temper assigned the units itself.
func (c Cell) Live() bool { return c.Source == allocation.Live }

// Dated says whether the units have a Day.
func (c Cell) Dated() bool { return c.Source.Dated() }

// SameDay says whether two cells differ only in their stratum and arm.
func (c Cell) SameDay(other Cell) bool {
	return c.Source == other.Source && c.Period == other.Period && c.Day == other.Day
}

// SameSplit says whether one policy assigned the units of both cells. A file's may have changed from day to day.
func (c Cell) SameSplit(other Cell) bool {
	return c.Source == other.Source && c.Period == other.Period && (c.Live() || c.Day == other.Day)
}
