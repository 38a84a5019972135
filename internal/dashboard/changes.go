package dashboard

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"

	"temper/internal/analysis/prose"
	"temper/internal/formats/audittext"
	"temper/internal/storage/access"
	"temper/internal/storage/audit"
	"temper/internal/storage/ingest"
)

func changesPage(r *request) (page, error) {
	entries, err := readPage(r, func(skip, limit int) ([]audit.Entry, error) {
		return r.Service.Audit.Recent(r.ctx, "", skip, limit)
	})
	return page{Template: "changes", Title: "Changes", Section: "changes", Body: entries}, err
}

// describeChange says what an entry of the audit log did.
func describeChange(entry audit.Entry) (string, error) {
	subject, verb, _ := strings.Cut(entry.Action, ".")
	switch subject {
	case "experiment":
		return audittext.Action(entry.Action, entry.Detail), nil
	case "events":
		var file ingest.ImportedEvents
		err := json.Unmarshal(entry.Detail, &file)
		return map[string]string{"import": "imported ", "unimport": "undid an import of "}[verb] + prose.Count(file.Accepted, "event"), err
	case "webhook":
		var hook struct {
			Host string `json:"host"`
		}
		err := json.Unmarshal(entry.Detail, &hook)
		return pastTense(verb) + " a webhook to " + hook.Host, err
	case "key":
		var key access.Key
		err := json.Unmarshal(entry.Detail, &key)
		if verb == "change" {
			return "set the origins of the key " + key.Name + " to " + cmp.Or(strings.Join(key.Origins, ", "), "any"), err
		}
		return pastTense(verb) + " the " + string(key.Role) + " key " + key.Name, err
	}
	return pastTense(verb) + " a " + subject, nil
}

func pastTense(verb string) string { return strings.TrimSuffix(verb, "e") + "ed" }
