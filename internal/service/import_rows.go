package service

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"temper/internal/counting"
	"temper/internal/experiment"
	"temper/internal/formats/csvimport"
	"temper/internal/storage/ingest"
)

// maxCountedUnits keeps the sums of a file of counts exact.
const maxCountedUnits = 1e15

var errNoRows = &csvimport.Error{Detail: "the file has a header and no rows"}

// importRows gives a file's rows their units and arms.
type importRows struct {
	reader     *csvimport.Reader
	experiment experiment.Experiment
	options    ImportOptions
	kind       ingest.ImportKind
	columns    csvimport.Columns
	metrics    []experiment.Metric
	converts   bool
	now        time.Time
	armColumn  string
	// arms is keyed by a named arm's key in lower case, or by a point's bits.
	arms map[string]int32
	// points lists a curve's own points, then earlier imports', then this file's from firstNew.
	points        [][]float64
	own, firstNew int

	// content hashes rows that have no ids. Their units are named after it, so the same file gives the same units again.
	content      hash.Hash
	fingerprint  ingest.Fingerprint
	leftOut      ingest.LeftOut
	firstLeftOut csvimport.Error
	// given counts the rows that were not left out, and units those that counts stand for.
	given int
	units float64
	// least and most bound the outcomes as the file has them.
	least, most float64
	scratch     []byte
}

func openImport(e experiment.Experiment, earlier [][]float64, file io.Reader, o ImportOptions, now time.Time) (r *importRows, err error) {
	r = &importRows{
		experiment: e, options: o, now: now, converts: e.Type.Converts(), arms: map[string]int32{},
		content: sha256.New(), least: math.Inf(1), most: math.Inf(-1),
		columns: csvimport.Columns{Unit: o.Unit, Outcome: o.Outcome, Time: o.Time, Count: o.Units},
	}
	var failures [3]error
	r.kind, failures[0] = kindOfFile(e, o)
	r.metrics, r.columns.Metrics, failures[1] = metricColumns(e, o)
	r.columns.Attributes, failures[2] = attributeColumns(e, o.Attributes)
	if err := cmp.Or(failures[:]...); err != nil {
		return nil, err
	}
	if e.Type.OnPoints() {
		for _, factor := range e.Factors {
			r.columns.Factors = append(r.columns.Factors, factor.Name)
		}
		r.armColumn, r.points = strings.Join(r.columns.Factors, ", "), e.Points()
		r.own, r.points = len(r.points), append(r.points, earlier...)
		r.firstNew = len(r.points)
		for i, point := range r.points {
			r.arms[string(appendBits(nil, point...))] = int32(i)
		}
	} else {
		r.columns.Arm = cmp.Or(o.Arm, "arm")
		r.armColumn = r.columns.Arm
	}
	for i, arm := range e.Arms {
		r.arms[strings.ToLower(strings.TrimSpace(arm.Key))] = int32(i)
	}
	r.fingerprint = ingest.Fingerprint{Identity: identityOf(o.Unit), Counts: r.kind == ingest.Counts}
	r.reader, err = csvimport.NewReader(file, csvimport.Options{
		Columns: r.columns, Numeric: !r.converts || r.kind == ingest.Counts, Converted: strings.TrimSpace(o.Converted), DateOrder: o.DateOrder, Decimal: o.Decimal,
	})
	return r, err
}

func identityOf(columns ...string) string {
	return strings.ToLower(strings.Join(strings.Fields(strings.Join(columns, ",")), ""))
}

func appendBits(bits []byte, values ...float64) []byte {
	for _, value := range values {
		bits = binary.BigEndian.AppendUint64(bits, math.Float64bits(value+0)) // adding 0 turns -0 into 0
	}
	return bits
}

