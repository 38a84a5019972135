package counting

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"temper/internal/experiment"
)

// UnknownCurrency is ISO 4217's code for no currency. It stands for whatever a sender
// gave that is no code, so that such an amount is not taken for one in another currency.
const UnknownCurrency = "XXX"

// ParseCurrency reads a decoded JSON value as an event's currency. It refuses nothing, since the event still happened.
func ParseCurrency(sent any) string {
	text, isText := sent.(string)
	if sent == nil || isText && experiment.IsPlaceholder(text) {
		return ""
	}
	code := strings.ToUpper(strings.TrimSpace(text))
	if len(code) != 3 || strings.ContainsFunc(code, func(r rune) bool { return r < 'A' || r > 'Z' }) {
		return UnknownCurrency
	}
	return code
}

// writtenAmount takes commas only before a decimal point, since 1,299 is a thousand times more in one country than in the next.
var writtenAmount = regexp.MustCompile(`^([-+]?\$?|\$[-+])(\d+\.?\d*|\.\d+|\d{1,3}(,\d{3})+\.\d+)\$?$`)

var amountMarks = strings.NewReplacer("$", "", ",", "")

// ParseAmount reads a JSON number, or a string such as "48.00" or "-$10". It is nil for anything else, and past the limit on values.
func ParseAmount(sent jsontext.Value) *float64 {
	text := string(sent)
	if sent.Kind() != jsontext.KindNumber {
		var written string
		if json.Unmarshal(sent, &written) != nil || !writtenAmount.MatchString(strings.TrimSpace(written)) {
			return nil
		}
		text = amountMarks.Replace(strings.TrimSpace(written))
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.Abs(number) > experiment.MaxValue {
		return nil
	}
	return &number
}

// zonedTime matches ISO 8601 as databases and languages print it: a date, a time of day, and UTC or an offset.
var zonedTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d(?:[.,]\d+)?) ?(?:Z|UTC|GMT|([+-]\d\d)(?::?(\d\d))?(?: [A-Z]{3,5})?)$`)

// ParseTime reads a time that an event's sender wrote. One with no zone is refused, as it could be hours off.
func ParseTime(field, text string) (time.Time, error) {
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		parsed, err = time.Parse(time.RFC3339, asRFC3339(text))
	}
	if err != nil || parsed.IsZero() {
		return time.Time{}, experiment.Invalid(field, "%.50q is not a time with its zone; write it like 2026-03-01T12:00:00Z", text)
	}
	return parsed, nil
}

func asRFC3339(text string) string {
	parts := zonedTime.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if parts == nil {
		return text
	}
	return parts[1] + "T" + parts[2] + cmp.Or(parts[3], "+00") + ":" + cmp.Or(parts[4], "00")
}
