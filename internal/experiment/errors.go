package experiment

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// FieldError refuses an input. It names the field, and its detail says how to mend it.
type FieldError struct {
	Field  string
	Detail string
	// Conflict marks an input that is well formed but clashes with what is stored.
	Conflict bool
}

func (e *FieldError) Error() string {
	if e.Field == "" {
		return e.Detail
	}
	return e.Field + ": " + e.Detail
}

// Invalid refuses a field's value.
func Invalid(field, format string, args ...any) error {
	return &FieldError{Field: field, Detail: fmt.Sprintf(format, args...)}
}

// Conflict refuses a field's value because of what is stored.
func Conflict(field, format string, args ...any) error {
	return &FieldError{Field: field, Detail: fmt.Sprintf(format, args...), Conflict: true}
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
