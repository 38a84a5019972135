package allocation

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on an event.
const (
	MaxIDBytes   = 256
	MaxNameBytes = 200
	MaxValue     = 1e15

	maxClientBackdating = oneDay
	maxTimeAhead        = time.Hour
)

// An earlier time comes from a clock that was never set, or from seconds read as milliseconds.
var earliestEventTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// Events that speak of one experiment carry its key after one of these.
const (
	exposurePrefix = "$exposure:"
	forcedPrefix   = "$forced:"
)

// ExposureEvent names the event that says a unit was shown its arm.
func ExposureEvent(experiment string) string { return exposurePrefix + experiment }

// ForcedEvent names the event that marks a unit as a tester for good.
func ForcedEvent(experiment string) string { return forcedPrefix + experiment }

// Event is something that a unit did. A repeat has the same Unit, ID and FromClient.
type Event struct {
	Unit string
	ID   string
	Name string
	// Value is nil when the sender gave none.
	Value *float64
	Time  time.Time
	// FromClient marks an event sent with a key that anyone can read.
	FromClient bool
	// Batch numbers the commit that stored the event.
	Batch int64
}

// Arrival says how a batch of events came in.
type Arrival struct {
	Received time.Time
	// SentAt is the sender's clock at sending, or zero.
	SentAt     time.Time
	FromClient bool
}

// Admit checks an event, and returns it with its time on our clock.
// An event with a zero Time happened when it arrived.
func (a Arrival) Admit(event Event) (Event, error) {
	if err := cmp.Or(CheckID("id", event.ID), CheckID("unit", event.Unit), CheckName("name", event.Name)); err != nil {
		return event, err
	}
	if strings.HasPrefix(event.Name, forcedPrefix) {
		return event, Invalid("name", "names that start with %s are reserved; list the unit under the experiment's testers", forcedPrefix)
	}
	if event.Value != nil && !(math.Abs(*event.Value) <= MaxValue) {
		return event, Invalid("value", "must be a number within ±%g", MaxValue)
	}
	event.FromClient = a.FromClient
	switch {
	case event.Time.IsZero():
		event.Time = a.Received
	case !a.SentAt.IsZero():
		event.Time = a.Received.Add(event.Time.Sub(a.SentAt))
	}
	switch {
	case event.Time.Before(earliestEventTime):
		return event, Invalid("time", "is in the year %d; check the sender's clock, or leave the time out", event.Time.Year())
	case event.Time.After(a.Received.Add(maxTimeAhead)):
		return event, Invalid("time", "is more than an hour in the future; check the sender's clock and time zone, or send sent_at")
	case a.FromClient && event.Time.Before(a.Received.Add(-maxClientBackdating)):
		return event, Invalid("time", "is more than a day ago; send older events with a server key")
	}
	return event, nil
}

// ID is a unit's or an event's id. In JSON it is a string or an integer, and 42 is "42".
type ID string

// UnmarshalJSONFrom reads a string or an integer of any size.
func (id *ID) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	switch kind := token.Kind(); {
	case kind == jsontext.KindNull:
		*id = ""
	case kind == jsontext.KindString, kind == jsontext.KindNumber && !strings.ContainsAny(token.String(), ".eE"):
		*id = ID(token.String())
	default:
		return errors.New("must be a string or an integer")
	}
	return nil
}

// CheckID refuses what cannot be the id of a unit or an event.
func CheckID(field, id string) error {
	switch {
	case id == "":
		return Invalid(field, "is required")
	case len(id) > MaxIDBytes:
		return Invalid(field, "is %d bytes; the limit is %d", len(id), MaxIDBytes)
	case !storable(id):
		return Invalid(field, "must be valid UTF-8 with no NUL")
	}
	return nil
}

// CheckName refuses what cannot be the name of an arm, an event or a key.
func CheckName(field, name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return Invalid(field, "is required")
	case len(name) > MaxNameBytes:
		return Invalid(field, "is %d bytes; the limit is %d", len(name), MaxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return Invalid(field, "must be valid UTF-8 with no control characters")
	}
	return nil
}

// checkEventName checks an event name that a definition refers to.
func checkEventName(field, name string) error {
	if strings.HasPrefix(name, exposurePrefix) || strings.HasPrefix(name, forcedPrefix) {
		return Invalid(field, "names that start with %s or %s are reserved", exposurePrefix, forcedPrefix)
	}
	return CheckName(field, name)
}

// storable says whether Postgres takes the text. One that it refuses would fail a shared commit.
func storable(text string) bool {
	return utf8.ValidString(text) && !strings.Contains(text, "\x00")
}
