package httpapi

import (
	"cmp"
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

type sentEvent struct {
	ID    experiment.ID  `json:"id"`
	Unit  experiment.ID  `json:"unit"`
	Name  string         `json:"name"`
	Value jsontext.Value `json:"value"`
	// Currency takes any JSON, so that a bad one does not cost the event.
	Currency   any            `json:"currency"`
	Time       *string        `json:"time"`
	Properties jsontext.Value `json:"properties"`
}

// faultsInItems lets a batch through whose only faults lie inside its items.
var faultsInItems = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// items leaves each item undecoded, so that a bad one costs no other.
type items []jsontext.Value

// UnmarshalJSONFrom keeps no more than the first item past the limit.
func (list *items) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	open, err := decoder.ReadToken()
	if err != nil || open.Kind() != jsontext.KindBeginArray {
		return cmp.Or(err, errors.New("must be a list"))
	}
	for *list = (items{}); decoder.PeekKind() != jsontext.KindEndArray; {
		item, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if len(*list) <= maxBatchEvents {
			*list = append(*list, item.Clone())
		}
	}
	_, err = decoder.ReadToken()
	return err
}

func parseEvents(body []byte, envelope counting.Envelope) (events []counting.Event, rejected []rejection, err error) {
	var batch struct {
		Events items   `json:"events"`
		SentAt *string `json:"sent_at"`
	}
	err = experiment.DecodeJSON(body, &batch, faultsInItems)
	switch {
	case len(batch.Events) > maxBatchEvents:
		return nil, nil, refuse(http.StatusRequestEntityTooLarge,
			"A batch holds at most %d events. Split it.", maxBatchEvents)
	case err != nil:
		return nil, nil, err
	case batch.Events == nil:
		return nil, nil, experiment.Invalid("events", `is required; send {"events": [{"id": …, "unit": …, "name": …}]}`)
	}
	envelope.SentAt, err = parseTime("sent_at", batch.SentAt)
	if err != nil {
		return nil, nil, err
	}
	events = make([]counting.Event, 0, len(batch.Events))
	var sent sentEvent
	for i, item := range batch.Events {
		event, err := sent.read(item, envelope)
		if err != nil {
			rejected = append(rejected, rejection{Index: i, Reason: err.Error(), name: strings.TrimSpace(sent.Name)})
		} else {
			events = append(events, event)
		}
	}
	return events, rejected, nil
}

func (sent *sentEvent) read(item jsontext.Value, envelope counting.Envelope) (counting.Event, error) {
	*sent = sentEvent{}
	if err := experiment.DecodeJSON(item, sent); err != nil {
		return counting.Event{}, err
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
