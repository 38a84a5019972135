package counting_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"temper/internal/counting"
)

func TestATimeIsReadInAnyUsualSpellingThatHasAZone(t *testing.T) {
	want := time.Date(2026, 3, 4, 10, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"2026-03-04T10:00:00Z", "2026-03-04 10:00:00Z", "2026-03-04t10:00:00z", " 2026-03-04T10:00:00+0000 ", "2026-03-04 10:00:00.000000+00",
		"2026-03-04 10:00:00 UTC", "2026-03-04 15:30:00 +0530", "2026-03-04 06:30:00-03:30", "2026-03-04 11:00:00 +0100 CET",
	} {
		got, err := counting.ParseTime("time", text)
		assert.NoError(t, err)
		assert.True(t, want.Equal(got), "%q was read as %v", text, got)
	}
	for _, text := range []string{"", "2026-03-04", "2026-03-04 10:00:00", "2026-03-04 10:00:00 CST", "2026-02-30 10:00:00Z", "0001-01-01T00:00:00Z"} {
		_, err := counting.ParseTime("time", text)
		assert.ErrorContains(t, err, "is not a time with its zone", text)
	}
}

func TestWhatIsNoCurrencyCodeIsKeptApartFromEveryCurrency(t *testing.T) {
	for sent, want := range map[any]string{
		"JPY": "JPY", " eur ": "EUR", nil: "", "": "", "undefined": "", "NaN": "",
		"€": "XXX", "euro": "XXX", "U\x00D": "XXX", 978.0: "XXX", true: "XXX",
	} {
		assert.Equal(t, want, counting.ParseCurrency(sent), sent)
	}
}