func (r *importRows) Next() (ingest.ImportRow, error) {
	for {
		read, err := r.reader.Next()
		if errors.Is(err, io.EOF) {
			return ingest.ImportRow{}, cmp.Or(r.checkWhole(), err)
		} else if err != nil {
			return ingest.ImportRow{}, err
		}
		r.fingerprint.Rows++
		switch _, isKey := r.arms[strings.ToLower(read.Arm)]; {
		case read.NoArm, !isKey && read.Arm != "" && csvimport.IsMissing(read.Arm):
			r.leaveOut(&r.leftOut.RowsWithoutArm, read.Line, r.armColumn, "this row has no arm")
		case r.kind == ingest.Counts && read.Count == 0 && read.Outcome == 0:
		case read.Missing && r.converts:
			r.leaveOut(&r.leftOut.RowsWithoutOutcome, read.Line, r.options.Outcome, "an empty cell does not say whether the unit converted")
		default:
			return r.rowOf(&read)
		}
	}
}

func (r *importRows) leaveOut(count *int64, line int, column, why string) {
	if *count++; r.firstLeftOut.Line == 0 {
		r.firstLeftOut = csvimport.Error{Line: line, Column: column, Detail: why}
	}
}

// checkWhole refuses a file whose outcomes, taken together, cannot be what was meant.
func (r *importRows) checkWhole() error {
	refuse := func(format string, args ...any) error {
		return &csvimport.Error{Column: r.options.Outcome, Detail: fmt.Sprintf("the column %q ", r.options.Outcome) + fmt.Sprintf(format, args...)}
	}
	switch {
	case r.fingerprint.Rows == 0:
		return errNoRows
	case r.given == 0 && r.leftOut.RowsWithoutOutcome == 0:
		return &csvimport.Error{Column: r.armColumn, Detail: "no row puts a unit in an arm; check the columns that are named"}
	case r.kind == ingest.Exposures:
	case r.least > r.most:
		return refuse("is empty in every row; name the column that holds the outcomes")
	case r.options.Converted != "" && r.most == 0:
		return refuse("never has the word %.60q; set converted (--converted) to the one that means yes", r.options.Converted)
	case r.converts && r.kind == ingest.Outcomes && r.least > 0 && r.most > 1:
		return refuse("is never 0, so every unit would convert; add the units that did not, or set converted (--converted) to the number that means yes")
	}
	return nil
}

func (r *importRows) rowOf(read *csvimport.Row) (row ingest.ImportRow, err error) {
	r.given++
	row = ingest.ImportRow{Line: read.Line, Unit: read.Unit, Metrics: read.Metrics}
	if row.Arm, err = r.armOf(read); err != nil {
		return row, err
	}
	if row.Attributes, err = fieldsOf(read, r.columns.Attributes); err != nil {
		return row, err
	}
	if !read.Missing && r.kind != ingest.Exposures {
		row.Outcome, r.least, r.most = new(read.Outcome), min(r.least, read.Outcome), max(r.most, read.Outcome)
	}
	if r.kind == ingest.Counts {
		err = r.readCounts(read, &row)
	} else {
		r.readConversions(&row)
	}
	if r.options.Time != "" {
		row.At, err = new(read.Time), cmp.Or(err, checkPast(read, r.options.Time, r.now))
		day := counting.DayOf(read.Time)
		r.fingerprint.FirstDay, r.fingerprint.LastDay = min(cmp.Or(r.fingerprint.FirstDay, day), day), max(r.fingerprint.LastDay, day)
	}
	if r.note(read, &row); !r.NamesUnits() {
		row.Unit = strconv.Itoa(r.given)
	} else if refusal, ok := errors.AsType[*experiment.FieldError](r.checkUnit(row.Unit)); ok {
		return row, &csvimport.Error{Line: read.Line, Column: r.options.Unit, Detail: "the unit " + refusal.Detail}
	}
	return row, err
}

// checkUnit refuses a placeholder among exposures, since no event can have it.
func (r *importRows) checkUnit(unit string) error {
	if r.kind == ingest.Exposures {
		return experiment.CheckPerson("", unit)
	}
	return experiment.CheckID("", unit)
}

func checkPast(row *csvimport.Row, column string, now time.Time) error {
	// A time without a zone may be up to a day ahead of UTC.
	if row.Time.After(now.Add(experiment.OneDay)) {
		return &csvimport.Error{Line: row.Line, Column: column, Detail: row.Time.Format(time.DateOnly) + " is in the future"}
	}
	return nil
}

