package experiment

import (
	"slices"

	"temper/internal/expression"
)

// maxNamesRead is how many attributes or properties one expression may name.
const maxNamesRead = 20

// Condition compiles one of a normalized definition's expressions. It is nil, and so always holds, for an empty one.
func Condition(source string) *expression.Expression {
	if source == "" {
		return nil
	}
	condition, err := expression.Condition(source)
	if err != nil {
		condition, _ = expression.Condition("false") // what cannot be read admits nothing
	}
	return condition
}

func checkCondition(field, source string) error {
	if source == "" {
		return nil
	}
	condition, err := expression.Condition(source)
	switch {
	case err != nil:
		return Invalid(field, "%v", err)
	case len(condition.Names()) > maxNamesRead:
		return Invalid(field, "reads %d names; the limit is %d", len(condition.Names()), maxNamesRead)
	}
	for _, name := range condition.Names() {
		if err := checkAttributeName(field, name); err != nil {
			return err
		}
	}
	return nil
}

func checkAttributeName(field, name string) error {
	if len(name) > expression.MaxNameBytes {
		return Invalid(field, "the name %.20q… is over the limit of %d bytes", name, expression.MaxNameBytes)
	}
	return CheckName(field, name)
}

// Attributes lists, in order, those that the definition names. No others are stored.
func (d Definition) Attributes() []string {
	return slices.Compact(slices.Sorted(slices.Values(Condition(d.Audience).Names())))
}
