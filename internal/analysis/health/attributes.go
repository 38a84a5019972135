package health

import (
	"slices"
	"strings"

	"temper/internal/analysis/prose"
	"temper/internal/counting"
	"temper/internal/experiment"
)

// requestsBeforeAttribute is how many may come without an attribute, or events without a property, before its check fails.
const requestsBeforeAttribute = 20

// checkAttributes gives one check if the definition names any.
func (l Liveness) checkAttributes(e experiment.Experiment, units int64) []Check {
	named := e.Attributes()
	if len(named) == 0 {
		return nil
	}
	outside := l.TurnedAway[string(counting.OutsideAudience)]
	admitted := max(units, l.Totals.Live) + l.Totals.UnitsLeftOut[string(counting.NotExposed)]
	missing := slices.DeleteFunc(named, func(name string) bool { return l.Totals.Attributes[name] > 0 })
	check := Check{Check: "attributes", OK: true, Detail: "Every attribute that the definition names has arrived."}
	switch {
	case len(missing) > 0 && admitted+outside < requestsBeforeAttribute:
		check.Detail = "Waiting for the first unit with " + strings.Join(missing, " and ") + "."
	case len(missing) > 0:
		check.OK, check.Detail = false, "No unit has come with the attribute "+strings.Join(missing, " or ")+
			". Check the spelling, and send it with every request for an arm. In an audience, text needs quotes."
	case admitted == 0 && outside >= unitsBeforeFirstEvent:
		check.OK, check.Detail = false, prose.Sprintf("The audience has refused all %d requests. Check its values' letter case, and that numbers are not sent as text.", outside)
	}
	return []Check{check}
}

// checkProperties gives one check if any metric has a where.
func (l Liveness) checkProperties(e experiment.Experiment) []Check {
	metrics := e.Metrics()
	if !slices.ContainsFunc(metrics, func(m experiment.Metric) bool { return m.Where != "" }) {
		return nil
	}
	var faults []string
	for i, metric := range metrics {
		events := l.Totals.Properties[i]
		for _, name := range experiment.Condition(metric.Where).Names() {
			if events[""] >= requestsBeforeAttribute && events[name] == 0 {
				faults = append(faults, prose.Sprintf("None of the %d %q events has the property %s.", events[""], metric.Event, name))
			}
		}
	}
	if len(faults) == 0 {
		return []Check{{Check: "properties", OK: true, Detail: "No property that a metric reads is missing from all of its events."}}
	}
	return []Check{{Check: "properties", Detail: strings.Join(slices.Compact(faults), " ") + " Check the spelling, and that it is not nested. In a where, text needs quotes."}}
}
