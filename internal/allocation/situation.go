package allocation

import "time"

// Cell says which units a tally covers.
type Cell struct {
	// Period is the policy version under which live units were assigned, from 1.
	// It is DatedImport for imported units with times, whose period is their
	// Day, and a negative number of its own for each file without times.
	Period int32
	// Day is the UTC day on which the units began to count, in days since 1970.
	// It is 0 for files without times.
	Day int32
	// Arm is an index into the arms, or into the points and then the imported points.
	Arm int32
}

// DatedImport is the Period of units imported with times.
const DatedImport int32 = 0

// DayOf gives the Day of a time.
func DayOf(t time.Time) int32 { return int32(t.Unix() / int64(oneDay/time.Second)) }

// Moments sums up one metric's outcomes. A conversion is an outcome of 1.
type Moments struct {
	Units int64
	Sum   float64
	// Spread is the sum of squared distances from the mean.
	Spread float64
}

// Tally is what the units of one cell did.
type Tally struct {
	Cell
	// Entered counts every unit that has begun to count, with or without an outcome.
	Entered int64
	// Pending counts those of them whose window is open, or was at the stop.
	Pending int64
	// Metrics follows Definition.Metrics, and covers no pending unit.
	Metrics []Moments
}

// Policy is one version of the split.
type Policy struct {
	Version int32
	// Split holds each arm's or point's share of new units.
	Split []float64
}

// Situation is all that a decision may depend on.
type Situation struct {
	Experiment Experiment
	// Tallies is ordered by period, day and arm.
	Tallies []Tally
	// ImportedPoints holds, in the user's units, imported points that are not the experiment's own.
	ImportedPoints [][]float64
	// Policies holds every version so far, oldest first. It is empty at creation.
	Policies []Policy
	Now      time.Time
	// Change says in words what a person just did, if anything. A change publishes at once.
	Change string
}

// Decision is the policy and the report that follow from a situation.
type Decision struct {
	// Publish says whether Split becomes a new version. It is true for the first policy.
	Publish bool
	// Split is the split in force after this decision.
	Split []float64
	// Reason says in words why the split moved.
	Reason string
	// Inputs is what the split was computed from, and is stored with it as JSON.
	Inputs any
	Report Report
	// ReviewAt is when the report will change with no new data, or zero for never.
	ReviewAt time.Time
}
