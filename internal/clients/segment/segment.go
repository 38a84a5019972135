// Package segment reads the messages of Segment's tracking API as events and links.
package segment

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"temper/internal/counting"
	"temper/internal/experiment"
)

// Limits on a request. They lie well above Segment's own 32 KB a message and 500 KB a batch,
// since analytics-node undercounts its bytes and drops a batch that is refused.
const (
	MaxBatchBytes = 2 << 20
	MaxMessages   = 10_000
)

// Batch is the call that holds several messages. Every other call is one message of its own type.
const Batch = "batch"

// Calls lists the API's paths. analytics.js uses each one's first letter.
var Calls = []string{"track", "identify", "alias", "page", "screen", "group", Batch}

const exposureName = "Experiment Viewed"

// Most of a message is of no use here, so a fault there, such as half an emoji in a page's title, must not cost the event.
var lenient = json.JoinOptions(json.RejectUnknownMembers(false), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Request is a call whose messages are not read yet.
type Request struct {
	WriteKey string

	call   string
	sentAt time.Time
	// content is the one message, or the batch's list.
	content jsontext.Value
}

// Parse reads a call's body as far as is needed to find its key.
func Parse(call string, body []byte) (Request, error) {
	var envelope struct {
		WriteKey string         `json:"writeKey"`
		SentAt   any            `json:"sentAt"`
		Batch    jsontext.Value `json:"batch"`
	}
	if err := json.Unmarshal(body, &envelope, lenient); err != nil {
		return Request{}, experiment.Invalid("", "the body must be one JSON object, with any writeKey as a string: %.200s", err)
	}
	request := Request{WriteKey: envelope.WriteKey, call: call, content: body}
	request.sentAt, _ = parseTime(envelope.SentAt) // without it, times stand as they were sent
	if call == Batch {
		request.content = envelope.Batch
	}
	return request, nil
}

// Messages lists the request's messages, for Read.
func (r Request) Messages() (messages []jsontext.Value, err error) {
	if r.call != Batch {
		return []jsontext.Value{r.content}, nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(r.content), lenient)
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != jsontext.KindBeginArray {
		return nil, experiment.Invalid("batch", "must be a list of messages")
	}
	for decoder.PeekKind() != jsontext.KindEndArray {
		if len(messages) == MaxMessages {
			return nil, experiment.Invalid("batch", "holds more than %d messages; split it", MaxMessages)
		}
		raw, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		messages = append(messages, raw.Clone())
	}
	return messages, nil
}

// Link says that two ids are one unit. With no Anonymous, it only says that User is a user.
type Link struct{ Anonymous, User string }

// Message is what one message asks for. It may be nothing.
type Message struct {
	// Link is zero unless the message names a user.
	Link Link
	// OnlyLinks marks an identify or an alias, which has failed if its link is refused.
	OnlyLinks bool
	// Event is set for a track. If Link is refused, the event belongs to Link.User instead.
	Event *counting.Event
}

type wireMessage struct {
	Type              string         `json:"type"`
	MessageID         experiment.ID  `json:"messageId"`
	UserID            experiment.ID  `json:"userId"`
	AnonymousID       experiment.ID  `json:"anonymousId"`
	PreviousID        experiment.ID  `json:"previousId"`
	Event             string         `json:"event"`
	Properties        jsontext.Value `json:"properties"`
	Timestamp         any            `json:"timestamp"`
	OriginalTimestamp any            `json:"originalTimestamp"`
	SentAt            any            `json:"sentAt"`
}

// Read translates one of the request's messages. isExperiment says whether a key is an experiment's.
func (r Request) Read(raw jsontext.Value, arrival counting.Arrival, isExperiment func(key string) bool) (Message, error) {
	var m wireMessage
	if err := experiment.DecodeJSON(raw, &m, lenient); err != nil {
		return Message{}, err
	}
	if err := cmp.Or(checkID("userId", m.UserID), checkID("anonymousId", m.AnonymousID), checkID("previousId", m.PreviousID), checkID("messageId", m.MessageID)); err != nil {
		return Message{}, err
	}
	if r.call != Batch {
		m.Type = r.call
	}
	link := Link{Anonymous: string(m.AnonymousID), User: string(m.UserID)}
	switch {
	case m.Type == Batch || !slices.Contains(Calls, m.Type):
		return Message{}, experiment.Invalid("type", "must be track, identify, alias, page, screen or group")
	case m.Type == "alias":
		link.Anonymous = string(m.PreviousID)
		return Message{Link: link, OnlyLinks: true}, cmp.Or(experiment.CheckID("previousId", link.Anonymous), experiment.CheckID("userId", link.User))
	case link == Link{}:
		return Message{}, experiment.Invalid("userId", "is required where there is no anonymousId")
	case m.Type == "identify" && link.User != "":
		return Message{Link: link, OnlyLinks: true}, nil
	}
	var message Message
	if link.Anonymous != "" && link.User != "" {
		message.Link = link
	}
	if m.Type != "track" {
		return message, nil
	}
	if arrival.SentAt = r.sentAt; r.sentAt.IsZero() {
		arrival.SentAt, _ = parseTime(m.SentAt)
	}
	event, err := m.event(arrival, isExperiment)
	message.Event = &event
	return message, err
}

// checkID refuses an id that was not UTF-8, since decoding has made it the same as other such ids.
func checkID(field string, id experiment.ID) error {
	if strings.ContainsRune(string(id), utf8.RuneError) {
		return experiment.Invalid(field, "must be valid UTF-8")
	} else if id == "" {
		return nil
	}
	return experiment.CheckID(field, string(id))
}

type properties struct {
	Revenue        jsontext.Value `json:"revenue"`
	Value          jsontext.Value `json:"value"`
	ExperimentID   any            `json:"experiment_id,case:ignore"`
	ExperimentName any            `json:"experiment_name,case:ignore"`
}

func (m wireMessage) event(arrival counting.Arrival, isExperiment func(string) bool) (event counting.Event, err error) {
	var p properties
	_ = json.Unmarshal(m.Properties, &p, lenient) // they may be absent, or [] from PHP
	// analytics.js adds a userId when it retries after a login, so only under the anonymous id is a retry seen as a repeat.
	event = counting.Event{Unit: string(cmp.Or(m.AnonymousID, m.UserID)), ID: string(m.MessageID), Name: m.Event, Value: p.amount()}
	if err := experiment.CheckName("event", m.Event); err != nil {
		return event, err
	}
	if stamp := cmp.Or(m.Timestamp, m.OriginalTimestamp); stamp != nil {
		var ok bool
		if event.Time, ok = parseTime(stamp); !ok {
			return event, experiment.Invalid("timestamp", "is not a time with its zone; write it like 2026-03-01T12:00:00Z")
		}
	}
	if m.Event == exposureName {
		key := p.experiment(isExperiment)
		if key == "" {
			return event, experiment.Invalid("properties.experiment_id", "must be the key of an experiment")
		}
		event.Name = experiment.ExposureEvent(key)
	}
	switch {
	case event.ID != "":
	case event.Time.IsZero():
		event.ID = rand.Text() // nothing tells a retry from a second purchase
	default:
		event.ID = fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %d %s", m.Event, event.Time.UnixNano(), m.Properties)))
	}
	return arrival.Admit(event)
}

// experiment prefers a known key. Another is taken too, as this allocator may not have heard of it yet.
func (p properties) experiment(isExperiment func(string) bool) (key string) {
	for _, property := range []any{p.ExperimentID, p.ExperimentName} {
		candidate, _ := property.(string)
		if number, ok := property.(float64); ok {
			candidate = strconv.FormatFloat(number, 'f', -1, 64)
		}
		if experiment.CheckKey("", candidate) == nil {
			if isExperiment(candidate) {
				return candidate
			}
			key = cmp.Or(key, candidate)
		}
	}
	return key
}

// plainAmount has no commas, since 1,299 is a thousand times more in one country than in the next.
var plainAmount = regexp.MustCompile(`^ *\$?-?(\d+\.?\d*|\.\d+) *$`)

// amount is nil for what is no number. The event still stands, since a property called value may hold anything.
func (p properties) amount() *float64 {
	property := p.Revenue
	if len(property) == 0 || property.Kind() == jsontext.KindNull {
		property = p.Value
	}
	text := string(property)
	if property.Kind() != jsontext.KindNumber {
		if json.Unmarshal(property, &text) != nil || !plainAmount.MatchString(text) {
			return nil
		}
	}
	number, err := strconv.ParseFloat(strings.Trim(text, " $"), 64)
	if err != nil || math.Abs(number) > experiment.MaxValue {
		return nil
	}
	return &number
}

func parseTime(field any) (time.Time, bool) {
	text, _ := field.(string)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if parsed, err := time.Parse(layout, text); err == nil && !parsed.IsZero() {
			return parsed, true
		}
	}
	return time.Time{}, false
}
