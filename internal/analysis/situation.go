package analysis

import (
	"time"

	"temper/internal/allocation"
	"temper/internal/counting"
	"temper/internal/experiment"
)

// Situation is all that a decision may depend on.
type Situation struct {
	Experiment experiment.Experiment
	// Tallies is ordered by period, day and arm.
	Tallies []counting.Tally
	// Caps follows Definition.Metrics, and has the cap in force or 0. It may be nil.
	Caps []float64
	// ImportedPoints holds, in the user's units, imported points that are not the experiment's own.
	ImportedPoints [][]float64
	// Policies holds every version so far, oldest first. It is empty at creation.
	Policies []allocation.Policy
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
