package dashboard

import (
	"errors"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"temper/internal/experiment"
)

// form is what a person typed, and what is wrong with it. Its fields bear the
// API's names, so that the service's refusals find their place.
type form struct {
	values url.Values
	Errors []experiment.FieldError
	// focus names the field to start in, when none is wrong.
	focus string
	// frozen lists the fields that cannot change, as experiment.Definition.Frozen does.
	frozen []string
}

func newForm(values url.Values) *form { return &form{values: values} }

var errBadForm = refusal{http.StatusBadRequest, "The form could not be read. Reload the page and send it again."}

func (d *dashboard) readForm(c echo.Context) (*form, error) {
	if f, read := c.Get(formMark).(*form); read {
		return f, nil
	}
	body, err := d.ReadForm(c, c.Get(signedInMark) != nil)
	if err != nil {
		return nil, err
	}
	values, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, errBadForm
	}
	for name := range values {
		if !utf8.ValidString(values.Get(name)) {
			return nil, errBadForm
		}
		// Browsers send every line break so.
		values.Set(name, strings.ReplaceAll(values.Get(name), "\r\n", "\n"))
	}
	f := newForm(values)
	c.Set(formMark, f)
	return f, nil
}

func (f *form) failed() bool { return len(f.Errors) > 0 }

func (f *form) refuse(field, detail string) {
	if f.errorOf(field) == "" {
		f.Errors = append(f.Errors, experiment.FieldError{Field: field, Detail: detail})
	}
}

// absorb puts a refused input beside its field, and gives back any other error.
func (f *form) absorb(err error) error {
	if refused, ok := errors.AsType[*experiment.FieldError](err); ok {
		f.refuse(refused.Field, refused.Detail)
		return nil
	}
	return err
}

func (f *form) errorOf(field string) string {
	if at := slices.IndexFunc(f.Errors, func(e experiment.FieldError) bool { return e.Field == field }); at >= 0 {
		return f.Errors[at].Detail
	}
	return ""
}

func (f *form) text(field string) string { return strings.TrimSpace(f.values.Get(field)) }

// number is nil for an empty field, and for one that it refuses.
func (f *form) number(field string) *float64 {
	if f.text(field) == "" {
		return nil
	}
	text, percent := strings.CutSuffix(f.text(field), "%")
	text = ungrouped(strings.TrimSpace(text))
	name := field[strings.LastIndexByte(field, '.')+1:]
	if percent && slices.Contains(fractionFields, name) {
		text, percent = text+"e-2", false
	}
	x, ok := parseFinite(text)
	if !ok || percent && !slices.Contains(percentFields, name) {
		f.refuse(field, "must be a number, such as 12 or 0.5")
		return nil
	}
	return &x
}

// parseFinite refuses NaN and the infinities, which JSON, and so a definition, cannot hold.
func parseFinite(text string) (x float64, ok bool) {
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil && !math.IsNaN(x) && !math.IsInf(x, 0)
}

// ungrouped takes the commas or spaces out of a number such as 1,000,000.
func ungrouped(text string) string {
	if groupedDigits.MatchString(text) {
		return strings.NewReplacer(",", "", " ", "").Replace(text)
	}
	return text
}

var (
	groupedDigits = regexp.MustCompile(`^-?[1-9]\d{0,2}([, ]\d{3})+(\.\d+)?$`)
	// Both kinds of field take a percent sign. In the first it changes nothing, and in the second 5% is 0.05.
	percentFields  = []string{"traffic_percent", "rollout_percent", "rate", "lift", "from", "to"}
	fractionFields = []string{"min_effect", "min_share", "max_harm", "weight"}
)

func (f *form) requiredNumber(field string) float64 {
	if x := f.number(field); x != nil {
		return *x
	}
	f.refuse(field, "is required")
	return 0
}

func (f *form) wholeNumber(field string) *int64 {
	x := f.number(field)
	if x != nil && (*x != math.Trunc(*x) || math.Abs(*x) > 1e15) {
		f.refuse(field, "must be a whole number")
	} else if x != nil {
		return new(int64(*x))
	}
	return nil
}

