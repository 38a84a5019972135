package allocation

import (
	"cmp"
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
	Source     Source
	// Period is the policy version under which a live unit's arm was picked.
	Period int32
	// Stratum says which of that version's splits applied.
	Stratum int32
	At      time.Time
	// AwaitsExposure marks an id that got its arm without being shown it.
	AwaitsExposure bool
	FromClient     bool
	// Yielded marks an arm that was never shown, and gave way at a login to one that was.
	Yielded bool
	// Import is the file that gave the assignment, or 0. An id may have one from each file, beside a live one.
	Import int32
	// FileRows is what that file says the unit did, which only counting reads. It is empty for an exposure.
	FileRows string
	// Attributes holds those that the definition named at the time.
	Attributes expression.Stored
	// Batch numbers the commit that stored the assignment.
	Batch int64
}

// Imported says that a file gave the assignment.
func (a Assignment) Imported() bool { return a.Source != Live }

// Assignments holds one person's, in the order of their ids: the user's own, and then the others as they joined.
// Those of one id start with the live one.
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
// Where a file only agrees with a live assignment, the unit is live.
func (all Assignments) Standing() Assignment {
	first := max(0, slices.IndexFunc(all, func(a Assignment) bool { return !a.Yielded }))
	live := slices.IndexFunc(all, func(a Assignment) bool { return !a.Yielded && !a.Imported() && a.Arm == all[first].Arm })
	return all[max(first, live)]
}

// BySource parts the live assignments from those of files, which it puts in the order of their imports.
func (all Assignments) BySource() (live, imported Assignments) {
	for _, a := range all {
		if a.Imported() {
			imported = append(imported, a)
		} else {
			live = append(live, a)
		}
	}
	slices.SortStableFunc(imported, func(a, b Assignment) int { return cmp.Compare(a.Import, b.Import) })
	return live, imported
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
		return a.Experiment != id && other.Group == group && !a.Imported() && earlier && (other.Until == nil || other.Until.After(at))
	})
}
