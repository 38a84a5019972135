package httpapi

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"temper/internal/allocation"
	"temper/internal/storage"
)

// receipt says what became of a batch of events.
type receipt struct {
	Accepted   int         `json:"accepted"`
	Duplicates int         `json:"duplicates"`
	Rejected   []rejection `json:"rejected"`
}

type rejection struct {
	Index  int    `json:"index"`
	Reason string `json:"reason"`
}

// rawItems is a batch whose items are decoded one by one, so that a bad one costs no other.
type rawItems []jsontext.Value

var errTooManyEvents = refuse(http.StatusRequestEntityTooLarge, "A batch holds at most %d events. Split it.", maxBatchEvents)

// UnmarshalJSONFrom stops at the first item past the limit.
func (items *rawItems) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if open, err := decoder.ReadToken(); err != nil {
		return err
	} else if open.Kind() != jsontext.KindBeginArray {
		return errors.New("must be a list")
	}
	for *items = (rawItems{}); decoder.PeekKind() != jsontext.KindEndArray; {
		item, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if *items = append(*items, item.Clone()); len(*items) > maxBatchEvents {
			return errTooManyEvents
		}
	}
	_, err := decoder.ReadToken()
	return err
}

// faultsInItems lets a batch through whose only faults lie inside its items.
var faultsInItems = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

func (s *server) addEvents(c echo.Context, key *storage.Key, body []byte) error {
	events, rejected, err := parseEvents(body, allocation.Arrival{Received: s.Service.Clock(), FromClient: key.Role == storage.Client})
	if err != nil {
		return err
	}
	result, err := s.storeEvents(c.Request().Context(), events, rejected)
	return answer(c, result, err)
}

func (s *server) storeEvents(ctx context.Context, events []allocation.Event, rejected []rejection) (receipt, error) {
	if err := s.pacer.wait(ctx, len(events)); err != nil {
		return receipt{}, err
	}
	added, err := s.Service.Store.AddEvents(ctx, events)
	if err != nil {
		return receipt{}, err
	}
	result := receipt{Accepted: added, Duplicates: len(events) - added, Rejected: rejected}
	s.metrics.countEvents(result)
	return result, nil
}

func parseEvents(body []byte, arrival allocation.Arrival) (events []allocation.Event, rejected []rejection, err error) {
	var batch struct {
		Events rawItems `json:"events"`
		SentAt *string  `json:"sent_at"`
	}
	if err := allocation.DecodeJSON(body, &batch, faultsInItems); len(batch.Events) > maxBatchEvents {
		return nil, nil, errTooManyEvents
	} else if err != nil {
		return nil, nil, err
	}
	if batch.Events == nil {
		return nil, nil, allocation.Invalid("events", `is required; send {"events": [{"id": …, "unit": …, "name": …}]}`)
	}
	if arrival.SentAt, err = parseTime("sent_at", batch.SentAt); err != nil {
		return nil, nil, err
	}
	events = make([]allocation.Event, 0, len(batch.Events))
	for i, item := range batch.Events {
		if event, err := parseEvent(item, arrival); err != nil {
			rejected = append(rejected, rejection{Index: i, Reason: err.Error()})
		} else {
			events = append(events, event)
		}
	}
	return events, rejected, nil
}

func parseEvent(item jsontext.Value, arrival allocation.Arrival) (allocation.Event, error) {
	var sent struct {
		ID    allocation.ID `json:"id"`
		Unit  allocation.ID `json:"unit"`
		Name  string        `json:"name"`
		Value *float64      `json:"value"`
		Time  *string       `json:"time"`
	}
	if err := allocation.DecodeJSON(item, &sent); err != nil {
		return allocation.Event{}, err
	}
	happened, err := parseTime("time", sent.Time)
	if err != nil {
		return allocation.Event{}, err
	}
	return arrival.Admit(allocation.Event{ID: string(sent.ID), Unit: string(sent.Unit), Name: sent.Name, Value: sent.Value, Time: happened})
}

// parseTime gives the zero time for an absent one.
func parseTime(field string, text *string) (time.Time, error) {
	if text == nil {
		return time.Time{}, nil
	}
	parsed, err := time.Parse(time.RFC3339, *text)
	if err != nil || parsed.IsZero() {
		return parsed, allocation.Invalid(field, "%.50q is not a time with its zone; write it like 2026-03-01T12:00:00Z", *text)
	}
	return parsed, nil
}
