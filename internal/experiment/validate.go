package experiment

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on a definition.
const (
	MaxArms             = 50
	MaxSecondaryMetrics = 10
	maxArmValueBytes    = 16 << 10
	maxDescriptionRunes = 2000
	MaxTesters          = 100
)

var keyPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// CheckKey refuses what cannot be the key of an experiment or a group.
func CheckKey(field, key string) error {
	if !keyPattern.MatchString(key) {
		return Invalid(field, "must be 1 to 100 letters, digits, dots, dashes or underscores, starting with a letter or digit")
	}
	return nil
}

// Normalize fills in a definition's defaults, and refuses it if it is not valid.
func (d *Definition) Normalize() error {
	d.trimEventNames()
	if d.Type = impliedType(d.Type, d.Metric, d.Per, d.Where); d.Per != "" && d.Type == Logistic {
		return Invalid("per", `makes a ratio, which is no yes or no; remove it or set "type": "linear"`)
	}
	if err := cmp.Or(CheckKey("key", d.Key), d.Model.Normalize()); err != nil {
		return err
	}
	primary := d.Metrics()[0]
	if err := primary.normalize(""); err != nil {
		return err
	}
	d.Direction, d.Missing = primary.Direction, primary.Missing
	if d.Goal == "" && len(d.Arms) > 0 && d.Arms[0].Weight != nil {
		d.Goal, d.goalFromWeights = Fixed, true
	}
	return cmp.Or(
		OneOf("state", &d.State, Running, Draft, Paused, Halted, Stopped),
		OneOf("goal", &d.Goal, Learn, PickWinner, Earn, Fixed),
		Within("min_effect", d.MinEffect, 0, 1),
		Within("horizon", d.Horizon, 1, 1e12),
		Within("traffic_percent", d.TrafficPercent, 0, 100),
		d.checkTexts(),
		d.checkAttributes(),
		d.checkRollout(),
		d.normalizeSecondary(),
		d.checkNamedArms(),
		d.Group.check(),
	)
}

// Normalize fills in a model's defaults, and refuses it if it is not valid.
func (m *Model) Normalize() error {
	if m.Alpha != nil && m.Rho != nil {
		return Invalid("rho", "give alpha or rho, not both")
	}
	err := cmp.Or(
		OneOf("type", &m.Type, Conversion, Value, Count, Linear, Logistic),
		Within("alpha", m.Alpha, 0.001, 1),
		Within("rho", m.Rho, 0, 1e9),
		Within("lambda", m.Lambda, 0, 1e6),
	)
	switch {
	case err != nil:
		return err
	case m.Lambda != nil && *m.Lambda == 0:
		return Invalid("lambda", `must be above 0; for a split that never moves use "goal": "fixed"`)
	case !m.Type.OnPoints():
		err = m.normalizeArms()
	case len(m.Arms) > 0:
		err = Invalid("arms", "a %s experiment has factors in place of arms", m.Type)
	default:
		err = m.normalizeCurve()
	}
	if err != nil || m.MinShare == nil {
		return err
	}
	return Within("min_share", m.MinShare, 0, 1/float64(len(m.ServedArms())))
}

// ServedArms lists the named arms, or a curve's points as arms.
func (m Model) ServedArms() []Arm {
	if !m.Type.OnPoints() {
		return m.Arms
	}
	var arms []Arm
	for _, point := range m.Points() {
		arm := m.PointArm(point)
		arm.Retired = slices.Contains(m.RetiredPoints, arm.Key)
		arms = append(arms, arm)
	}
	return arms
}

func (m *Model) normalizeArms() error {
	const curveOnly = `belongs to a curve; remove it, or set "type" to "linear" or "logistic"`
	switch {
	case len(m.Factors) > 0:
		return Invalid("factors", curveOnly)
	case m.Terms != "":
		return Invalid("terms", curveOnly)
	case m.NoiseSD != nil:
		return Invalid("noise_sd", curveOnly)
	case m.Payoff != "":
		return Invalid("payoff", logisticOnly)
	case len(m.Control) > 0:
		return Invalid("control", "belongs to a curve; of named arms, the first is the control")
	case len(m.RetiredPoints) > 0:
		return Invalid("retired_points", `belongs to a curve; give a named arm "retired": true`)
	case m.Prior != nil:
		return Invalid("prior", "belongs on each arm")
	case len(m.Arms) < 2 || len(m.Arms) > MaxArms:
		return Invalid("arms", "give 2 to %d arms, not %d", MaxArms, len(m.Arms))
	case m.Arms[0].Retired:
		return Invalid("arms[0].retired", "the control cannot be retired; stop the experiment and ship another arm")
	}
	weighted, openWeight := m.Arms[0].Weight != nil, 0.0
	for i := range m.Arms {
		arm, at := &m.Arms[i], fmt.Sprintf("arms[%d].", i)
		if err := arm.normalize(at, m.Type); err != nil {
			return err
		}
		// Imports match arms in any letter case.
		if slices.ContainsFunc(m.Arms[:i], func(other Arm) bool { return strings.EqualFold(other.Key, arm.Key) }) {
			return Invalid(at+"key", "%q names an earlier arm too; give each arm its own key", arm.Key)
		}
		if (arm.Weight != nil) != weighted {
			return Invalid(at+"weight", "give a weight to every arm or to none")
		}
		if weighted && !arm.Retired {
			openWeight += *arm.Weight
		}
	}
	if weighted && openWeight == 0 {
		return Invalid("arms", "give at least one arm that is not retired a weight above 0")
	}
	return nil
}

