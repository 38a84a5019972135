package experiment

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"temper/internal/robustbed"
)

// ControlArm is the index of the arm that the others are measured against, or −1 for a curve that names none.
func (m Model) ControlArm() int {
	switch {
	case !m.Type.OnPoints():
		return 0
	case len(m.Control) == 0:
		return -1
	}
	return slices.IndexFunc(m.Points(), func(point []float64) bool {
		for i, factor := range m.Factors {
			if point[i] != m.Control[factor.Name] {
				return false
			}
		}
		return true
	})
}

// DefaultArm is the index of the arm that units outside the experiment get: the control, or else the first.
func (m Model) DefaultArm() int { return max(m.ControlArm(), 0) }

func (m Model) checkControl() error {
	if len(m.Control) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(m.Control)) {
		if !slices.ContainsFunc(m.Factors, func(f Factor) bool { return f.Name == name }) {
			return Invalid("control", "%.40q is not one of the factors", name)
		}
	}
	for _, factor := range m.Factors {
		if x, given := m.Control[factor.Name]; !given {
			return Invalid("control", "needs a value for every factor, and has none for %s", factor.Name)
		} else if levels := factor.LevelValues(); !slices.Contains(levels, x) {
			return Invalid("control", "%v is not a level of %s, whose levels are %.200s; choose one, or list them in values",
				x, factor.Name, strings.ReplaceAll(strings.Trim(fmt.Sprint(levels), "[]"), " ", ", "))
		}
	}
	if m.ControlArm() < 0 {
		return Invalid("control", "is not among the %d points to which this grid is cut; use fewer levels", MaxPoints)
	}
	return nil
}

// CheckOutsiders refuses a curve that leaves units out and does not say what they get. They would get every
// factor's lowest value, such as the lowest price. It is no part of Normalize, since older curves stay as they are.
func (d Definition) CheckOutsiders() error {
	admitsAll := SettingOr(d.TrafficPercent, 100) == 100 && d.Audience == "" && (d.Group == nil || d.Group.To-d.Group.From == 100)
	if admitsAll || d.ControlArm() >= 0 {
		return nil
	}
	return d.needsControl("this experiment leaves units out")
}

func (m Model) needsControl(reason string) error {
	return Invalid("control", "is needed, since %s; name the point that you offer today, such as %s", reason, m.ServedArms()[0].Value)
}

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
	var rest []robustbed.PointTally
	m.RetiredPoints = nil
	for j, point := range m.Points() {
		if arms[j].Retired {
			m.RetiredPoints = append(m.RetiredPoints, arms[j].Key)
		} else {
			rest = append(rest, robustbed.PointTally{Point: point, Units: 1})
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
