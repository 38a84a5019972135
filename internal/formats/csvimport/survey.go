package csvimport

import (
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const (
	surveyedRows    = 5
	surveyedColumns = 200
	// SurveyedValues is how many of a column's distinct values a survey keeps.
	SurveyedValues = 51
	// surveyedBytes bounds a value that is kept.
	surveyedBytes = 200
)

// Survey describes a file whose columns are not known yet.
type Survey struct {
	Rows    int64
	Columns []Profile
}

// Profile describes one column.
type Profile struct {
	Name string
	// First holds the cells of the first rows.
	First []string
	// Values lists the distinct values as they came, up to SurveyedValues.
	Values []string
	// Each of these holds for every cell that is not missing, and there is one. Conversions are yes or no, and Whole numbers are 0 or more.
	Conversions, Whole, Numbers, Times bool

	seen map[string]bool
}

func newProfile(name string) Profile {
	return Profile{Name: name, Conversions: true, Whole: true, Numbers: true, Times: true, seen: map[string]bool{}}
}

// Unspoilt describes a column of text as it would be without one or two odd values, such as #REF!,
// if more of its values than that are outcomes or times.
func (p Profile) Unspoilt() Profile {
	const mostOdd = 2
	if p.Conversions || p.Numbers || p.Times {
		return p
	}
	sound, odd := newProfile(p.Name), 0
	for _, value := range p.Values {
		own := newProfile(p.Name)
		if own.observe(value); !own.Conversions && !own.Numbers && !own.Times {
			odd++
		} else if !IsMissing(value) {
			sound.observe(value)
		}
	}
	if odd <= mostOdd && odd < len(sound.Values) {
		p.Conversions, p.Whole, p.Numbers, p.Times = sound.Conversions, sound.Whole, sound.Numbers, sound.Times
	}
	return p
}

// SameName says whether two names mean the same column.
func SameName(a, b string) bool { return fold(trim(a)) == fold(trim(b)) }

// Examine reads a whole file to describe its columns.
func Examine(file io.Reader) (*Survey, error) {
	records := newRecordReader(file)
	header, err := searchHeader(records, nil, func(c, best *candidate) bool {
		return width(c.cells) > 1 && (best == nil || width(c.cells) > width(best.cells)) && c.fitsBelow(records)
	})
	if err != nil {
		return nil, err
	}
	if header == nil {
		return nil, &Error{Detail: "no header was found: the file must be CSV text, " +
			"with a row that names two columns or more, and rows below it with as many cells"}
	}
	names := header.cells
	s, l := new(Survey), layout{headerCells: len(names), namedCells: width(names)}
	for _, name := range names[:min(l.namedCells, surveyedColumns)] {
		s.Columns = append(s.Columns, newProfile(excerpt(name)))
	}
	for ; ; s.Rows++ {
		cells, line, err := records.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		} else if err := l.checkWidth(cells, line); err != nil {
			return nil, err
		}
		for i := range s.Columns {
			s.Columns[i].observe(cells[i])
		}
	}
	s.Columns = slices.DeleteFunc(s.Columns, func(p Profile) bool {
		return p.Name == "" || !slices.ContainsFunc(p.Values, func(value string) bool { return !IsMissing(value) })
	})
	return s, nil
}

func excerpt(text string) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), surveyedBytes)], "\ufffd"))
}

func (p *Profile) observe(text string) {
	if len(p.First) < surveyedRows {
		p.First = append(p.First, excerpt(text))
	}
	if text == "" || p.seen[text] {
		return
	}
	if len(p.seen) < 4*SurveyedValues {
		// The reader composes accents too, so an arm that is proposed from a value matches its rows.
		value := norm.NFC.String(excerpt(text))
		if p.seen[excerpt(text)] = true; len(p.Values) < SurveyedValues && !slices.ContainsFunc(p.Values, func(v string) bool { return strings.EqualFold(v, value) }) {
			p.Values = append(p.Values, value)
		}
	}
	cell := source{text: text}
	if IsMissing(text) {
		return
	}
	if p.Conversions {
		value, err := readConversion(cell)
		p.Conversions = err == nil && value <= 1
	}
	if p.Numbers {
		number, _, err := readNumber(cell)
		p.Numbers, p.Whole = err == nil, p.Whole && err == nil && wholeIn(number) != 0
	}
	if p.Times {
		_, err := readTime(cell)
		p.Times = err == nil
	}
}

// fitsBelow says whether the next rows fit a candidate, as far as they have been read.
func (c *candidate) fitsBelow(records *recordReader) bool {
	l := layout{headerCells: len(c.cells), namedCells: width(c.cells)}
	below := recordReader{text: records.text[c.size:], complete: true, separator: c.separator}
	for rows := range surveyedRows {
		cells, line, err := below.next()
		if errors.Is(err, io.EOF) {
			return rows > 0
		} else if err != nil || l.checkWidth(cells, line) != nil {
			return false
		}
	}
	return true
}
