package experiments

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"temper/internal/storage"
)

// TestedBy lists the keys of the experiments that have any of the ids as a tester.
func (s *Store) TestedBy(ctx context.Context, erased func(id string) bool) (keys []string, err error) {
	rows, err := s.DB.ExperimentsWithTesters(ctx)
	for _, row := range rows {
		if slices.ContainsFunc(slices.Collect(maps.Keys(recordOf(row).Testers)), erased) {
			keys = append(keys, row.Key)
		}
	}
	return keys, err
}

// ForgetPastTesters takes ids out of the definitions that experiments were created with, and out of the audit log.
func (s *Store) ForgetPastTesters(ctx context.Context, erased func(id string) bool) error {
	// Without the lock, each of two erasures could write back the other's ids.
	return s.Write(ctx, nil, func(tx Writer) error {
		rows, rowsErr := tx.ExperimentsWithTesters(ctx)
		entries, err := tx.AuditWithTesters(ctx)
		if err := cmp.Or(rowsErr, err); err != nil {
			return err
		}
		for _, row := range rows {
			if text := withoutTesters(row.CreatedAs, erased, false); !bytes.Equal(text, row.CreatedAs) {
				err = cmp.Or(err, tx.SetCreatedAs(ctx, text, row.ID))
			}
		}
		for _, entry := range entries {
			if text := withoutTesters(entry.Detail, erased, false); !bytes.Equal(text, entry.Detail) {
				err = cmp.Or(err, tx.SetAuditDetail(ctx, text, entry.ID))
			}
		}
		return err
	})
}

// withoutTesters drops ids from the field testers, which holds either a map of them or a change from one map to another.
// It gives the same bytes if there is none to drop.
func withoutTesters(text jsontext.Value, erased func(id string) bool, inTesters bool) jsontext.Value {
	var fields map[string]jsontext.Value
	if json.Unmarshal(text, &fields) != nil {
		return text
	}
	changed := false
	for name, value := range fields {
		if inTesters && value.Kind() == jsontext.KindString && erased(name) {
			delete(fields, name)
			changed = true
		} else if inTesters || name == "testers" {
			fields[name] = withoutTesters(value, erased, true)
			changed = changed || !bytes.Equal(fields[name], value)
		}
	}
	if changed {
		text, _ = storage.AsJSON(fields) // it was decoded from JSON
	}
	return text
}
