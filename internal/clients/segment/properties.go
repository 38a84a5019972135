package segment

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"temper/internal/counting"
	"temper/internal/experiment"
)

// properties are matched as Segment's own reader matches them: order_id is also orderId and OrderID.
type properties struct {
	Revenue        jsontext.Value `json:"revenue,case:ignore"`
	Total          jsontext.Value `json:"total,case:ignore"`
	Value          jsontext.Value `json:"value,case:ignore"`
	Currency       any            `json:"currency,case:ignore"`
	OrderID        jsontext.Value `json:"order_id,case:ignore"`
	RefundID       jsontext.Value `json:"refund_id,case:ignore"`
	ProductID      jsontext.Value `json:"product_id,case:ignore"`
	SKU            jsontext.Value `json:"sku,case:ignore"`
	ExperimentID   jsontext.Value `json:"experiment_id,case:ignore"`
	ExperimentName jsontext.Value `json:"experiment_name,case:ignore"`
}

// Events of Segment's e-commerce specification, and other common names for a purchase.
var (
	orderCompleted = regexp.MustCompile(`(?i)^(order[ _-]?(completed|placed)|(completed|placed)[ _-]?order|purchase)$`)
	orderCancelled = regexp.MustCompile(`(?i)^order[ _-]?cancell?ed$`)
	orderRefunded  = regexp.MustCompile(`(?i)^(order[ _-]?refunded|refunded[ _-]?order|refund)$`)
)

// businessID gives the id that all copies of an event share, if it has one. Each copy has its own messageId:
// a receipt page sends one at every reload, and the server another.
func (p properties) businessID(event string) string {
	switch {
	case idOf(p.ProductID) != "" || idOf(p.SKU) != "":
		return "" // one of an order's products
	case orderCompleted.MatchString(event), orderCancelled.MatchString(event):
		return idOf(p.OrderID)
	case orderRefunded.MatchString(event) && idOf(p.RefundID) != "":
		// An order may be refunded in equal parts, and a shop may number each order's refunds from 1.
		if id := strings.TrimPrefix(idOf(p.OrderID)+"/"+idOf(p.RefundID), "/"); len(id) <= experiment.MaxIDBytes {
			return id
		}
	}
	return ""
}

// idOf is empty for a property that is no id. An order that is not saved yet often has the number 0.
func idOf(property jsontext.Value) string {
	if id := textOf(property); id != "0" && !experiment.IsPlaceholder(id) && experiment.CheckID("", id) == nil {
		return id
	}
	return ""
}

// textOf gives a string's text or a number's digits, and is empty for anything else.
func textOf(property jsontext.Value) (text string) {
	if property.Kind() == jsontext.KindNumber {
		text = string(property)
	} else if property.Kind() == jsontext.KindString {
		_ = json.Unmarshal(property, &text)
	}
	return text
}

// experiment prefers a known key. Another is taken too, as this allocator may not have heard of it yet.
func (p properties) experiment(isExperiment func(string) bool) (key string) {
	for _, candidate := range []string{textOf(p.ExperimentID), textOf(p.ExperimentName)} {
		if experiment.CheckKey("", candidate) == nil {
			if isExperiment(candidate) {
				return candidate
			}
			key = cmp.Or(key, candidate)
		}
	}
	return key
}

// amount is nil for what is no number. The event still stands, since a property called value may hold anything.
func (p properties) amount(event string) *float64 {
	candidates := []jsontext.Value{p.Revenue, p.Value, p.Total}
	if orderCompleted.MatchString(event) {
		candidates = []jsontext.Value{p.Revenue, p.Total, p.Value}
		// Segment's reader takes an order's total also where its revenue is 0.
		if revenue := counting.ParseAmount(p.Revenue); revenue != nil && *revenue == 0 {
			return cmp.Or(counting.ParseAmount(p.Total), revenue)
		}
	}
	for _, property := range candidates {
		if !experiment.IsPlaceholder(string(property)) {
			return counting.ParseAmount(property)
		}
	}
	return nil
}
