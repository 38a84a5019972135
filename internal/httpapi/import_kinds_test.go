package httpapi_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"temper/internal/analysis"
	"temper/internal/importer"
	"temper/internal/testkit/stack"
)

const refundsAndSpend = `"secondary_metrics": [{"metric": "refund"}, {"metric": "purchase", "name": "spend", "type": "value", "cap": "none"}]`

// secondary gives the units of a secondary metric in each arm, each followed by the arm's observed figure.
func secondary(report analysis.Report, metric int) (figures []float64) {
	for _, arm := range report.Secondary[metric].Arms {
		figures = append(figures, float64(arm.Units))
		for _, observed := range []*float64{arm.ObservedRate, arm.ObservedMean} {
			if observed != nil {
				figures = append(figures, *observed)
			}
		}
	}
	return figures
}

func TestOneFileGivesSeveralMetricsAndTheRestAreUnknown(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(refundsAndSpend))
	const file = "id,variant,bought,eur,back\n1,control,1,10.5,no\n1,control,2,4.5,yes\n2,control,0,,no\n3,green,1,30,\n4,green,0,0,no\n"
	imported(s.Import("button", byUnit+"&metric.spend=eur", file))
	report := s.FreshReport("button")
	assert.EqualValues(t, 2, conversions(report))
	assert.Equal(t, []float64{0, 0}, secondary(report, 0))
	assert.Equal(t, []float64{2, 7.5, 2, 15}, secondary(report, 1))

	assert.Equal(t, importer.Imported{Receipt: importer.Receipt{Rows: 5}, Units: 4, Updated: 4}, imported(s.Import("button", byUnit+"&metric.refund=back", file)))
	report = s.FreshReport("button")
	assert.Equal(t, []float64{2, 0.5, 1, 0}, secondary(report, 0), "an empty cell is no no")
	assert.Equal(t, []float64{2, 7.5, 2, 15}, secondary(report, 1))
	assert.Equal(t, "metric.spent", s.Import("button", byUnit+"&metric.spent=eur", file).Refused(http.StatusBadRequest).Field)
}

func TestCountsGiveTheReportOfTheRowsThatTheyStandFor(t *testing.T) {
	s := stack.New(t)
	definition := twoArms(`"segments": ["device"], "covariates": ["score"], "secondary_metrics": [{"metric": "refund", "direction": "lower", "guardrail": true}]`)
	s.Create(definition)
	s.Create(strings.Replace(definition, "button", "rows", 1))
	rng := rand.New(rand.NewPCG(3, 4))
	counts, rows := "day,device,score,arm,n,bought,back\n2025-03-01,tv,0,green,0,0,0\n", "day,device,score,arm,bought,back\n"
	for day := range 8 {
		for score, device := range []string{"phone", "desktop"} {
			for _, arm := range []string{"control", "green"} {
				cell, n, bought, back := fmt.Sprintf("2025-03-0%d,%s,%d,%s", day+1, device, score+day%3, arm), 40+rng.IntN(20), rng.IntN(10)+10*score, rng.IntN(12)
				counts += fmt.Sprintf("%s,%d,%d,%d\n", cell, n, bought, back)
				for i := range n {
					rows += fmt.Sprintf("%s,%t,%t\n", cell, i < bought, i >= n-back)
				}
			}
		}
	}
	const columns = "time=day&outcome=bought&metric.refund=back&attributes=device,score"
	assert.Equal(t, imported(s.Import("rows", columns, rows)).Added, imported(s.Import("button", columns+"&units=n", counts)).Added)
	figures := func(key string) string {
		report := s.FreshReport(key)
		report.Experiment, report.AsOf = "", time.Time{}
		text, err := json.Marshal(report, json.Deterministic(true))
		require.NoError(t, err)
		return string(text)
	}
	assert.JSONEq(t, figures("rows"), figures("button"))
	assert.Equal(t, "repeat", s.Import("rows", columns+"&units=n", counts).Refused(http.StatusConflict).Field)
}

func TestABillionUnitsCostTheirLines(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	const columns = "units=n&outcome=bought"
	for row, cause := range map[string]string{"green,5,6": "6 cannot be how many of 5", "green,5.5,1": "not a number of units", "green,5,0.2": "whole number"} {
		assert.Contains(t, s.Import("button", columns, "arm,n,bought\ncontrol,9,1\n"+row).Refused(http.StatusBadRequest).Detail, cause)
	}
	imported(s.Import("button", columns, "arm;n;bought\ncontrol;3.000.000.000;150.000.000\ngreen;3.000.000.000;153.000.000\n"))
	report := s.FreshReport("button")
	assert.Equal(t, []int64{6e9, 303e6}, []int64{report.Units, conversions(report)})
	assert.Equal(t, analysis.Winner, report.Verdict.State)
	assert.Regexp(t, `^unit,.*,units\n.*,150000000,3000000000\n.*,153000000,3000000000\n$`, string(s.Do(http.MethodGet, button+"/export", nil).Want(http.StatusOK).Body))
}

