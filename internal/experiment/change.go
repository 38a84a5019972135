package experiment

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type jsonObject = map[string]jsontext.Value

// FieldChange is one field's value before and after. An absent value is null.
type FieldChange struct {
	From jsontext.Value `json:"from"`
	To   jsontext.Value `json:"to"`
}

// Changes holds the fields that differ between two definitions, by JSON name.
type Changes map[string]FieldChange

// Patched applies a JSON patch: each field that it gives replaces the
// definition's, and null clears one. After the draft, arms are matched by key
// and patched in the same way, and a new key adds an arm.
func (d Definition) Patched(patch []byte) (Definition, error) {
	var fields jsonObject
	// Decoding as a definition first makes an error name the place in the patch.
	if err := DecodeJSON(patch, new(Definition)); err != nil {
		return d, err
	}
	if err := DecodeJSON(patch, &fields); err != nil {
		return d, err
	}
	if arms, ok := fields["arms"]; ok && d.State != Draft && d.Type.OnPoints() {
		if err := d.retireByArms(fields); err != nil {
			return d, err
		}
	} else if ok && d.State != Draft {
		var err error
		if fields["arms"], err = patchArms(d.Arms, arms); err != nil {
			return d, err
		}
	}
	var next Definition
	if err := DecodeJSON(mustJSON(overlay(d, fields)), &next); err != nil {
		return d, err
	}
	if next.State == "" {
		return d, Invalid("state", "cannot be cleared")
	}
	return next, next.Normalize()
}

func patchArms(arms []Arm, patch jsontext.Value) (jsontext.Value, error) {
	var patches []jsonObject
	if err := DecodeJSON(patch, &patches); err != nil {
		return nil, err
	}
	patched := make([]jsonObject, len(arms))
	for i, arm := range arms {
		patched[i] = overlay(arm, nil)
	}
	previous := -1
	for i, fields := range patches {
		var arm Arm
		_ = json.Unmarshal(mustJSON(fields), &arm) // the whole patch was decoded before
		at, field := ArmIndex(arms, arm.Key), fmt.Sprintf("arms[%d].key", i)
		switch {
		case at < 0 && arm.Retired:
			return nil, Conflict(field, "%.100q is not one of the arms, so it cannot be retired", arm.Key)
		case at < 0:
			patched, previous = append(patched, fields), len(patched)
			continue
		case at <= previous:
			return nil, Conflict(field, "name existing arms in their order, and new ones after them; arms can be removed or reordered only in a draft")
		}
		patched[at], previous = overlay(arms[at], fields), at
	}
	return mustJSON(patched), nil
}

func overlay(base any, fields jsonObject) jsonObject {
	var object jsonObject
	if err := json.Unmarshal(mustJSON(base), &object); err != nil {
		panic(err)
	}
	maps.Copy(object, fields)
	return object
}

// mustJSON encodes what was decoded or normalized before, and so cannot fail.
func mustJSON(value any) jsontext.Value {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return data
}

// ChangesTo lists what differs in the next definition.
func (d Definition) ChangesTo(next Definition) Changes {
	before, after, changes := overlay(d, nil), overlay(next, nil), Changes{}
	for _, name := range fieldNames(reflect.TypeFor[Definition]()) {
		if !SameJSON(before[name], after[name]) {
			changes[name] = FieldChange{From: before[name], To: after[name]}
		}
	}
	return changes
}

// SameAs says whether a posted definition, once normalized, only repeats this stored one.
// A script may be older than today's defaults, so a goal or a flat prior that it leaves out is no difference.
func (d Definition) SameAs(posted Definition) bool {
	if posted.goalFromWeights && d.Goal == Learn {
		posted.Goal = Learn
	}
	posted.Arms = slices.Clone(posted.Arms)
	for i := range min(len(d.Arms), len(posted.Arms)) {
		if samePrior(d.Arms[i], posted.Arms[i]) {
			posted.Arms[i].Prior = d.Arms[i].Prior
		}
	}
	return len(d.ChangesTo(posted)) == 0
}

// samePrior does not tell a flat prior from none, since neither says anything about its arm.
func samePrior(a, b Arm) bool { return SettingOr(a.Prior, FlatPrior) == SettingOr(b.Prior, FlatPrior) }

// SameJSON compares two values, whatever their spacing and the order of their fields.
func SameJSON(a, b jsontext.Value) bool {
	a, b = a.Clone(), b.Clone()
	// An absent value fails to format, and stays empty.
	_, _ = a.Format(jsontext.ReorderRawObjects(true)), b.Format(jsontext.ReorderRawObjects(true))
	return bytes.Equal(a, b)
}

// BeyondNotes says whether anything changed that a report may depend on.
func (c Changes) BeyondNotes() bool {
	rest := maps.Clone(c)
	for _, field := range []string{"description", "decision", "testers"} {
		delete(rest, field)
	}
	return len(rest) > 0
}

// firstOf gives the first of the fields that changed, or "".
func (c Changes) firstOf(fields ...string) string {
	for _, field := range fields {
		if _, changed := c[field]; changed {
			return field
		}
	}
	return ""
}

// SplitsLike says whether the split in force may stay under the next definition, so that no model need be fitted.
// A field that is not cleared here counts as one that may move it.
func (d Definition) SplitsLike(next Definition) bool {
	if next.ShipBySegment && next.State == Stopped && (d.State != Stopped || d.ShippedArm != next.ShippedArm) {
		return false
	}
	for _, either := range []*Definition{&d, &next} {
		either.Description, either.State, either.ShippedArm, either.TrafficPercent, either.Testers = "", "", "", nil, nil
		either.RolloutPercent, either.Decision = nil, ""
		either.Cap, either.Currencies, either.Source, either.Secondary, either.MinDuration, either.MinEffect = nil, nil, "", nil, nil, nil
		either.Adjust, either.Audience, either.Covariates = nil, "", nil
		if !either.Personalize && !either.ShipBySegment {
			either.Segments = nil
		}
	}
	return len(d.ChangesTo(next)) == 0
}
