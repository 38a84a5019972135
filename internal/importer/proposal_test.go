package importer_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/formats/csvimport"
	"temper/internal/importer"
)

func TestCountsWithOneSpoiltCellAreStillProposedAsCounts(t *testing.T) {
	for file, units := range map[string]string{
		"variant,visitors,buyers\ncontrol,4800,130\ngreen,4900,150\n":                                                                "visitors",
		"variant,visitors,buyers\ncontrol,#DIV/0!,130\ngreen,4900,150\n":                                                             "visitors",
		"variant,device,visitors,buyers\ncontrol,phone,4800,130\ngreen,phone,4900,150\ncontrol,tablet,900,30\ngreen,tablet,950,35\n": "visitors",
		"variant,sent,bought\ncontrol,mail,0\ngreen,sms,1\n":                                                                         "",
	} {
		survey, err := csvimport.Examine(strings.NewReader(file))
		require.NoError(t, err)
		assert.Equal(t, units, importer.Propose(survey).Units, file)
	}
}

func TestASpoiltDateOrMetricKeepsItsRoleAndTheRestAreNamed(t *testing.T) {
	survey, err := csvimport.Examine(strings.NewReader(`variant,date,bought,revenue,order_channel,age
control,2025-03-01,1,12.5,web,31
green,#REF!,0,0,app,44
control,2025-03-02,#N/A,7.25,web,#REF!
green,2025-03-03,1,#VALUE!,1,52
`))
	require.NoError(t, err)
	o := importer.Propose(survey)
	assert.Equal(t, []string{"date", "bought"}, []string{o.Time, o.Outcome})
	assert.Equal(t, map[string]string{"revenue": "revenue"}, o.Metrics)
	assert.Contains(t, o.New.Amounts, "revenue")
	assert.NotContains(t, o.New.Amounts, "bought")
	assert.Contains(t, o.New.Segments, "order_channel")
	o.New.Segments = nil
	assert.Equal(t, []string{"order_channel", "age"}, importer.UnusedIn(survey, o))
}

func TestAnArmIsProposedOnceHoweverItsAccentsAreEncoded(t *testing.T) {
	survey, err := csvimport.Examine(strings.NewReader("variant,bought\ncontrol,0\ncafe\u0301,1\ncaf\u00e9,0\n"))
	require.NoError(t, err)
	assert.Equal(t, []string{"control", "caf\u00e9"}, importer.Propose(survey).New.Arms)
}