func TestOutcomesMayBeWordsOrCounts(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(""))
	const words = "id,variant,bought\n1,control,view\n1,control,Click\n2,control,view\n3,green,\n"
	assert.Contains(t, s.Import("button", byUnit, words).Refused(http.StatusBadRequest).Detail, "set converted")
	assert.Contains(t, s.Import("button", byUnit+"&converted=clik", words).Refused(http.StatusBadRequest).Detail, `never has the word "clik"`)
	assert.Contains(t, s.Import("button", byUnit, "id,variant,bought\n4,green,1\n5,green,2\n").Refused(http.StatusBadRequest).Detail, "never 0")
	imported(s.Import("button", byUnit+"&converted=click", words))
	imported(s.Import("button", byUnit, "id,variant,bought\n4,green,0\n5,green,3\n"))
	report := s.FreshReport("button")
	assert.Equal(t, []int64{5, 2}, []int64{report.Units, conversions(report)})
}

func TestConflictsAreCountedInOneRefusalOrLeftOut(t *testing.T) {
	s := stack.New(t)
	s.Create(fixedSplit(0, 1))
	s.Assign("button", "live")
	const file = "id,variant,bought\n1,control,1\n2,green,0\n2,control,1\n3,,1\n4,NULL,0\nlive,control,1\n5,green,\n6,green,1\n"
	problem := s.Import("button", byUnit, file).Refused(http.StatusBadRequest)
	assert.Equal(t, 4, problem.Line)
	assert.Contains(t, problem.Detail, "2 units in more than one arm, 2 rows with no arm and 1 row with no outcome")
	want := importer.Imported{Receipt: importer.Receipt{Rows: 8}, Units: 2, Added: 2, LeftOut: importer.LeftOut{UnitsInTwoArms: 2, RowsWithoutArm: 2, RowsWithoutOutcome: 1}}
	assert.Equal(t, want, imported(s.Import("button", byUnit+"&conflicts=drop&dry_run=true", file)))
	assert.EqualValues(t, 1, s.FreshReport("button").Units)
	assert.Empty(t, importsOf(s, button))
	assert.Equal(t, want, imported(s.Import("button", byUnit+"&conflicts=drop", file)))
	report := s.FreshReport("button")
	assert.Equal(t, []int64{3, 2}, []int64{report.Units, conversions(report)})
	assert.Equal(t, want.LeftOut, importsOf(s, button)[0].Summary.LeftOut)
}

func TestARowAfterTheWindowDoesNotCount(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(`"window": "7d", "secondary_metrics": [{"metric": "purchase", "name": "month", "window": "30d"}]`))
	const columns = byUnit + "&time=day&metric.month=bought"
	imported(s.Import("button", columns, "id,variant,bought,day\n1,control,1,2025-01-21\n1,control,0,2025-01-01\n2,green,0,2025-01-01\n2,green,1,2025-01-05\n3,green,0,2025-01-01\n"))
	imported(s.Import("button", columns, "id,variant,bought,day\n2,green,0,2025-03-01\n3,green,1,2025-01-21\n"))
	report := s.FreshReport("button")
	assert.EqualValues(t, 1, conversions(report))
	assert.Equal(t, []float64{1, 1, 2, 1}, secondary(report, 0))
}

func TestAUnitsRowsMayCrossPages(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(`"type": "value", "cap": "none"`))
	file := "id,variant,bought\na,control,1\n" + strings.Repeat("b,green,0.1\n", 11_000) + "c,control,2\n"
	assert.EqualValues(t, 3, imported(s.Import("button", byUnit, file)).Added)
	assert.InDelta(t, 1100, *s.FreshReport("button").Arms[1].ObservedMean, 0)
}

