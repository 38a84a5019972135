// Package webhook words, signs and sends the messages that tell a team what has happened.
package webhook

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Topic is a kind of message that a webhook may ask for.
type Topic string

// The topics.
const (
	Verdict   Topic = "verdict"
	Guardrail Topic = "guardrail"
	Health    Topic = "health"
	Change    Topic = "change"
	// Test goes to one webhook, when a person asks for it.
	Test Topic = "test"
)

// Topics lists those that a webhook may ask for.
var Topics = []Topic{Verdict, Guardrail, Health, Change}

// Format says how a message is written.
type Format string

// The formats.
const (
	JSON  Format = "json"
	Slack Format = "slack"
)

// Message is one thing that happened, in the shape that Standard Webhooks recommends.
type Message struct {
	Type      Topic     `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      Data      `json:"data"`
}

// Data has the fields that apply to its message's topic.
type Data struct {
	Experiment string `json:"experiment,omitzero"`
	Summary    string `json:"summary"`
	// URL is the experiment's page.
	URL string `json:"url,omitzero"`

	State  string `json:"state,omitzero"`
	Leader string `json:"leader,omitzero"`
	Arm    string `json:"arm,omitzero"`
	Metric string `json:"metric,omitzero"`
	Check  string `json:"check,omitzero"`
	Action string `json:"action,omitzero"`
	Actor  string `json:"actor,omitzero"`
}

// Body writes the message. origin is where people reach the dashboard.
func (m Message) Body(format Format, origin string) ([]byte, error) {
	if m.Data.Experiment != "" && m.Data.Action != "experiment.delete" {
		m.Data.URL = origin + "/dashboard/experiments/" + m.Data.Experiment
	}
	if format == Slack {
		return json.Marshal(m.forSlack(), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	}
	return json.Marshal(m)
}

// slackTextBytes keeps a section within the 3,000 characters that Slack takes.
const slackTextBytes = 2900

// slackEscapes keeps text from becoming a mention or a link.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// forSlack puts all that users wrote in plain text, where Slack reads no markup.
func (m Message) forSlack() any {
	type object = map[string]any
	text := m.Data.Summary
	if m.Data.Experiment != "" {
		text = m.Data.Experiment + ": " + text
	}
	text = slackEscapes.Replace(text)
	if len(text) > slackTextBytes {
		text = strings.ToValidUTF8(text[:slackTextBytes], "")
		if entity := strings.LastIndexByte(text, '&'); entity > strings.LastIndexByte(text, ';') {
			text = text[:entity]
		}
		text += "…"
	}
	blocks := []object{{"type": "section", "text": object{"type": "plain_text", "text": text, "emoji": false}}}
	if m.Data.URL != "" {
		link := object{"type": "mrkdwn", "text": "<" + slackEscapes.Replace(m.Data.URL) + "|Open in Temper>"}
		blocks = append(blocks, object{"type": "context", "elements": []object{link}})
	}
	return object{"text": text, "mrkdwn": false, "unfurl_links": false, "blocks": blocks}
}
