package experiment

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// OneDay is the d of a Duration, which is at most MaxDurationDays long.
const (
	OneDay          = 24 * time.Hour
	MaxDurationDays = 3650
)

// Duration is a span of time that reads like 90s, 36h or 7d.
type Duration time.Duration

var leadingDays = regexp.MustCompile(`^(\d+(?:\.\d+)?)d`)

// UnmarshalText reads Go's durations, with days in front.
func (d *Duration) UnmarshalText(text []byte) error {
	days, rest := 0.0, string(text)
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
		days, _ = strconv.ParseFloat(match[1], 64) // out of range gives +Inf, refused below
		rest = "0s" + rest[len(match[0]):]
	}
	span, err := time.ParseDuration(rest)
	if err != nil || span < 0 || days+span.Hours()/24 > MaxDurationDays {
		return fmt.Errorf("%.40q is not a duration from 0s to %dd; write it like 36h or 7d", text, MaxDurationDays)
	}
	*d = Duration(span + time.Duration(days*float64(OneDay)))
	return nil
}

// MarshalText writes what String gives.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string {
	span := time.Duration(d)
	if span > 0 && span%OneDay == 0 {
		return fmt.Sprintf("%dd", span/OneDay)
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(span.String())
}
