package counting

import (
	"cmp"
	"slices"
	"time"
)

// prevailing says under which of a unit's linked ids its assignment stands.
//
// The user's own stands, or else the earliest. But one that only awaited
// exposure yields to the one that was shown first: a page fetches arms that it
// never shows, and crediting them would dilute the lift.
func (r *Rules) prevailing(user string, assignments []Assignment, events []Event) string {
	if len(assignments) == 1 {
		return assignments[0].Unit
	}
	assignments = inOrder(assignments)
	stands := assignments[max(0, slices.IndexFunc(assignments, func(a Assignment) bool { return a.Unit == user }))]
	if stands.AwaitsExposure {
		shown := r.firstShown(stands, assignments, events)
		for _, other := range assignments {
			at, wasShown := shown[other.Unit]
			if first, found := shown[stands.Unit]; wasShown && (!found || at.Before(first)) {
				stands = other
			}
		}
	}
	return stands.Unit
}

// mayYield says whether the events could change which assignment prevails.
func (r *Rules) mayYield(assignments []Assignment, events []Event) bool {
	return len(assignments) > 1 && slices.ContainsFunc(assignments, func(a Assignment) bool { return a.AwaitsExposure }) &&
		slices.ContainsFunc(events, func(e Event) bool { return e.Name == r.opener })
}

// combined makes one assignment of the one under an id and those of the unit's other ids.
//
// The unit begins with the first of its ids whichever arms they got, since
// keeping early events only where the arms agree would favour the arm with more traffic.
func combined(assignments []Assignment, under string) Assignment {
	if len(assignments) == 1 {
		return assignments[0]
	}
	assignments = inOrder(assignments)
	stands := assignments[slices.IndexFunc(assignments, func(a Assignment) bool { return a.Unit == under })]
	for _, other := range assignments {
		stands.ImportedOutcome = cmp.Or(stands.ImportedOutcome, other.ImportedOutcome)
		if !stands.Imported && !other.Imported {
			stands.AwaitsExposure = stands.AwaitsExposure && other.AwaitsExposure
			if other.At.Before(stands.At) {
				stands.At = other.At
			}
		}
	}
	return stands
}

func inOrder(assignments []Assignment) []Assignment {
	return slices.SortedFunc(slices.Values(assignments), func(a, b Assignment) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Unit, b.Unit))
	})
}

// firstShown says when each id's assignment was first shown. An id with none of its own is served the shared one.
func (r *Rules) firstShown(shared Assignment, assignments []Assignment, events []Event) map[string]time.Time {
	shown, byID := map[string]time.Time{}, map[string]Assignment{}
	for _, a := range assignments {
		if byID[a.Unit] = a; !a.AwaitsExposure {
			shown[a.Unit] = a.At
		}
	}
	for _, event := range events {
		served, own := byID[event.Unit]
		if !own {
			served = shared
		}
		first, found := shown[served.Unit]
		if event.Name == r.opener && !event.Time.Before(served.At.Add(-Grace)) && (!found || event.Time.Before(first)) {
			shown[served.Unit] = event.Time
		}
	}
	return shown
}
