package experiment

import "cmp"

// Title is what a sentence calls the metric.
func (m Metric) Title() string {
	switch {
	case m.Label != "" || m.Per == "":
		return cmp.Or(m.Label, m.Name)
	case m.Type == Value:
		return m.Name + " value per " + m.Per
	}
	return m.Name + " per " + m.Per
}

// checkEvents checks the fields that say which events the metric reads.
func (m Metric) checkEvents(at string) error {
	if err := checkCondition(at+"where", m.Where); err != nil || m.Per == "" {
		return err
	}
	switch {
	case m.Type == Conversion:
		return Invalid(at+"per", `divides a total; set "type" to "value" or "count"`)
	case m.Type == Count && m.Per == m.Name && m.Where == "":
		return Invalid(at+"per", `would always give 1; set "type": "value" for the events' average value, or add "where" for the share that match`)
	case m.Missing == MissingExclude:
		return Invalid(at+"missing", "does not go with per, where a unit with no event already adds nothing")
	}
	return checkEventName(at+"per", m.Per)
}

// impliedType gives a ratio the only type that its events suggest, unless it has one.
func impliedType(given Type, event, per, where string) Type {
	switch {
	case given != "" || per == "":
		return given
	case per == event && where == "":
		return Value
	}
	return Count
}
