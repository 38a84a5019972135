package experiment

import (
	"cmp"
	"fmt"
	"slices"
)

// Metric says how events become a unit's outcome, and how that is judged.
type Metric struct {
	Measurement
	// Name is given where the event's name would not tell the metric from others.
	Name      string    `json:"name,omitzero"`
	Type      Type      `json:"type,omitzero"`
	Direction Direction `json:"direction,omitzero"`
	Guardrail bool      `json:"guardrail,omitzero"`
	// MaxHarm is the harm to a guardrail, as a share of the control's figure, that a winner must rule out.
	MaxHarm *float64 `json:"max_harm,omitzero"`
}

// Metrics lists the primary metric and then the secondary ones.
func (d Definition) Metrics() []Metric {
	primary := Metric{Measurement: d.Measurement, Type: Value, Direction: d.Direction}
	if d.Type.Converts() {
		primary.Type = Conversion
	} else if d.Type == Count {
		primary.Type = Count
	}
	return append([]Metric{primary}, d.Secondary...)
}

// Title is what a sentence calls the metric.
func (m Metric) Title() string {
	switch {
	case m.Name != "" || m.Per == "":
		return cmp.Or(m.Name, m.Event)
	case m.Type == Value:
		return m.Event + " value per " + m.Per
	}
	return m.Event + " per " + m.Per
}

// checkEvents checks the fields that say which events the metric reads.
func (m Metric) checkEvents(at string) error {
	if err := checkCondition(at+"where", m.Where); err != nil || m.Per == "" {
		return err
	}
	switch {
	case m.Type == Conversion:
		return Invalid(at+"per", `divides a total; set "type" to "value" or "count"`)
	case m.Type == Count && m.Per == m.Event && m.Where == "":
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

func (m *Metric) normalize(at string) error {
	m.Type = impliedType(m.Type, m.Event, m.Per, m.Where)
	if err := cmp.Or(
		checkEventName(at+"metric", m.Event),
		OneOf(at+"type", &m.Type, Conversion, Value, Count),
		OneOf(at+"direction", &m.Direction, Higher, Lower),
		m.checkEvents(at),
		CheckName(at+"name", cmp.Or(m.Name, "none")),
	); err != nil {
		return err
	}
	const valueOnly = `belongs to a value metric; remove it or set "type": "value"`
	switch {
	case m.Source != "" && m.Source != FromAnyone && m.Source != FromServer:
		return OneOf(at+"source", &m.Source, FromAnyone, FromServer)
	case m.Type == Value:
		return cmp.Or(OneOf(at+"missing", &m.Missing, MissingZero, MissingExclude), checkCurrencies(at+"currencies", m.Currencies))
	case len(m.Currencies) > 0:
		return Invalid(at+"currencies", valueOnly)
	case m.Type == Count:
		return OneOf(at+"missing", &m.Missing, MissingZero, MissingExclude)
	case m.Cap != nil:
		return Invalid(at+"cap", valueOnly)
	case m.Missing != "":
		return Invalid(at+"missing", valueOnly)
	}
	return nil
}

func (d *Definition) normalizeSecondary() error {
	switch {
	case len(d.Secondary) > MaxSecondaryMetrics:
		return Invalid("secondary_metrics", "give at most %d, not %d", MaxSecondaryMetrics, len(d.Secondary))
	case slices.ContainsFunc(d.Secondary, func(m Metric) bool { return m.Guardrail }) && d.ControlArm() < 0:
		return d.needsControl("a guardrail compares each point with the control")
	}
	for i := range d.Secondary {
		metric, at := &d.Secondary[i], fmt.Sprintf("secondary_metrics[%d].", i)
		if err := metric.normalize(at); err != nil {
			return err
		}
		if err := metric.checkMaxHarm(at + "max_harm"); err != nil {
			return err
		}
		if slices.ContainsFunc(d.Secondary[:i], func(other Metric) bool { return other.Title() == metric.Title() && other.Type == metric.Type }) {
			return Invalid(at+"metric", `%q is listed twice as a %s metric; give each its own "name"`, metric.Title(), metric.Type)
		}
		if metric.Name != "" && slices.ContainsFunc(d.Secondary[:i], func(other Metric) bool { return other.Name == metric.Name }) {
			return Invalid(at+"name", "%q names an earlier metric too", metric.Name)
		}
	}
	return nil
}

func (m Metric) checkMaxHarm(field string) error {
	switch {
	case m.MaxHarm == nil:
		return nil
	case !m.Guardrail:
		return Invalid(field, `belongs to a guardrail; remove it or set "guardrail": true`)
	case !(*m.MaxHarm > 0 && *m.MaxHarm <= 1):
		return Invalid(field, "must be a fraction above 0 and at most 1, such as 0.1 for 10%%")
	}
	return nil
}
