package counting

import (
	"maps"
	"slices"

	"temper/internal/expression"
)

// named keeps those of a unit's stored attributes that the definition still names.
func (r *Rules) named(stored expression.Stored) expression.Fields {
	attributes := stored.Fields()
	maps.DeleteFunc(attributes, func(name string, _ any) bool { return !slices.Contains(r.attributes, name) })
	return attributes
}
