package audittext

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnEntryIsToldInWords(t *testing.T) {
	for _, c := range []struct{ action, detail, want string }{
		{"experiment.create", `{"key": "button", "arms": []}`, "created the experiment"},
		{"experiment.change", `{"state": {"from": "draft", "to": "running"}}`, "started the experiment"},
		{"experiment.change", `{"traffic_percent": {"from": null, "to": 10}}`, "changed the traffic from 100% to 10%"},
		{"experiment.change", `{"arms": {"from": [{"key": "a"}], "to": [{"key": "a", "retired": true}, {"key": "b"}]}}`,
			"retired the arm a, added the arm b"},
		{"experiment.change", `{"testers": {"from": null, "to": {"ann": "a"}}}`, "changed the number of testers from 0 to 1"},
		{"experiment.change", `[]`, "changed the experiment"},
		{"experiment.import", `{"rows": 3, "added": 2, "updated": 1}`, "imported a file (rows: 3, new units: 2, updated units: 1)"},
		{"events.unimport", `{"accepted": 2}`, "undid an import of 2 events"},
		{"key.revoke", `{"name": "shop", "role": "client"}`, "revoked the client key shop"},
		{"key.change", `{"name": "shop", "origins": []}`, "set the origins of the key shop to any"},
		{"webhook.delete", `{"host": "chat.example"}`, "deleted a webhook to chat.example"},
		{"unit.erase", `{"ids": 2}`, "erased a unit"},
	} {
		assert.Equal(t, c.want, Action(c.action, []byte(c.detail)))
	}
}
