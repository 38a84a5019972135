package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"temper/internal/analysis/prose"
	"temper/internal/experiment"
	"temper/internal/formats/csvimport"
	"temper/internal/storage"
	"temper/internal/storage/ingest"
)

// mostAwaitedRows is the largest file whose import waits until it is counted, where a worker can do that.
const mostAwaitedRows = 1_000_000

// FileOptions holds what all kinds of import share.
type FileOptions struct {
	// File is the file's name, if it is known.
	File               string
	Unit, Time         string
	DateOrder, Decimal string
	Repeat             ingest.Repeat
	DryRun             bool
	// Counted, if it is given, is told how many units each round of counting took.
	Counted func(units int)
}

// ImportOptions names a file's columns, and says how to read what the file leaves open.
type ImportOptions struct {
	FileOptions
	Arm, Outcome string
	// Units is the column that says how many units a row stands for.
	Units string
	// Metrics maps a secondary metric's name to its column.
	Metrics map[string]string
	// Attributes lists columns, with commas between.
	Attributes string
	// Converted is the one outcome that means yes.
	Converted string
	// Conflicts is "refuse" or "drop".
	Conflicts string
	// New, if given, describes a draft to create for the file.
	New *NewExperiment
}

func (o *FileOptions) normalize() error {
	const longestName = 200
	o.File = strings.ToValidUTF8(strings.ReplaceAll(o.File[:min(len(o.File), longestName)], "\x00", ""), "")
	return experiment.OneOf("repeat", &o.Repeat, ingest.RefuseRepeat, ingest.ReplaceRepeat, ingest.AddRepeat)
}

// receipt notes the columns that are named, by their parameters.
func (o *FileOptions) receipt(columns map[string]string) ingest.Receipt {
	columns["unit"], columns["time"] = o.Unit, o.Time
	maps.DeleteFunc(columns, func(_, column string) bool { return column == "" })
	for parameter, column := range columns {
		columns[parameter] = strings.ToValidUTF8(strings.ReplaceAll(column, "\x00", ""), "")
	}
	return ingest.Receipt{File: o.File, Columns: columns, DryRun: o.DryRun}
}

// Import stores all of a CSV file or none of it, and brings the report up to date.
// A fault in the file is a *csvimport.Error.
func (s *Service) Import(ctx context.Context, actor, key string, file io.Reader, options ImportOptions) (result ingest.Imported, err error) {
	if err := cmp.Or(options.normalize(), experiment.OneOf("conflicts", &options.Conflicts, "refuse", "drop")); err != nil {
		return result, err
	}
	request := ingest.ImportRequest{Key: key, DropConflicts: options.Conflicts == "drop", Repeat: options.Repeat}
	if options.New != nil {
		if request.New, err = s.draftFor(ctx, key, &options); err != nil {
			return result, err
		}
		request.Create = func() error {
			_, _, err := s.create(ctx, s.act(actor), *request.New)
			return err
		}
	}
	columns := map[string]string{"arm": options.Arm, "outcome": options.Outcome, "units": options.Units, "attributes": options.Attributes}
	for name, column := range options.Metrics {
		columns["metric."+strings.ToValidUTF8(name, "")] = column
	}
	var rows *importRows
	request.Receipt, request.Open = options.receipt(columns), func(e experiment.Experiment, points [][]float64) (_ ingest.ImportSource, err error) {
		rows, err = openImport(e, points, file, options, s.Clock())
		return rows, err
	}
	result, id, err := s.Ingest.Import(ctx, s.act(actor), request)
	if conflicts, ok := errors.AsType[*ingest.Conflicts](err); ok {
		return result, rows.refusal(conflicts)
	} else if err != nil || result.DryRun {
		return result, err
	}
	result.Counting, err = s.countImport(ctx, result.Rows, options.Counted, id)
	return result, err
}

// draftFor gives the definition to create. It is nil where an earlier try has created it.
func (s *Service) draftFor(ctx context.Context, key string, options *ImportOptions) (*experiment.Definition, error) {
	d, err := options.New.define(key, options)
	if err != nil {
		return nil, err
	}
	switch existing, err := s.Experiments.Experiment(ctx, key); {
	case errors.Is(err, storage.ErrNotFound):
		return &d, nil
	case err == nil && !existing.SameAs(d):
		return nil, experiment.Conflict("key", "%q is another experiment's; choose a new key, or import into that one", key)
	default:
		return nil, err
	}
}

// countImport brings experiments' reports up to date, or says that it has left that to the workers.
func (s *Service) countImport(ctx context.Context, rows int64, counted func(int), ids ...int32) (left bool, err error) {
	s.propagate(ctx, nil)
	if rows > mostAwaitedRows && len(ids) > 0 {
		if backlog, err := s.Experiments.Backlog(ctx); err != nil || backlog.Running() {
			return true, err
		}
	}
	for _, id := range ids {
		if err := s.catchUp(ctx, id, counted); err != nil && !errors.Is(err, storage.ErrNotFound) {
			return false, err
		}
	}
	return false, nil
}

// UndoImport leaves an experiment as if one of its files had never been imported.
func (s *Service) UndoImport(ctx context.Context, actor, key string, id int32) error {
	experimentID, rows, err := s.Ingest.UndoImport(ctx, s.act(actor), key, id)
	if err == nil {
		_, err = s.countImport(ctx, rows, nil, experimentID)
	}
	return err
}

// DescribeLeftOut lists in words what an import leaves out. It is empty for nothing.
func DescribeLeftOut(l ingest.LeftOut) string {
	var parts []string
	add := func(count int64, one, many string) {
		if count == 1 {
			parts = append(parts, "1 "+one)
		} else if count > 1 {
			parts = append(parts, prose.Sprintf("%d %s", count, many))
		}
	}
	add(l.UnitsInTwoArms, "unit in more than one arm", "units in more than one arm")
	add(l.RowsWithoutArm, "row with no arm", "rows with no arm")
	add(l.RowsWithoutOutcome, "row with no outcome", "rows with no outcome")
	return strings.Replace(strings.Join(parts, " and "), " and ", ", ", max(0, len(parts)-2))
}

// refusal counts all that stands in the way, and points to the first.
func (r *importRows) refusal(c *ingest.Conflicts) error {
	first := r.firstLeftOut
	if c.Line != 0 && (first.Line == 0 || c.Line < first.Line) {
		first = csvimport.Error{Line: c.Line, Column: r.armColumn, Detail: fmt.Sprintf("this unit already has the arm %q, and a unit keeps its arm", r.armKey(c.Has))}
	}
	first.Detail += "; in all, the file has " + DescribeLeftOut(c.LeftOut) + ": mend them, or set conflicts (--conflicts) to drop to leave them out"
	return &first
}
