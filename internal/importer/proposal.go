package importer

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"temper/internal/experiment"
	"temper/internal/formats/csvimport"
)

// NewExperiment holds what a draft needs beside the names of its file's columns. Its metrics bear their columns' names.
type NewExperiment struct {
	// Arms starts with the control.
	Arms []string
	// Amounts lists the columns of metrics that are values, and not conversions.
	Amounts              []string
	Segments, Covariates []string
}

// define makes a draft's definition, and adds its attributes to the options.
func (n *NewExperiment) define(key string, o *Options) (experiment.Definition, error) {
	typeOf := func(column string) experiment.Type {
		if slices.ContainsFunc(n.Amounts, func(amount string) bool { return csvimport.SameName(amount, column) }) {
			return experiment.Value
		}
		return experiment.Conversion
	}
	d := experiment.Definition{Key: key, State: experiment.Draft, Measurement: experiment.Measurement{Event: o.Outcome}, Segments: n.Segments, Covariates: n.Covariates}
	if d.Type = typeOf(o.Outcome); o.Outcome == "" {
		return d, experiment.Invalid("outcome", "is required; name the column that holds the primary metric")
	} else if o.File != "" {
		d.Description = "Imported from " + o.File
	}
	for _, arm := range n.Arms {
		d.Arms = append(d.Arms, experiment.Arm{Key: arm})
	}
	for _, name := range slices.Sorted(maps.Keys(o.Metrics)) {
		d.Secondary = append(d.Secondary, experiment.Metric{Measurement: experiment.Measurement{Event: name}, Type: typeOf(o.Metrics[name])})
	}
	err := d.Normalize()
	o.Attributes = strings.Join(d.Attributes(), ",")
	return d, err
}

// What people call their columns and their controls, with the likeliest first.
var (
	armNames     = patterns(`^(arm|variant|variation|treatment)`, `group|(^|[^a-z])version|bucket|condition`, `^(experiment|segment|promotion|cell|test|ab)`)
	unitNames    = patterns(`^(user|visitor|customer|unit|person|member|account|client|anonymous)([^a-z]?id)?$|^device[^a-z]?id$`, `(^|[^a-z])(id|uuid)$`, `id$`)
	timeNames    = patterns(`date|time|day|(^|_)(at|ts)$`)
	countNames   = patterns(`^(units|users|visitors|sessions|impressions|views|visits|sent|sends|recipients|exposed|trials|total|n|count)$`)
	outcomeNames = patterns(`conver|outcome|success`, `purchase|bought|order|sign.?up|click`, `revenue|sales|spen[dt]|amount|profit`, `retention|retained`)
	controlNames = patterns(`control|ctrl|baseline|original|default|holdout`, `^(no|none|off|old|false)([^a-z]|$)`)
)

var wholeNumber = regexp.MustCompile(`^\d[\d,. ]*$`)

func patterns(texts ...string) (all []*regexp.Regexp) {
	for _, text := range texts {
		all = append(all, regexp.MustCompile(`(?i)`+text))
	}
	return all
}

// rank gives the place of the first pattern that matches, or their number.
func rank(patterns []*regexp.Regexp, name string) int {
	if at := slices.IndexFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(name) }); at >= 0 {
		return at
	}
	return len(patterns)
}

func anyMatches(patterns []*regexp.Regexp, name string) bool {
	return rank(patterns, name) < len(patterns)
}

type profile = csvimport.Profile