func TestExposuresAndEventsCountAsLiveTrafficDoes(t *testing.T) {
	s := stack.New(t)
	definition := twoArms(`"window": "7d", ` + refundsAndSpend)
	s.Create(definition)
	s.Create(strings.Replace(definition, "button", "other", 1))
	link(s.Caller, "visitor", "4").Want(http.StatusNoContent)
	exposures := "id,variant,at\n1,control,2025-01-02 10:00\n1,control,2025-01-09 10:00\n2,control,2025-01-02 10:00\n3,green,2025-01-02 10:00\n4,green,2025-01-02 10:00\n" +
		"5,green," + s.Now().Add(-day).UTC().Format(time.RFC3339) + "\n"
	const events = "unit,time,name,eur\n1,2025-01-12 10:00,purchase,99\n2,2025-01-02 09:00,purchase,99\n3,2025-01-03,purchase,10\n3,2025-01-03,purchase,10\n" +
		"3,2025-01-04,refund,\nvisitor,2025-01-05,purchase,4\n"
	assert.Equal(t, "outcome", s.Import("button", "unit=id&arm=variant", exposures).Refused(http.StatusBadRequest).Field)
	imported(s.Import("button", "unit=id&arm=variant&time=at", exposures))
	imported(s.Import("other", "unit=id&arm=variant&time=at", exposures))
	first := stack.Decode[importer.ImportedEvents](s.ImportEvents("value=eur", events).Want(http.StatusOK))
	assert.EqualValues(t, 6, first.Accepted)
	for _, report := range []analysis.Report{s.Report("button"), s.Report("other"), s.FreshReport("button")} {
		assert.Equal(t, []int64{4, 1, 2}, []int64{report.Units, report.Pending, conversions(report)})
		assert.Equal(t, []float64{2, 0, 2, 0.5}, secondary(report, 0))
		assert.Equal(t, []float64{2, 0, 2, 12}, secondary(report, 1))
		assert.Equal(t, map[string]int64{"after_window": 1, "before_assignment": 1, "unassigned": 0}, report.LeftOut.Events)
	}
	s.Advance(7 * day)
	assert.EqualValues(t, 5, s.FreshReport("button").Units)

	longer := stack.Decode[importer.ImportedEvents](s.ImportEvents("value=eur", events+"2,2025-01-03,purchase,1\n").Want(http.StatusOK))
	assert.Equal(t, []int64{1, 6}, []int64{longer.Accepted, longer.Duplicates})
	s.Do(http.MethodDelete, fmt.Sprint("/v1/events/imports/", longer.ID), nil).Want(http.StatusNoContent)
	corrected := strings.Replace(events, "purchase,4", "purchase,6", 1)
	s.ImportEvents("value=eur", corrected).Refused(http.StatusConflict)
	s.ImportEvents("", events).Refused(http.StatusConflict)
	s.ImportEvents("value=eur&repeat=replace", corrected).Want(http.StatusOK)
	assert.InDelta(t, 13, secondary(s.FreshReport("button"), 1)[3]*3/2, 1e-9)
	listed := stack.Decode[map[string][]importer.Listed[importer.ImportedEvents]](s.Do(http.MethodGet, "/v1/events/imports", nil).Want(http.StatusOK))["imports"]
	require.Len(t, listed, 1)
	s.Do(http.MethodDelete, fmt.Sprint("/v1/events/imports/", listed[0].Summary.ID), nil).Want(http.StatusNoContent)
	assert.Zero(t, conversions(s.Report("other")))
	assert.Zero(t, s.FreshReport("button").LeftOut.Events["unassigned"])
}

func TestImportedEventsAreHistory(t *testing.T) {
	s := stack.New(t)
	s.Create(twoArms(`"type": "value"`))
	rng := rand.New(rand.NewPCG(5, 6))
	exposures, orders := "unit,arm,time\n", "unit,time,order,eur\n"
	for unit := range 400 {
		habit := 10 + 90*rng.Float64()
		exposures += fmt.Sprintf("%d,%s,1997-06-01\n", unit, []string{"control", "green"}[unit%2])
		orders += fmt.Sprintf("%d,1997-05-01,a%[1]d,%.2f\n%[1]d,1997-06-05,b%[1]d,%.2[3]f\n", unit, habit, habit+5*rng.Float64())
	}
	assert.Contains(t, s.ImportEvents("name=purchase", orders).Refused(http.StatusBadRequest).Detail, "event (--event)")
	assert.Equal(t, 3, s.ImportEvents("event=purchase", "unit,time\n1,2025-01-01\nnull,2025-01-01\n").Refused(http.StatusBadRequest).Line)
	s.ImportEvents("event=purchase&id=order&value=eur", orders).Want(http.StatusOK)
	imported(s.Import("button", "unit=unit&time=time", exposures))
	assert.Less(t, *s.FreshReport("button").VarianceLeft, 0.02)
}
