package ingest

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"temper/internal/allocation"
	"temper/internal/counting"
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

// savedUnits gathers assignments for one statement.
type savedUnits struct {
	queries.SaveImportedAssignmentsParams
}

// add stores a unit with its layers. stored is nil for a new one.
func (s *savedUnits) add(unit string, arm int32, stored *queries.Assignment, layers []layer) (err error) {
	all, id := assignmentOf(stored, layers), int32(-1)
	var detail, history []byte
	if all.Exposure || all.Units > 0 || len(all.Metrics) > 0 {
		detail, err = storage.AsJSON(all.FileData)
	}
	if len(layers) == 1 {
		id = layers[0].Import
	} else if len(layers) > 1 && err == nil {
		history, err = storage.AsJSON(layers)
	}
	outcome := math.NaN()
	if all.Outcome != nil {
		outcome = *all.Outcome
	}
	s.Units, s.Arms, s.Periods, s.Times = append(s.Units, unit), append(s.Arms, arm), append(s.Periods, all.Period), append(s.Times, all.At)
	s.Imported, s.Attributes, s.Outcomes = append(s.Imported, !isLive(stored)), append(s.Attributes, string(all.Attributes)), append(s.Outcomes, outcome)
	s.Imports, s.Details, s.Layers = append(s.Imports, id), append(s.Details, string(detail)), append(s.Layers, string(history))
	return err
}
