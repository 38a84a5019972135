package service

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"temper/internal/experiment"
	"temper/internal/formats/csvimport"
	"temper/internal/storage/ingest"
)

const maxImportedPoints = 100_000

// ImportOptions names a file's columns, and says how to read what the file leaves open.
type ImportOptions struct {
	Unit, Arm, Outcome, Time string
	DateOrder, Decimal       string
	// Attributes lists columns, with commas between.
	Attributes string
}

// Import stores all of a CSV file or none of it, and brings the report up to date.
// A fault in the file is a *csvimport.Error.
func (s *Service) Import(ctx context.Context, actor, key string, file io.Reader, options ImportOptions) (ingest.Imported, error) {
	var rows *importRows
	result, err := s.Ingest.Import(ctx, s.act(actor), key, func(e experiment.Experiment, points [][]float64) (_ ingest.ImportSource, err error) {
		rows, err = openImport(e, points, file, options, s.Clock())
		return rows, err
	})
	if clash, ok := errors.AsType[*ingest.ArmClash](err); ok {
		return result, &csvimport.Error{Line: clash.Line, Column: rows.armColumn, Detail: fmt.Sprintf(
			"this unit already has the arm %q, and a unit keeps its arm; remove the row or mend it", rows.armKey(clash.Has))}
	} else if err != nil {
		return result, err
	}
	return result, s.CatchUp(ctx, rows.experiment.ID, nil)
}

// importRows gives a file's rows their units and arms.
type importRows struct {
	reader     *csvimport.Reader
	experiment experiment.Experiment
	options    ImportOptions
	latest     time.Time
	armColumn  string
	attributes []string
	// arms is keyed by a named arm's key in lower case, or by a point's bits.
	arms map[string]int32
	// points lists a curve's own points, then earlier imports', then this file's from firstNew.
	points        [][]float64
	own, firstNew int
	// content tells a repeat of a file without units from a new file.
	content    hash.Hash
	count      int
	anyOutcome bool
	scratch    []byte
}

func openImport(e experiment.Experiment, earlier [][]float64, file io.Reader, options ImportOptions, now time.Time) (*importRows, error) {
	// A time without a zone may be up to a day ahead of UTC.
	r := &importRows{experiment: e, options: options, latest: now.Add(24 * time.Hour), armColumn: options.Arm, arms: map[string]int32{}, content: sha256.New()}
	columns := csvimport.Columns{Unit: options.Unit, Arm: options.Arm, Outcome: options.Outcome, Time: options.Time}
	switch {
	case options.Outcome == "":
		return nil, experiment.Invalid("outcome", "is required; name the column that holds each unit's outcome")
	case e.Per != "":
		return nil, experiment.Conflict("per", "a file of outcomes does not give the events that a ratio is divided by; send the events")
	case e.Type.OnPoints() && options.Arm != "":
		return nil, experiment.Invalid("arm", "a curve reads the columns that bear its factors' names; leave arm out")
	case e.Type.OnPoints():
		for _, factor := range e.Factors {
			columns.Factors = append(columns.Factors, factor.Name)
		}
		r.armColumn, r.points = strings.Join(columns.Factors, ", "), e.Points()
		r.own, r.points = len(r.points), append(r.points, earlier...)
		r.firstNew = len(r.points)
		for i, point := range r.points {
			r.arms[string(appendBits(nil, point...))] = int32(i)
		}
	case options.Arm == "":
		columns.Arm, r.armColumn = "arm", "arm"
	}
	for i, arm := range e.Arms {
		r.arms[strings.ToLower(strings.TrimSpace(arm.Key))] = int32(i)
	}
	var err error
	if r.attributes, err = attributeColumns(e, options.Attributes); err != nil {
		return nil, err
	}
	columns.Attributes = r.attributes
	r.reader, err = csvimport.NewReader(file, csvimport.Options{
		Columns: columns, Numeric: !e.Type.Converts(), DateOrder: options.DateOrder, Decimal: options.Decimal,
	})
	return r, err
}