func (a *Arm) normalize(at string, model Type) error {
	if err := cmp.Or(CheckName(at+"key", a.Key), Within(at+"weight", a.Weight, 0, 1e9)); err != nil {
		return err
	}
	if a.Weight != nil && *a.Weight > 0 && *a.Weight < 1e-9 {
		return Invalid(at+"weight", "must be 0 or at least 1e-9")
	}
	if len(a.Value) > 0 {
		if err := a.Value.Compact(); err != nil {
			return Invalid(at+"value", "not valid JSON: %v", err)
		}
	}
	if len(a.Value) == 0 || a.Value.Kind() == jsontext.KindNull {
		a.Value = nil
	}
	switch {
	case len(a.Value) > maxArmValueBytes:
		return Invalid(at+"value", "is %d bytes; the limit is %d", len(a.Value), maxArmValueBytes)
	case model != Conversion && a.Prior != nil:
		return Invalid(at+"prior", "only a conversion experiment's arms take a prior")
	case a.Prior == nil:
		return nil
	}
	return cmp.Or(Within(at+"prior.a", &a.Prior.A, 0.01, 1e9), Within(at+"prior.b", &a.Prior.B, 0.01, 1e9))
}

func (m *Metric) normalize(at string) error {
	m.Type = impliedType(m.Type, m.Name, m.Per, m.Where)
	if err := cmp.Or(
		checkEventName(at+"metric", m.Name),
		OneOf(at+"type", &m.Type, Conversion, Value, Count),
		OneOf(at+"direction", &m.Direction, Higher, Lower),
		m.checkEvents(at),
		CheckName(at+"name", cmp.Or(m.Label, "none")),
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
		if metric.Label != "" && slices.ContainsFunc(d.Secondary[:i], func(other Metric) bool { return other.Label == metric.Label }) {
			return Invalid(at+"name", "%q names an earlier metric too", metric.Label)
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

func (d *Definition) checkTexts() error {
	switch {
	case utf8.RuneCountInString(d.Description) > maxDescriptionRunes || !storable(d.Description):
		return Invalid("description", "must be text of at most %d characters", maxDescriptionRunes)
	case d.Trigger == "":
		return nil
	case d.Trigger == d.Metric && d.Type.Converts() && d.Delay == 0 && d.Where == "":
		return Invalid("trigger", "is the metric too, so every counted unit would convert; name the event of seeing the change")
	}
	return checkEventName("trigger", d.Trigger)
}

// checkNamedArms checks the fields that refer to an arm by its key.
func (d *Definition) checkNamedArms() error {
	if len(d.Testers) > MaxTesters {
		return Invalid("testers", "give at most %d, not %d", MaxTesters, len(d.Testers))
	}
	if d.ShippedArm == "" && len(d.Testers) == 0 {
		return nil
	}
	arms := d.ServedArms()
	if d.ShippedArm != "" && ArmIndex(arms, d.ShippedArm) < 0 {
		return Invalid("shipped_arm", "%.100q is not one of the arms", d.ShippedArm)
	}
	for unit, arm := range d.Testers {
		if err := CheckID("testers", unit); err != nil {
			return err
		}
		if ArmIndex(arms, arm) < 0 {
			return Invalid("testers", "%.100q is not one of the arms", arm)
		}
	}
	return nil
}

// ArmIndex finds the arm with a key, or gives −1.
func ArmIndex(arms []Arm, key string) int {
	return slices.IndexFunc(arms, func(arm Arm) bool { return arm.Key == key })
}

// FixedSplit is the split of the goal fixed: by weight, or even, over the arms that are not retired.
func (m Model) FixedSplit() []float64 {
	arms := m.ServedArms()
	split, total := make([]float64, len(arms)), 0.0
	for _, k := range ActiveArms(arms) {
		split[k] = SettingOr(arms[k].Weight, 1)
		total += split[k]
	}
	for k := range split {
		split[k] /= total
	}
	return split
}

// ActiveArms lists the indexes of the arms that are not retired.
func ActiveArms(arms []Arm) (active []int) {
	for k, arm := range arms {
		if !arm.Retired {
			active = append(active, k)
		}
	}
	return active
}

func (g *Group) check() error {
	if g == nil {
		return nil
	}
	if !(0 <= g.From && g.From < g.To && g.To <= 100) {
		return Invalid("group", `give the experiment its part of the group, with 0 ≤ from < to ≤ 100, such as "from": 0, "to": 50`)
	}
	return CheckKey("group.key", g.Key)
}

// Overlaps says whether one unit could be admitted under both.
func (g Group) Overlaps(other Group) bool {
	return g.Key == other.Key && g.From < other.To && other.From < g.To
}

// OneOf refuses a value that is not listed. An empty one becomes the first.
func OneOf[T ~string](field string, value *T, allowed ...T) error {
	*value = cmp.Or(*value, allowed[0])
	if slices.Contains(allowed, *value) {
		return nil
	}
	return Invalid(field, "%.40q is not one of %q", *value, allowed)
}

// Within refuses a value outside a range. A nil one passes.
func Within[T int64 | float64](field string, value *T, least, most T) error {
	if value != nil && (math.IsNaN(float64(*value)) || *value < least || *value > most) {
		return Invalid(field, "must be from %v to %v, not %v", least, most, *value)
	}
	return nil
}