func (f *form) duration(field string) *experiment.Duration {
	if f.text(field) == "" {
		return nil
	}
	span := new(experiment.Duration)
	if err := span.UnmarshalText([]byte(f.text(field))); err != nil {
		f.refuse(field, err.Error())
		return nil
	}
	return span
}

func (f *form) cap(field string) *experiment.Cap {
	if f.text(field) == "" {
		return nil
	}
	limit, err := experiment.ParseCap(ungrouped(strings.ToLower(f.text(field))))
	if err != nil {
		f.refuse(field, err.Error())
	}
	return &limit
}

// rates reads a list such as "EUR 1, SEK 0.09".
func (f *form) rates(field string) map[string]float64 {
	rates := map[string]float64{}
	parts := strings.FieldsFunc(f.text(field), func(r rune) bool { return strings.ContainsRune(" ,;:=", r) })
	for pair := range slices.Chunk(parts, 2) {
		rate, ok := parseFinite(pair[len(pair)-1])
		if rates[strings.ToUpper(pair[0])] = rate; !ok || len(pair) < 2 {
			f.refuse(field, "must list currencies and their rates, such as EUR 1, SEK 0.09")
		}
	}
	return rates
}

// field is one control, as the shared templates show it.
type field struct {
	Name, Label, Value, Error string
	Hint, Example, Kind       string
	// List is the id of the names to suggest.
	List          string
	Focus, Frozen bool
	Options       []option
}

type option struct {
	Value, Label string
	Chosen       bool
}

// Field describes a control for the templates.
func (f *form) Field(name, label string) field {
	focus := f.focus
	if f.failed() {
		focus = f.Errors[0].Field
	}
	return field{Name: name, Label: label, Value: f.values.Get(name), Error: f.errorOf(name), Kind: "text", Focus: name == focus, Frozen: f.Frozen(name)}
}

// Frozen says whether a field cannot change. A factor's row also holds its part of the control, which can.
func (f *form) Frozen(name string) bool {
	return !strings.HasSuffix(name, ".control") && slices.ContainsFunc(f.frozen, func(frozen string) bool {
		rest, within := strings.CutPrefix(name, frozen)
		return within && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// Touches says whether any field whose name ends in one of the given ways is filled in or wrong.
func (f *form) Touches(endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool {
		for name := range f.values {
			if strings.HasSuffix(name, ending) && (f.text(name) != "" || f.errorOf(name) != "") {
				return true
			}
		}
		return false
	})
}

// Wrong says whether a field was refused.
func (f *form) Wrong(field string) bool { return f.errorOf(field) != "" }

// Adding names the list that a row was just asked for.
func (f *form) Adding() string { return f.text("add") }

// With adds a hint, and an example to show while the field is empty.
func (f field) With(hint, example string) field {
	f.Hint, f.Example = hint, example
	return f
}

// As makes the control a password, file, checkbox or textarea.
func (f field) As(kind string) field {
	f.Kind = kind
	return f
}

// Of makes the control a choice, of values that are each followed by their label.
func (f field) Of(pairs ...string) field {
	f.Kind = "select"
	for pair := range slices.Chunk(pairs, 2) {
		f.Options = append(f.Options, option{pair[0], pair[1], pair[0] == f.Value})
	}
	// A stored value that is not offered must not quietly become the first that is.
	if !slices.ContainsFunc(f.Options, func(o option) bool { return o.Chosen }) && f.Value != "" {
		f.Options = append(f.Options, option{f.Value, words(f.Value), true})
	}
	if f.Frozen {
		chosen := max(0, slices.IndexFunc(f.Options, func(o option) bool { return o.Chosen }))
		f.Options = f.Options[chosen : chosen+1]
	}
	return f
}

// Among is Of for pairs that the page was given.
func (f field) Among(pairs []string) field { return f.Of(pairs...) }
