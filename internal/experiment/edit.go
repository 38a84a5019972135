package experiment

import (
	"cmp"
	"maps"

	"github.com/go-json-experiment/json"
)

// ErrStale refuses a change from someone who has not seen the experiment's latest edition.
var ErrStale = Conflict("", "the experiment has changed since it was read; read it again, and send its new ETag as If-Match")

// Edited applies an edit that was made to a partial view of the definition, such as a form. What does not differ
// between the view as shown and as typed stays as it is, so a field that the view lacks is never lost.
// origins gives, by the name of a list, each typed row's place in the shown one, or −1 for a new row.
func (d Definition) Edited(shown, typed Definition, origins map[string][]int) (next Definition, err error) {
	stored := overlay(d, nil)
	fields := edited(stored, overlay(shown, nil), overlay(typed, nil))
	for name, change := range shown.ChangesTo(typed) {
		var rows, before, after []jsonObject
		if origins[name] == nil || cmp.Or(json.Unmarshal(stored[name], &rows), json.Unmarshal(change.From, &before), json.Unmarshal(change.To, &after)) != nil {
			continue
		}
		for i, was := range origins[name][:min(len(after), len(origins[name]))] {
			if was < 0 || was >= min(len(rows), len(before)) {
				continue
			}
			// These belong to some types of metric, and would be refused in the others.
			if !SameJSON(before[was]["type"], after[i]["type"]) {
				for _, field := range []string{"missing", "currencies"} {
					delete(rows[was], field)
					delete(before[was], field)
				}
			}
			after[i] = edited(rows[was], before[was], after[i])
		}
		fields[name] = mustJSON(after)
	}
	if err := DecodeJSON(mustJSON(fields), &next); err != nil {
		return d, err
	}
	return next, next.Normalize()
}

// edited changes the fields of an object that differ between two views of it.
func edited(stored, shown, typed jsonObject) jsonObject {
	next := maps.Clone(stored)
	for name := range shown {
		if _, kept := typed[name]; !kept {
			delete(next, name)
		}
	}
	for name, value := range typed {
		if !SameJSON(shown[name], value) {
			next[name] = value
		}
	}
	return next
}
