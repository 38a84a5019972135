package experiments

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"temper/internal/experiment"
	"temper/internal/storage"
)

// ForgetTesters takes ids out of the testers of every definition, past ones and those in the audit log too.
func (s *Store) ForgetTesters(ctx context.Context, act storage.Act, ids []string) error {
	erased := func(id string) bool { return slices.Contains(ids, id) }
	rows, err := s.DB.ExperimentsWithTesters(ctx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if slices.ContainsFunc(slices.Collect(maps.Keys(recordOf(row).Testers)), erased) {
			if _, err := s.Change(ctx, act, row.Key, func(d experiment.Definition) (experiment.Definition, error) {
				d.Testers = maps.Clone(d.Testers)
				maps.DeleteFunc(d.Testers, func(id, _ string) bool { return erased(id) })
				return d, nil
			}); err != nil && !errors.Is(err, storage.ErrNotFound) {
				return err
			}
		}
	}
	return s.DB.Transact(ctx, func(tx storage.Tx) error {
		// Each of two erasures would otherwise write back the other's ids.
		_, lockErr := tx.NextRevision(ctx)
		rows, rowsErr := tx.ExperimentsWithTesters(ctx)
		entries, err := tx.AuditWithTesters(ctx)
		if err := cmp.Or(lockErr, rowsErr, err); err != nil {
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
