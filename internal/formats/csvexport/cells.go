// Package csvexport writes an experiment's units and its report as CSV, for an
// analyst's own tools. What is undefined is an empty cell.
package csvexport

import (
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// needsGuard holds what starts a formula, in both widths, and the guard itself, so that it can be undone.
const needsGuard = "=+-@＝＋－＠'"

// text puts an apostrophe wherever a spreadsheet could start a formula: at the
// start of the cell, and after a semicolon or a tab, at which some also split.
func text(cell string) string {
	var guarded strings.Builder
	for cell != "" {
		end := len(cell)
		if separator := strings.IndexAny(cell, ";\t"); separator >= 0 {
			end = separator + 1
		}
		first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(cell[:end], unicode.IsSpace))
		if cell[0] == '\t' || cell[0] == '\r' || strings.ContainsRune(needsGuard, first) {
			guarded.WriteByte('\'')
		}
		guarded.WriteString(cell[:end])
		cell = cell[end:]
	}
	return guarded.String()
}

func number(x float64) string {
	if x == 0 {
		return "0" // not -0
	}
	if size := max(x, -x); size < 1e-6 || size >= 1e21 {
		return strconv.FormatFloat(x, 'e', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func count(n int64) string { return strconv.FormatInt(n, 10) }

func instant(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func optional[T any](value *T, format func(T) string) string {
	if value == nil {
		return ""
	}
	return format(*value)
}
