package httpapi

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"sync"

	"github.com/labstack/echo/v4"

	"temper/internal/allocation"
	"temper/internal/clients/segment"
	"temper/internal/counting"
	"temper/internal/identity"
	"temper/internal/storage/access"
)

// maxClientLinks bounds the work under the links' lock that one request from a page can cause.
const maxClientLinks = 100

// segmentReceipt counts events as a receipt does, and the messages that held none.
type segmentReceipt struct {
	Success bool `json:"success"`
	receipt
	Linked  int `json:"linked"`
	Ignored int `json:"ignored"`
}

// segmentCall checks the key itself, since it may be in the body.
func (s *server) segmentCall(call string) handler {
	serve := func(c echo.Context, key *access.Key, body []byte) error {
		request, err := segment.Parse(call, body)
		if err != nil {
			return err
		}
		result, refusals, err := s.storeSegment(c.Request().Context(), request, key.Role == access.Client)
		if err == nil && call != segment.Batch {
			err = refusals[0]
		}
		return answer(c, result, err)
	}
	return func(c echo.Context, key *access.Key) (err error) {
		allowOtherOrigins(c)
		writeKey, _, _ := c.Request().BasicAuth()
		if secret := cmp.Or(writeKey, presentedSecret(c.Request())); secret != "" {
			if key, err = s.authorize(c, senders, secret); err != nil {
				return err
			}
		}
		return s.budgetOf(key).withBody(c, maxBody, func(body []byte) error {
			if key == nil {
				writeKey, err := s.findWriteKey(c, call, body)
				if err != nil {
					return err
				}
				key, err = s.authorize(c, senders, writeKey)
				if err != nil {
					return err
				}
			}
			return s.budgetOf(key).withUnpacked(c, body, func(body []byte) error { return s.write(c, key, body, serve) })
		})
	}
}

// findWriteKey unpacks strangers' bodies one at a time and keeps only the key, since two kilobytes may unpack to two megabytes.
func (s *server) findWriteKey(c echo.Context, call string, body []byte) (writeKey string, err error) {
	var places int64
	if gzipped(c) {
		places = 1
	}
	unlimited := budget{uncounted: math.MaxInt64}
	err = s.unpacking.hold(c.Request().Context(), places, func() error {
		return unlimited.withUnpacked(c, body, func(body []byte) error {
			request, err := segment.Parse(call, body)
			writeKey = request.WriteKey
			return err
		})
	})
	return writeKey, err
}

// storeSegment stores links and then events, and says why each message was refused, if it was.
// After an error the sender repeats the whole request, which changes nothing that is stored already.
func (s *server) storeSegment(ctx context.Context, request segment.Request, fromClient bool) (result segmentReceipt, refusals []error, err error) {
	raws, err := request.Messages()
	if err != nil {
		return result, nil, err
	}
	envelope := counting.Envelope{Received: s.Service.Clock(), FromClient: fromClient}
	policies := sync.OnceValue(s.Allocator.Policies)
	isExperiment := func(key string) bool {
		return slices.ContainsFunc(policies(), func(p *allocation.Publication) bool { return p.Key == key })
	}
	messages, refusals := make([]segment.Message, len(raws)), make([]error, len(raws))
	var links []segment.Link
	for i, raw := range raws {
		if messages[i], refusals[i] = request.Read(raw, envelope, isExperiment); refusals[i] == nil && messages[i].Link.User != "" {
			links = append(links, messages[i].Link)
		}
	}
	conflicts, err := s.storeLinks(links, fromClient, !slices.ContainsFunc(messages, func(m segment.Message) bool { return m.OnlyLinks }))
	if err != nil {
		return result, nil, err
	}
	var events []counting.Event
	var rejected []rejection
	for i, message := range messages {
		conflict := conflicts[message.Link]
		if refusals[i] == nil && message.OnlyLinks {
			refusals[i] = conflict
		}
		switch {
		case refusals[i] != nil:
			rejected = append(rejected, rejection{Index: i, Reason: refusals[i].Error(), name: segment.NameOf(raws[i])})
		case message.OnlyLinks:
			result.Linked++
		case message.Event == nil:
			result.Ignored++
		default:
			// An id that a server assigned holds the arms, so the event stays with it until the server links it. A shared id is no one's.
			if conflict != nil && !errors.Is(conflict, identity.ErrNeedsServerKey) && !errors.Is(conflict, identity.ErrShared) {
				message.Event.Unit = message.Link.User
			}
			events = append(events, *message.Event)
		}
	}
	result.receipt, err = s.storeEvents(ctx, events, rejected)
	result.Success = true
	return result, refusals, err
}

// storeLinks stores each distinct link in order, and maps it to why it was refused, or nil.
func (s *server) storeLinks(links []segment.Link, fromClient, implied bool) (map[segment.Link]error, error) {
	conflicts := map[segment.Link]error{}
	links = slices.DeleteFunc(links, func(link segment.Link) bool {
		_, repeated := conflicts[link]
		conflicts[link] = nil
		return repeated
	})
	if fromClient && len(links) > maxClientLinks {
		return nil, refuse(http.StatusRequestEntityTooLarge, "A client key may link %d pairs of ids in a batch. Split it, or use a server key.", maxClientLinks)
	}
	requests := make([]identity.Request, len(links))
	for i, link := range links {
		requests[i] = identity.Request{Anonymous: link.Anonymous, User: link.User, FromClient: fromClient, Implied: implied}
	}
	refusals, err := s.Allocator.Link(requests...)
	for i, refusal := range refusals {
		conflicts[links[i]] = refusal
	}
	return conflicts, err
}