// Propose guesses what each of a file's columns is for. A person is to check it.
func Propose(survey *csvimport.Survey) (o Options) {
	free := slices.Clone(survey.Columns)
	// A date or a metric with a spoilt cell must get the file refused by its line, and not be left out or pass for a segment.
	for i, p := range free {
		if (anyMatches(timeNames, p.Name) || anyMatches(outcomeNames, p.Name)) && !anyMatches(unitNames, p.Name) {
			free[i] = p.Unspoilt()
		}
	}
	// take claims the column that fits and has the likeliest name. With anyName, the name need not be a known one.
	take := func(names []*regexp.Regexp, anyName bool, fits func(profile) bool) string {
		best := -1
		for i, p := range free {
			if place := rank(names, p.Name); fits(p) && (anyName || place < len(names)) && (best < 0 || place < rank(names, free[best].Name)) {
				best = i
			}
		}
		if best < 0 {
			return ""
		}
		name := free[best].Name
		free = slices.Delete(free, best, best+1)
		return name
	}
	few := func(p profile, most int) bool { return len(p.Values) >= 2 && len(p.Values) <= most }
	o.Time = take(timeNames, true, func(p profile) bool { return p.Times && (!p.Numbers || rank(timeNames, p.Name) == 0) })
	if o.Arm = take(armNames, false, func(p profile) bool { return few(p, experiment.MaxArms) }); o.Arm == "" {
		o.Arm = take(nil, true, func(p profile) bool { return few(p, experiment.MaxArms) && !p.Numbers && !p.Conversions })
	}
	o.Unit = take(unitNames, false, func(p profile) bool {
		return !p.Conversions && int64(len(p.Values)) >= min(csvimport.SurveyedValues, survey.Rows/2)
	})
	if o.Unit == "" && survey.Rows > 0 {
		// One spoilt cell must get the file refused, and not have each row of counts pass for one unit.
		spoilt := func(p profile) bool { return !p.Numbers && slices.ContainsFunc(p.Values, wholeNumber.MatchString) }
		o.Units = take(countNames, false, func(p profile) bool { return p.Whole && !p.Conversions || spoilt(p) })
	}
	// Files tend to give what was known of a unit before its arm, and what it did after.
	place := func(name string) int {
		return slices.IndexFunc(survey.Columns, func(p profile) bool { return p.Name == name })
	}
	measures := func(p profile) bool { return p.Conversions || p.Numbers && (o.Units == "" || p.Whole) }
	likely := func(p profile) bool {
		return measures(p) && (anyMatches(outcomeNames, p.Name) || (p.Conversions || o.Units != "") && place(p.Name) > place(o.Arm))
	}
	if o.Outcome = take(outcomeNames, true, likely); o.Outcome == "" {
		slices.Reverse(free)
		o.Outcome = take(nil, true, measures)
		slices.Reverse(free)
	}
	o.Metrics, o.New = map[string]string{}, new(NewExperiment)
	for range experiment.MaxSecondaryMetrics {
		if name := take(nil, true, likely); name != "" {
			o.Metrics[name] = name
		}
	}
	for range experiment.MaxSegments {
		if name := take(nil, true, func(p profile) bool {
			return few(p, experiment.SegmentValues) && !p.Numbers && !strings.Contains(p.Name, ",")
		}); name != "" {
			o.New.Segments = append(o.New.Segments, name)
		}
	}
	o.New.Arms, o.New.Amounts = ArmsIn(survey, o.Arm, ""), AmountsIn(survey, o)
	return o
}

// ArmsIn lists a column's values in order, but with the control first. Without one named, it takes the likeliest.
func ArmsIn(survey *csvimport.Survey, column, control string) (arms []string) {
	if at := slices.IndexFunc(survey.Columns, func(p profile) bool { return csvimport.SameName(p.Name, column) }); at >= 0 {
		arms = slices.DeleteFunc(slices.Clone(survey.Columns[at].Values), csvimport.IsMissing)
	}
	slices.SortFunc(arms, func(a, b string) int { return cmp.Compare(strings.ToLower(a), strings.ToLower(b)) })
	if len(arms) == 0 {
		return nil
	}
	control = cmp.Or(control, slices.MinFunc(arms, func(a, b string) int { return rank(controlNames, a) - rank(controlNames, b) }))
	if at := slices.IndexFunc(arms, func(arm string) bool { return strings.EqualFold(arm, control) }); at >= 0 {
		return slices.Concat(arms[at:at+1], arms[:at], arms[at+1:])
	}
	return arms
}

// AmountsIn lists the columns that hold numbers other than yes and no. In a file of counts those are conversions too.
func AmountsIn(survey *csvimport.Survey, o Options) (amounts []string) {
	for _, p := range survey.Columns {
		if p = p.Unspoilt(); p.Numbers && !p.Conversions && o.Units == "" && (o.Converted == "" || !csvimport.SameName(p.Name, o.Outcome)) {
			amounts = append(amounts, p.Name)
		}
	}
	return amounts
}

// UnusedIn lists the columns that an import into a new experiment does not read.
func UnusedIn(survey *csvimport.Survey, o Options) (unused []string) {
	used := slices.Concat([]string{o.Unit, o.Arm, o.Outcome, o.Time, o.Units}, slices.Collect(maps.Values(o.Metrics)), o.New.Segments, o.New.Covariates)
	for _, p := range survey.Columns {
		if !slices.ContainsFunc(used, func(name string) bool { return csvimport.SameName(name, p.Name) }) {
			unused = append(unused, p.Name)
		}
	}
	return unused
}
