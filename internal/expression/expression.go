// Package expression checks and runs the small formulas of a definition, over the flat objects that senders give.
// The language is that of expr-lang/expr, without all that loops, builds collections or reads a clock.
package expression

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"
)

// Limits on an expression. Nothing in one repeats, so its parts bound its time.
const (
	maxBytes = 4000
	maxParts = 500
)

// Expression is safe for concurrent use. In JSON it is its source.
type Expression struct {
	source  string
	names   []string
	program *vm.Program
}

// Condition compiles an expression that is true or false. An error says where the mistake is.
func Condition(source string) (*Expression, error) {
	return compile(source, "true or false, such as country == \"DE\"", reflect.Bool)
}

// Formula compiles an expression that gives a number.
func Formula(source string) (*Expression, error) {
	return compile(source, "a number, such as price - 18", reflect.Int, reflect.Float64)
}

func compile(source, wanted string, kinds ...reflect.Kind) (*Expression, error) {
	if len(source) > maxBytes {
		return nil, fmt.Errorf("is %d bytes; the limit is %d", len(source), maxBytes)
	}
	names, err := inspect(source)
	if err != nil {
		return nil, located(source, err)
	}
	// With only the built-in functions that are called, a field may be named like any other.
	options := []expr.Option{expr.DisableAllBuiltins()}
	for _, function := range functions {
		if !slices.Contains(names, function) {
			options = append(options, expr.EnableBuiltin(function))
		}
	}
	program, err := expr.Compile(source, options...)
	if err != nil {
		return nil, located(source, err)
	}
	if gives := program.Node().Type(); gives != nil && gives.Kind() != reflect.Interface && !slices.Contains(kinds, gives.Kind()) {
		return nil, located(source, &file.Error{Message: "the whole must be " + wanted})
	}
	return &Expression{source, names, program}, nil
}

// located counts characters from 1, and quotes what stands there.
func located(source string, err error) error {
	mistake, ok := errors.AsType[*file.Error](err)
	if !ok {
		return err
	}
	characters := []rune(source)
	at := min(max(mistake.From, 0), len(characters))
	return fmt.Errorf("at position %d, near %.20q: %.200s", at+1, string(characters[at:]), mistake.Message)
}

// Names lists, in order, the fields that the expression reads. It is empty for a nil one.
func (e *Expression) Names() []string {
	if e == nil {
		return nil
	}
	return e.names
}

var machines = sync.Pool{New: func() any { return new(vm.VM) }}

// run gives nil if the expression fails, as when it compares a missing field with a number.
func (e *Expression) run(fields Fields) any {
	machine := machines.Get().(*vm.VM)
	defer machines.Put(machine)
	result, _ := machine.Run(e.program, map[string]any(fields))
	return result
}

// Holds is false where the expression fails. A nil one always holds.
func (e *Expression) Holds(fields Fields) bool { return e == nil || e.run(fields) == true }

// Number gives a formula's result, unless it fails or is not finite.
func (e *Expression) Number(fields Fields) (number float64, ok bool) {
	switch result := e.run(fields).(type) {
	case int:
		return float64(result), true
	case float64:
		return result, !math.IsNaN(result) && !math.IsInf(result, 0)
	}
	return 0, false
}

// MarshalText gives the source.
func (e *Expression) MarshalText() ([]byte, error) { return []byte(e.source), nil }

// UnmarshalText compiles a condition.
func (e *Expression) UnmarshalText(source []byte) error {
	compiled, err := Condition(string(source))
	if err == nil {
		*e = *compiled
	}
	return err
}
