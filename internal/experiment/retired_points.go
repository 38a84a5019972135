package experiment

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"temper/internal/robustbed/linear"
)

// normalizeRetired puts the retired points in the order of all points.
func (m *Model) normalizeRetired() error {
	if len(m.RetiredPoints) == 0 {
		return nil
	}
	arms, control := m.ServedArms(), m.ControlArm()
	for _, key := range m.RetiredPoints {
		if ArmIndex(arms, key) < 0 {
			return Invalid("retired_points", "%.100q is not one of the points, whose keys are like %q", key, arms[0].Key)
		}
	}
	switch {
	case control < 0:
		return m.needsControl("a retired point's units get the control")
	case arms[control].Retired:
		return Invalid("retired_points", "the control cannot be retired; stop the experiment and ship another point")
	}
	var rest []linear.PointTally
	m.RetiredPoints = nil
	for j, point := range m.Points() {
		if arms[j].Retired {
			m.RetiredPoints = append(m.RetiredPoints, arms[j].Key)
		} else {
			rest = append(rest, linear.PointTally{Point: point, Units: 1})
		}
	}
	if aliased := m.LinearModel().Fit(rest).Aliased; aliased >= 0 {
		return Invalid("retired_points", "the points that are left cannot measure %s; choose fewer terms, or stop the experiment", m.TermNames()[aliased])
	}
	return nil
}

// retireByArms lets a patch retire points as it would named arms, by turning its arms into retired_points.
func (m Model) retireByArms(fields jsonObject) error {
	var arms []Arm
	if err := DecodeJSON(fields["arms"], &arms); err != nil {
		return err
	}
	if _, both := fields["retired_points"]; both && len(arms) > 0 {
		return Invalid("arms", "give arms or retired_points, not both")
	}
	retired := slices.Clone(m.RetiredPoints)
	for i, arm := range arms {
		if !arm.Retired || arm.Prior != nil || arm.Weight != nil || len(arm.Value) > 0 {
			return Conflict(fmt.Sprintf("arms[%d]", i), `a point cannot be added or changed, only retired; give just its key and "retired": true`)
		}
		retired = append(retired, arm.Key)
	}
	if fields["arms"] = jsontext.Value("null"); len(arms) > 0 {
		fields["retired_points"] = mustJSON(retired)
	}
	return nil
}

// checkPointChange is CheckChange for what only a curve has.
func (d Definition) checkPointChange(next Definition, hasUnits bool) error {
	if hasUnits && slices.ContainsFunc(d.RetiredPoints, func(key string) bool { return !slices.Contains(next.RetiredPoints, key) }) {
		return Conflict("retired_points", "a retired point cannot return, since its units have seen the control")
	}
	if d.CheckOutsiders() != nil {
		return nil
	}
	return next.CheckOutsiders()
}
