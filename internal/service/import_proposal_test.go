package service_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/formats/csvimport"
	"temper/internal/service"
)

func TestCountsWithOneSpoiltCellAreStillProposedAsCounts(t *testing.T) {
	for file, units := range map[string]string{
		"variant,visitors,buyers\ncontrol,4800,130\ngreen,4900,150\n":    "visitors",
		"variant,visitors,buyers\ncontrol,#DIV/0!,130\ngreen,4900,150\n": "visitors",
		"variant,sent,bought\ncontrol,mail,0\ngreen,sms,1\n":             "",
	} {
		survey, err := csvimport.Examine(strings.NewReader(file))
		require.NoError(t, err)
		assert.Equal(t, units, service.Propose(survey).Units, file)
	}
}
