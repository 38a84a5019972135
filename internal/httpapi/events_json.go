package httpapi

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/expression"
)

type sentBatch[Item any] struct {
	Events items[Item] `json:"events"`
	SentAt *string     `json:"sent_at"`
}

type sentEvent struct {
	ID    experiment.ID  `json:"id"`
	Unit  experiment.ID  `json:"unit"`
	Name  string         `json:"name"`
	Value jsontext.Value `json:"value"`
	// Currency takes any JSON, so that a bad one does not cost the event.
	Currency   any            `json:"currency"`
	Time       *string        `json:"time"`
	Properties jsontext.Value `json:"properties"`

	undecodable error
}

type items[Item any] []Item

var errTooManyEvents = refuse(http.StatusRequestEntityTooLarge, "A batch holds at most %d events. Split it.", maxBatchEvents)

// UnmarshalJSONFrom stops at the first item past the limit.
func (list *items[Item]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if open, err := decoder.ReadToken(); err != nil {
		return err
	} else if open.Kind() != jsontext.KindBeginArray {
		return errors.New("must be a list")
	}
	var item, blank Item
	for *list = (items[Item]{}); decoder.PeekKind() != jsontext.KindEndArray; item = blank {
		if err := json.UnmarshalDecode(decoder, &item); err != nil {
			return err
		}
		if *list = append(*list, item); len(*list) > maxBatchEvents {
			return errTooManyEvents
		}
	}
	_, err := decoder.ReadToken()
	return err
}

// decodeBatch reads a faultless batch in one pass, which takes half the time.
func decodeBatch(body []byte) (batch sentBatch[sentEvent], err error) {
	if json.Unmarshal(body, &batch, json.RejectUnknownMembers(true)) == nil {
		return batch, nil
	}
	return decodeItemByItem(body)
}

// faultsInItems lets a batch through whose only faults lie inside its items.
var faultsInItems = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// decodeItemByItem lets a bad item cost no other.
func decodeItemByItem(body []byte) (batch sentBatch[sentEvent], err error) {
	var raw sentBatch[jsontext.Value]
	if err := experiment.DecodeJSON(body, &raw, faultsInItems); len(raw.Events) > maxBatchEvents {
		return batch, errTooManyEvents
	} else if err != nil {
		return batch, err
	}
	if batch.SentAt = raw.SentAt; raw.Events != nil {
		batch.Events = make([]sentEvent, len(raw.Events))
	}
	for i, item := range raw.Events {
		batch.Events[i].undecodable = experiment.DecodeJSON(item, &batch.Events[i])
	}
	return batch, nil
}

func parseEvents(body []byte, envelope counting.Envelope) (events []counting.Event, rejected []rejection, err error) {
	batch, err := decodeBatch(body)
	if err != nil {
		return nil, nil, err
	}
	if batch.Events == nil {
		return nil, nil, experiment.Invalid("events", `is required; send {"events": [{"id": …, "unit": …, "name": …}]}`)
	}
	if envelope.SentAt, err = parseTime("sent_at", batch.SentAt); err != nil {
		return nil, nil, err
	}
	events = make([]counting.Event, 0, len(batch.Events))
	for i := range batch.Events {
		if event, err := batch.Events[i].admit(envelope); err != nil {
			rejected = append(rejected, rejection{Index: i, Reason: err.Error(), name: strings.TrimSpace(batch.Events[i].Name)})
		} else {
			events = append(events, event)
		}
	}
	return events, rejected, nil
}

func (sent *sentEvent) admit(envelope counting.Envelope) (counting.Event, error) {
	if sent.undecodable != nil {
		return counting.Event{}, sent.undecodable
	}
	happened, err := parseTime("time", sent.Time)
	if err != nil {
		return counting.Event{}, err
	}
	value, err := sent.value(envelope.FromClient)
	if err != nil {
		return counting.Event{}, err
	}
	properties, dropped := expression.Properties(sent.Properties)
	return envelope.Admit(counting.Event{
		Properties: properties, DroppedProperties: dropped,
		ID: string(sent.ID), Unit: string(sent.Unit), Name: strings.TrimSpace(sent.Name),
		Value: value, Currency: counting.ParseCurrency(sent.Currency), Time: happened,
	})
}

// value refuses only a server's bad value. A server can mend it and send the event again, and a page cannot.
func (sent *sentEvent) value(fromClient bool) (*float64, error) {
	if !hasValue(sent.Value) {
		return nil, nil
	}
	value := counting.ParseAmount(sent.Value)
	if !fromClient && (value == nil || sent.Value.Kind() != jsontext.KindNumber) {
		return nil, experiment.Invalid("value", "must be a number within ±%g", experiment.MaxValue)
	}
	return value, nil
}

// parseTime gives the zero time for an absent one.
func parseTime(field string, text *string) (time.Time, error) {
	if text == nil {
		return time.Time{}, nil
	}
	return counting.ParseTime(field, *text)
}