// readConversions takes any number of conversions for one.
func (r *importRows) readConversions(row *ingest.ImportRow) {
	if r.converts && row.Outcome != nil {
		*row.Outcome = min(*row.Outcome, 1)
	}
	for i, value := range row.Metrics {
		if r.metrics[i].Type == experiment.Conversion && math.Abs(value) > 0 {
			row.Metrics[i] = 1
		}
	}
}

func (r *importRows) readCounts(read *csvimport.Row, row *ingest.ImportRow) error {
	refuse := func(column, format string, args ...any) error {
		return &csvimport.Error{Line: read.Line, Column: column, Detail: fmt.Sprintf(format, args...)}
	}
	if r.options.Converted != "" {
		*row.Outcome *= read.Count
	}
	if row.Units, r.units = int64(read.Count), r.units+read.Count; read.Count < 0 || read.Count != math.Trunc(read.Count) {
		return refuse(r.options.Units, "%v is not a number of units: write a whole number, or set decimal (--decimal) if its mark groups thousands", read.Count)
	} else if r.units > maxCountedUnits {
		return refuse(r.options.Units, "the file counts more than %g units", maxCountedUnits)
	}
	for i, conversions := range slices.Concat([]float64{*row.Outcome}, row.Metrics) {
		column := r.options.Outcome
		if i > 0 {
			column = r.columns.Metrics[i-1].Column
		}
		if conversions < 0 || conversions > read.Count || conversions > math.Trunc(conversions) {
			return refuse(column, "%s cannot be how many of %d units converted: write a whole number, and count each unit once", strconv.FormatFloat(conversions, 'f', -1, 64), row.Units)
		}
	}
	if row.Units == 0 {
		return refuse(r.options.Units, "the row has no units")
	}
	return nil
}

// note adds a row to the fingerprint and the content.
func (r *importRows) note(read *csvimport.Row, row *ingest.ImportRow) {
	sample := func(outcome float64, units int64) {
		r.scratch = appendBits(r.scratch[:0], float64(row.Arm), outcome)
		r.fingerprint.Outcomes.Add(r.scratch, units)
	}
	outcome := experiment.SettingOr(row.Outcome, math.Inf(1))
	if r.kind == ingest.Counts {
		sample(1, int64(outcome))
		sample(0, row.Units-int64(outcome))
		r.scratch = appendBits(r.scratch, outcome, read.Count)
	} else {
		sample(outcome, 1)
	}
	if !r.NamesUnits() {
		r.scratch = appendBits(appendBits(r.scratch, float64(read.Time.Unix())), read.Point...)
		r.content.Write(r.scratch)
	}
}

func (r *importRows) armOf(row *csvimport.Row) (int32, error) {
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
		if len(r.points)-r.own >= r.experiment.ImportedPointsLimit() {
			return 0, &csvimport.Error{Line: row.Line, Column: r.armColumn, Detail: r.experiment.ImportedPointsRule() + "; round the factors"}
		}
		r.arms[bits], r.points = int32(len(r.points)), append(r.points, slices.Clone(row.Point))
	}
	return r.arms[bits], nil
}

func (r *importRows) armKey(arm int32) string {
	if r.experiment.Type.OnPoints() {
		return r.experiment.PointArm(r.points[arm]).Key
	}
	return r.experiment.Arms[arm].Key
}

func (r *importRows) Kind() ingest.ImportKind      { return r.kind }
func (r *importRows) Metrics() []experiment.Metric { return r.metrics }
func (r *importRows) NamesUnits() bool             { return r.options.Unit != "" }
func (r *importRows) NewPoints() [][]float64       { return r.points[r.firstNew:] }
func (r *importRows) LeftOut() ingest.LeftOut      { return r.leftOut }

func (r *importRows) UnitPrefix() string {
	if r.NamesUnits() {
		return ""
	}
	return fmt.Sprintf("file-%x-", r.content.Sum(nil)[:8])
}

func (r *importRows) Fingerprint() ingest.Fingerprint {
	r.fingerprint.Cells = *r.reader.Sketch()
	return r.fingerprint
}
