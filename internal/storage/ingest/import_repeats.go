package ingest

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"temper/internal/experiment"
	"temper/internal/formats/csvimport"
	"temper/internal/storage/queries"
)

// Repeat says what to do with a file that seems to hold an earlier import's data, and would count it again.
type Repeat string

// The choices.
const (
	RefuseRepeat  Repeat = "refuse"
	ReplaceRepeat Repeat = "replace"
	AddRepeat     Repeat = "add"
)

// Fingerprint tells the same data in another file, where ids cannot.
type Fingerprint struct {
	Rows int64 `json:"rows"`
	// Identity names the columns that tell units or events apart. It is empty where nothing does.
	Identity string `json:"identity,omitzero"`
	// Cells samples whole rows, and Outcomes the units by arm and outcome.
	Cells    csvimport.Sketch `json:"cells"`
	Outcomes csvimport.Sketch `json:"outcomes"`
	Counts   bool             `json:"counts,omitzero"`
	// FirstDay and LastDay are 0 without times.
	FirstDay int32 `json:"first_day,omitzero"`
	LastDay  int32 `json:"last_day,omitzero"`
}

// Fewer rows than this have the same outcomes by chance.
const leastTellingRows = 20

// fingerprintOf gives nil for an import of schema 3.
func fingerprintOf(row *queries.Import) (f *Fingerprint, err error) {
	if row.Fingerprint != nil {
		err = json.Unmarshal(row.Fingerprint, &f)
	}
	return f, err
}

// resembles says whether two files seem to share data.
func (f *Fingerprint) resembles(other *Fingerprint) bool {
	dated := f.FirstDay != 0 && other.FirstDay != 0
	switch {
	case f.Cells.Resembles(&other.Cells):
		return true
	case f.Identity != "" && other.Identity != "", dated && !f.sharesDays(other):
		return false
	case f.Counts && other.Counts, dated && (f.Counts || other.Counts):
		return true
	}
	return max(f.Rows, other.Rows) >= leastTellingRows && f.Outcomes.Resembles(&other.Outcomes)
}

func (f *Fingerprint) sharesDays(other *Fingerprint) bool {
	return f.FirstDay <= other.LastDay && other.FirstDay <= f.LastDay
}

func repeatError(earlier *queries.Import) error {
	return experiment.Conflict("repeat", "the file seems to hold the data of import %d, of %s, which would count twice; "+
		"set repeat (--repeat) to replace to undo that one first, or to add if the data are new", earlier.ID, earlier.ImportedAt.UTC().Format(time.DateOnly))
}

// makeWay refuses a file that repeats earlier imports into its experiment, or undoes those and lists them.
func makeWay(ctx context.Context, m merger, own *Fingerprint, repeat Repeat) (replaced []int32, err error) {
	if repeat == AddRepeat || m.record.ID == 0 {
		return nil, nil
	}
	// The very same rows without ids get the same units, and so change nothing.
	if prefix := m.source.UnitPrefix(); prefix != "" && repeat == RefuseRepeat {
		if same, err := m.tx.AssignmentsIn(ctx, []string{prefix + "1"}, m.record.ID); err != nil || len(same) > 0 {
			return nil, err
		}
	}
	rows, err := m.tx.Imports(ctx, m.record.ID)
	if err != nil {
		return nil, err
	}
	for i := range rows {
		earlier, err := fingerprintOf(&rows[i])
		if err != nil {
			return nil, err
		}
		alike, sameIDs := earlier != nil && own.resembles(earlier), earlier != nil && own.Identity != "" && own.Identity == earlier.Identity
		if earlier == nil {
			if alike, sameIDs, err = resemblesOld(ctx, m, own, &rows[i]); err != nil {
				return nil, err
			}
		}
		if alike && repeat == ReplaceRepeat {
			if err := undo(ctx, m.tx, m.record, &rows[i]); err != nil {
				return nil, err
			}
			replaced = append(replaced, rows[i].ID)
		} else if alike && !sameIDs {
			return nil, repeatError(&rows[i])
		}
	}
	return replaced, nil
}

// resemblesOld goes by the number of rows, which is all that schema 3 kept of a file.
func resemblesOld(ctx context.Context, m merger, own *Fingerprint, old *queries.Import) (alike, sameIDs bool, err error) {
	var summary Imported
	if err := json.Unmarshal(old.Summary, &summary); err != nil || summary.Rows != own.Rows {
		return false, false, err
	}
	withoutIDs, err := m.tx.HasUnitsWithoutIDs(ctx, m.record.ID)
	return true, own.Identity != "" && !withoutIDs, err
}
