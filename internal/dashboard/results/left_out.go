package results

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"temper/internal/counting"
)

type leftOutRow struct {
	Count        int64
	What, Reason string
}

var leftOutReasons = map[counting.Status]string{
	counting.Unassigned:        "from a unit with no arm here",
	counting.BeforeAssignment:  "from before the unit got its arm",
	counting.BeforeExposure:    "from before the unit saw its arm",
	counting.AfterWindow:       "from after the unit's window",
	counting.BeforeWindow:      "from before the unit's window",
	counting.NotMatching:       "not meeting the metric's condition",
	counting.OutsideAudience:   "from outside the audience",
	counting.AfterStop:         "from after the stop",
	counting.NotRead:           "no metric has this name",
	counting.AlreadyExposed:    "the unit had begun before it",
	counting.Halted:            "from while the experiment was halted",
	counting.Pending:           "not yet, as the window is still open",
	counting.NoValue:           "with no value",
	counting.ClientValue:       "sent with a client key, whose values count only under a cap",
	counting.NotExposed:        "not exposed to an arm",
	counting.Tester:            "marked as a tester's",
	counting.OpenAtStop:        "with a window still open at the stop",
	counting.ArmRetired:        "cut short when the arm was retired",
	counting.Repeat:            "already sent under another id or key",
	counting.NotFromServer:     "sent with a client key, where only a server's count",
	counting.NoRate:            "in a currency that has no rate",
	counting.Robot:             "with too many events to be a person",
	counting.Placeholder:       "under a placeholder such as “undefined”",
	counting.SharedID:          "under an id that many people share",
	counting.InOtherExperiment: "counted in another experiment of the group",
	"crawler":                  "from crawlers",
}

func listLeftOut(what string, counts map[string]int64) (rows []leftOutRow) {
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		if counts[reason] > 0 {
			rows = append(rows, leftOutRow{counts[reason], what, reasonInWords(counting.Status(reason))})
		}
	}
	return rows
}

// reasonInWords says why an event or a unit is left out.
func reasonInWords(status counting.Status) string {
	return cmp.Or(leftOutReasons[status], strings.ReplaceAll(string(status), "_", " "))
}
