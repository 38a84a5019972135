package allocation

import (
	"slices"
	"time"

	"temper/internal/experiment"
	"temper/internal/expression"
)

// Assignment says that an id was given an arm. Each id of a person has its own.
type Assignment struct {
	Unit       string
	Experiment int32
	Arm        int32
	// Period is the policy version under which the arm was picked. An import's is 0 or less.
	Period int32
	// Stratum says which of that version's splits applied.
	Stratum int32
	At      time.Time
	// AwaitsExposure marks an id that got its arm without being shown it.
	AwaitsExposure bool
	FromClient     bool
	// Yielded marks an arm that was never shown, and gave way at a login to one that was.
	Yielded bool
	// Imported marks a unit that a file assigned, to which no trigger applies.
	Imported bool
	// ImportedOutcome is nil unless a file gave one, as it may for a live unit too.
	ImportedOutcome *float64
	File            FileData
	// Attributes holds those that the definition named at the time.
	Attributes expression.Stored
	// Batch numbers the commit that stored the assignment.
	Batch int64
}

// FileData is what files say of a unit beside its primary outcome.
type FileData struct {
	// Exposure marks a unit whose outcomes come from its events, as a live unit's do.
	Exposure bool `json:"exposure,omitzero"`
	// Units is how many units a row of counts stands for, or 0. Its outcomes are then the conversions among them.
	Units int64 `json:"units,omitzero"`
	// Metrics holds the secondary metrics that were given, by counting.FileKey. It is nil for an empty cell.
	Metrics map[string]*float64 `json:"metrics,omitempty"`
}

// HasFinalOutcomes says whether a file gave the unit with its outcomes, so that it waits for no window.
func (a *Assignment) HasFinalOutcomes() bool { return a.Imported && !a.File.Exposure }

// Assignments holds one person's, in the order of their ids: the user's own, and then the others as they joined.
// Serving and counting both read it by the methods here, so the arm that is served is the arm that counts.
type Assignments []Assignment

// Gather lists the assignments of a person's ids.
func Gather(ids []string, byID map[string]Assignments) (all Assignments) {
	if len(ids) == 1 {
		return byID[ids[0]]
	}
	for _, id := range ids {
		all = append(all, byID[id]...)
	}
	return all
}

// In keeps those of one experiment.
func (all Assignments) In(id int32) (in Assignments) {
	for i := range all {
		if all[i].Experiment == id {
			in = append(in, all[i])
		}
	}
	return in
}

// Standing gives the one of an experiment's assignments whose arm is the person's.
func (all Assignments) Standing() Assignment {
	return all[max(0, slices.IndexFunc(all, func(a Assignment) bool { return !a.Yielded }))]
}

// First gives the earliest of an experiment's assignments.
func (all Assignments) First() Assignment {
	return slices.MinFunc(all, func(a, b Assignment) int { return a.At.Compare(b.At) })
}

// awaitExposure says whether none of an experiment's assignments was made in order to show the arm.
func (all Assignments) awaitExposure() bool {
	return !slices.ContainsFunc(all, func(a Assignment) bool { return !a.AwaitsExposure })
}

// Membership is an experiment's place in a group of exclusive ones.
type Membership struct {
	// Group is empty for an experiment that is in none.
	Group string
	// Until is when the experiment stopped, which frees its units, or nil.
	Until *time.Time
}

// MembershipOf gives an experiment's place in its group.
func MembershipOf(group *experiment.Group, stoppedAt *time.Time) Membership {
	if group == nil {
		return Membership{Until: stoppedAt}
	}
	return Membership{group.Key, stoppedAt}
}

// BarredFrom says whether, at a time, the person was already in another experiment of this one's group.
// The hash keeps one id out of two, but a person's ids hash to different places.
func (all Assignments) BarredFrom(id int32, at time.Time, membershipOf func(id int32) Membership) bool {
	group := membershipOf(id).Group
	return group != "" && slices.ContainsFunc(all, func(a Assignment) bool {
		other := membershipOf(a.Experiment)
		earlier := a.At.Before(at) || a.At.Equal(at) && a.Experiment < id
		return a.Experiment != id && other.Group == group && !a.Imported && earlier && (other.Until == nil || other.Until.After(at))
	})
}
