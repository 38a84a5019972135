// Package prose writes the numbers in a report's sentences.
package prose

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var printer = message.NewPrinter(language.English)

// Sprintf is fmt.Sprintf with separators in large numbers.
func Sprintf(format string, args ...any) string { return printer.Sprintf(format, args...) }

// Sentence gives text a capital and a full stop.
func Sentence(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}

// Count writes "1 day" or "3 days".
func Count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Sprintf("%d %ss", n, noun)
}

// Likelihood writes a probability without ever claiming certainty.
func Likelihood(probability float64) string {
	switch {
	case probability > 0.99:
		return "over 99%"
	case probability < 0.01:
		return "under 1%"
	}
	return Sprintf("%.0f%%", 100*probability)
}

// RoundedUp rounds a positive estimate up to two significant digits.
func RoundedUp(x float64) int64 {
	unit := math.Pow(10, max(math.Floor(math.Log10(x))-1, 0))
	return int64(math.Ceil(x/unit) * unit)
}

// Figure writes an outcome to two significant digits.
func Figure(x float64) string {
	if x >= 99.5 {
		return Sprintf("%d", RoundedUp(x))
	}
	return strconv.FormatFloat(x, 'g', 2, 64)
}
