package experiment

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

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

// ArmIndex finds the arm with a key, or gives −1.
func ArmIndex(arms []Arm, key string) int {
	return slices.IndexFunc(arms, func(arm Arm) bool { return arm.Key == key })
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
