package ingest

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"temper/internal/allocation"
	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/expression"
	"temper/internal/storage"
	"temper/internal/storage/queries"
)

// layer is what one file says of one unit. An assignment holds the stack of its layers, so taking
// one out leaves the unit as if that file had never been imported.
type layer struct {
	// Import is 0 for all imports of schema 3.
	Import     int32             `json:"import"`
	Period     int32             `json:"period,omitzero"`
	At         time.Time         `json:"at"`
	Attributes expression.Stored `json:"attributes,omitzero"`
	// Silent says that the file leaves the primary outcome as it was. Otherwise a nil Outcome clears it.
	Silent  bool     `json:"silent,omitzero"`
	Outcome *float64 `json:"outcome,omitzero"`
	allocation.FileData
}

// layersOf reads a stored assignment's layers, but for one import's. It has none if it is nil.
func layersOf(row *queries.Assignment, except int32) (layers []layer, err error) {
	switch {
	case row == nil:
	case row.ImportLayers != nil:
		err = json.Unmarshal([]byte(*row.ImportLayers), &layers)
	case row.Imported || row.ImportID != nil || row.ImportedOutcome != nil:
		only := layer{Import: *cmp.Or(row.ImportID, new(int32)), Period: row.Period, At: row.AssignedAt, Attributes: expression.Stored(row.Attributes), Outcome: row.ImportedOutcome}
		only.FileData, err = storage.FileData(row.ImportDetail)
		layers = []layer{only}
	}
	return slices.DeleteFunc(layers, func(l layer) bool { return l.Import == except }), err
}

// flatten gives what layers say together: the earliest time, and the latest word on each outcome and attribute.
func flatten(layers []layer) (all layer) {
	for i, l := range layers {
		if i == 0 {
			all = l
			continue
		}
		if l.Period == counting.DatedImport && (all.Period != counting.DatedImport || l.At.Before(all.At)) {
			all.Period, all.At = l.Period, l.At
		}
		if !l.Silent {
			all.Outcome = l.Outcome
		}
		all.Exposure, all.Metrics = all.Exposure || l.Exposure, overlaid(all.Metrics, l.Metrics)
		attributes := overlaid(all.Attributes.Fields(), l.Attributes.Fields())
		all.Attributes = attributes.Only(slices.Collect(maps.Keys(attributes)))
	}
	return all
}

func overlaid[M ~map[string]V, V any](below, above M) M {
	both := M{}
	maps.Copy(both, below)
	maps.Copy(both, above)
	return both
}

// assignmentOf flattens a unit's layers. A live unit takes only their outcomes.
func assignmentOf(stored *queries.Assignment, layers []layer) layer {
	all := flatten(layers)
	if isLive(stored) {
		all.Period, all.At, all.Attributes = stored.Period, stored.AssignedAt, expression.Stored(stored.Attributes)
	}
	return all
}

func isLive(stored *queries.Assignment) bool { return stored != nil && !stored.Imported }

func (l *layer) countsLike(other *layer) bool {
	same := func(a, b *float64) bool { return a == b || a != nil && b != nil && *a == *b }
	return l.Period == other.Period && l.At.Equal(other.At) && l.Attributes == other.Attributes && l.Exposure == other.Exposure &&
		same(l.Outcome, other.Outcome) && maps.EqualFunc(l.Metrics, other.Metrics, same)
}

type assignmentRow = queries.CopyImportedAssignmentsParams

var exposureDetail = `{"exposure":true}`

// rowOf gives the row to store for a unit with its layers. stored is nil for a new one.
func rowOf(id int32, unit string, arm int32, stored *queries.Assignment, layers []layer) (row assignmentRow, err error) {
	all := assignmentOf(stored, layers)
	row = assignmentRow{
		Unit: unit, ExperimentID: id, Arm: arm, Period: all.Period, AssignedAt: all.At, Imported: !isLive(stored), Attributes: string(all.Attributes), ImportedOutcome: all.Outcome,
	}
	asText := func(value any) *string {
		text, failure := storage.AsJSON(value)
		err = cmp.Or(err, failure)
		return new(string(text))
	}
	if all.Units > 0 || len(all.Metrics) > 0 {
		row.ImportDetail = asText(all.FileData)
	} else if all.Exposure {
		row.ImportDetail = &exposureDetail
	}
	if len(layers) == 1 {
		row.ImportID = new(layers[0].Import)
	} else if len(layers) > 1 {
		row.ImportLayers = asText(slices.Clone(layers))
	}
	return row, err
}

// saveRows stores rows of one experiment, new or not. It says whether it could store all.
func saveRows(ctx context.Context, tx storage.Tx, rows []assignmentRow) (all bool, err error) {
	if len(rows) == 0 {
		return true, nil
	}
	s := queries.SaveImportedAssignmentsParams{ExperimentID: rows[0].ExperimentID}
	for i := range rows {
		row := &rows[i]
		s.Units, s.Arms, s.Periods, s.Times = append(s.Units, row.Unit), append(s.Arms, row.Arm), append(s.Periods, row.Period), append(s.Times, row.AssignedAt)
		s.Imported, s.Attributes = append(s.Imported, row.Imported), append(s.Attributes, row.Attributes)
		s.Outcomes, s.Imports = append(s.Outcomes, experiment.SettingOr(row.ImportedOutcome, math.NaN())), append(s.Imports, experiment.SettingOr(row.ImportID, -1))
		s.Details, s.Layers = append(s.Details, experiment.SettingOr(row.ImportDetail, "")), append(s.Layers, experiment.SettingOr(row.ImportLayers, ""))
	}
	written, err := tx.SaveImportedAssignments(ctx, s)
	return int(written) == len(rows), err
}
