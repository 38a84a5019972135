package analysis

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// prose formats a report's sentences, with separators in large numbers.
var prose = message.NewPrinter(language.English)

// asSentence gives text a capital and a full stop.
func asSentence(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}

// countOf writes "1 day" or "3 days".
func countOf(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return prose.Sprintf("%d %ss", n, noun)
}

// likelihoodText writes a probability without ever claiming certainty.
func likelihoodText(probability float64) string {
	switch {
	case probability > 0.99:
		return "over 99%"
	case probability < 0.01:
		return "under 1%"
	}
	return prose.Sprintf("%.0f%%", 100*probability)
}

// roundedUp rounds a positive estimate up to two significant digits.
func roundedUp(x float64) int64 {
	unit := math.Pow(10, max(math.Floor(math.Log10(x))-1, 0))
	return int64(math.Ceil(x/unit) * unit)
}
