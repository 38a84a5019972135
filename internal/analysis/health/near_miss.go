package health

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"

	"temper/internal/analysis/prose"
	"temper/internal/experiment"
)

// SeenName is the name of some events that arrived since an experiment's start.
type SeenName struct {
	Name     string
	Events   int64
	LastSeen time.Time
}

// checkNames has a check only where events come under a name that is almost one which the experiment reads.
func (l Liveness) checkNames(e experiment.Experiment) []Check {
	const mostFaults = 3
	var faults []string
	read := e.EventNames()
	for _, wanted := range read {
		var right SeenName
		if at := slices.IndexFunc(l.Names, func(seen SeenName) bool { return seen.Name == wanted }); at >= 0 {
			right = l.Names[at]
		}
		for _, seen := range l.Names {
			// Once the right name comes, a similar one is most likely another event, and a sender that was mended is forgiven.
			miss := right.Events == 0 && oneSlipApart(seen.Name, wanted) ||
				right.Events > 0 && l.Now.Sub(seen.LastSeen) < longestSilence && noticeable(seen.Events, right.Events) && folded(seen.Name) == folded(wanted)
			if miss && !slices.Contains(read, seen.Name) && len(faults) < mostFaults {
				faults = append(faults, prose.Sprintf("Events named %q arrive, and this experiment reads %q.", seen.Name, wanted))
			}
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return []Check{{Check: "event_names", Detail: strings.Join(faults, " ") + " Names must match exactly, so those events do not count."}}
}

// folded drops letter case, and all that is no letter or digit.
func folded(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// oneSlipApart says whether one name may be a slip for another. Names that differ in a digit, such as step_1 and step_2, are meant to.
func oneSlipApart(a, b string) bool {
	const shortest = 5
	a, b = folded(a), folded(b)
	if a == b || min(len(a), len(b)) < shortest || len(a) > len(b)+1 || len(b) > len(a)+1 {
		return a == b
	}
	sorted := func(name string) []rune { return slices.Sorted(slices.Values([]rune(name))) }
	digits := func(name string) []rune {
		return slices.DeleteFunc([]rune(name), func(r rune) bool { return !unicode.IsDigit(r) })
	}
	distance := levenshtein.ComputeDistance(a, b)
	swapped := distance == 2 && slices.Equal(sorted(a), sorted(b))
	return (distance == 1 || swapped) && slices.Equal(digits(a), digits(b))
}