func appendBits(bits []byte, values ...float64) []byte {
	for _, value := range values {
		bits = binary.BigEndian.AppendUint64(bits, math.Float64bits(value+0)) // adding 0 turns -0 into 0
	}
	return bits
}

func (r *importRows) Next() (ingest.ImportRow, error) {
	read, err := r.reader.Next()
	switch ended := errors.Is(err, io.EOF); {
	case ended && r.count == 0:
		return ingest.ImportRow{}, &csvimport.Error{Detail: "the file has a header and no rows"}
	case ended && !r.anyOutcome:
		return ingest.ImportRow{}, &csvimport.Error{Column: r.options.Outcome, Detail: "every row is empty here; name the column that holds the outcomes"}
	case err != nil:
		return ingest.ImportRow{}, err
	}
	r.count++
	row := ingest.ImportRow{Line: read.Line, Unit: read.Unit}
	if row.Arm, err = r.armOf(read); err != nil {
		return row, err
	}
	if row.Attributes, err = r.attributesOf(read); err != nil {
		return row, err
	}
	if !read.Missing {
		row.Outcome, r.anyOutcome = new(read.Outcome), true
	}
	if r.options.Time != "" {
		if row.At = new(read.Time); read.Time.After(r.latest) {
			return row, &csvimport.Error{Line: read.Line, Column: r.options.Time, Detail: read.Time.Format(time.DateOnly) + " is in the future"}
		}
	}
	if r.options.Unit == "" {
		row.Unit = strconv.Itoa(r.count)
		if read.Missing {
			read.Outcome = math.Inf(1)
		}
		r.scratch = appendBits(r.scratch[:0], float64(row.Arm), read.Outcome, float64(read.Time.Unix()))
		r.content.Write(appendBits(r.scratch, read.Point...))
	} else if refusal, ok := errors.AsType[*experiment.FieldError](experiment.CheckID("", row.Unit)); ok {
		return row, &csvimport.Error{Line: read.Line, Column: r.options.Unit, Detail: "the unit " + refusal.Detail}
	}
	return row, nil
}

func (r *importRows) armOf(row csvimport.Row) (int32, error) {
	if !r.experiment.Type.OnPoints() {
		if arm, known := r.arms[strings.ToLower(row.Arm)]; known {
			return arm, nil
		}
		keys := make([]string, len(r.experiment.Arms))
		for i, arm := range r.experiment.Arms {
			keys[i] = arm.Key
		}
		return 0, &csvimport.Error{Line: row.Line, Column: r.armColumn, Detail: fmt.Sprintf("%.100q is not one of the arms %q", row.Arm, keys)}
	}
	bits := string(appendBits(nil, row.Point...))
	if _, known := r.arms[bits]; !known {
		if len(r.points)-r.own >= maxImportedPoints {
			return 0, &csvimport.Error{Line: row.Line, Column: r.armColumn, Detail: fmt.Sprintf(
				"an experiment takes at most %d distinct points off its grid; round the factors", maxImportedPoints)}
		}
		r.arms[bits], r.points = int32(len(r.points)), append(r.points, append([]float64(nil), row.Point...))
	}
	return r.arms[bits], nil
}

func (r *importRows) armKey(arm int32) string {
	if r.experiment.Type.OnPoints() {
		return r.experiment.PointArm(r.points[arm]).Key
	}
	return r.experiment.Arms[arm].Key
}

func (r *importRows) NamesUnits() bool { return r.options.Unit != "" }

func (r *importRows) UnitPrefix() string {
	if r.NamesUnits() {
		return ""
	}
	return fmt.Sprintf("file-%x-", r.content.Sum(nil)[:8])
}

func (r *importRows) NewPoints() [][]float64 { return r.points[r.firstNew:] }
