package experiment

import "fmt"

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
