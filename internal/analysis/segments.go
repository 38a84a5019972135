package analysis

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"temper/internal/allocation"
	"temper/internal/analysis/prose"
	"temper/internal/analysis/segments"
	"temper/internal/robustbed"
)

// mostNamedSegments keeps a sentence short.
const mostNamedSegments = 3

// AttributeReport is the primary metric's results by the values of one attribute.
type AttributeReport struct {
	Attribute string `json:"attribute"`
	// Differs stays valid however many attributes are looked at, and however often.
	Differs bool            `json:"differs"`
	Summary string          `json:"summary"`
	Values  []SegmentReport `json:"values"`
}

// SegmentReport is the results of the units with one value. Its posteriors and lifts borrow from the other values.
type SegmentReport struct {
	Value  string      `json:"value"`
	Units  int64       `json:"units"`
	Leader *string     `json:"leader"`
	Arms   []ArmReport `json:"arms"`
}

// addSegments completes a report that has its arms and its verdict.
func (a *analysis) addSegments(r *Report, inForce allocation.Policy) {
	var count int
	for _, study := range a.studies {
		count += len(study.Segments)
	}
	var losses []string
	for _, study := range a.studies {
		attribute, shares := AttributeReport{Attribute: study.Name, Differs: study.Differs}, segments.Shares(inForce, a.Attributes, study.Attribute)
		for v, segment := range study.Segments {
			fit := study.Fit(a.primary.Fit, v)
			own, leader := a.segmentReport(study, v, shares[v])
			a.holdStandings(own.Arms, r, fit, study.Differs, count)
			if attribute.Values = append(attribute.Values, own); !study.Differs || min(leader, a.status.Leader) < 0 {
				continue
			}
			if c, ok := fit.Compare(leader, a.status.Leader); ok && !c.Thin && c.Lead > robustbed.Z95*math.Sqrt(c.Variance) {
				losses = append(losses, "to "+a.key(leader)+" where "+allocation.Segment{study.Name: segment.Value}.String())
			}
		}
		attribute.Summary = a.attributeSummary(attribute)
		r.Segments = append(r.Segments, attribute)
	}
	if len(losses) > 0 && r.Verdict.State != Unhealthy {
		r.Verdict.Summary += " The best arm depends on the segment: " + a.key(a.status.Leader) + " loses " + someOf(losses) + "."
	}
}

func (a *analysis) segmentReport(study *segments.Study, at int, shares []float64) (r SegmentReport, leader int) {
	fit, within := study.Fit(a.primary.Fit, at), *a
	within.Tallies, r.Value = study.Segments[at].Cells, study.Segments[at].Value
	rankings, leader := fit.Rank(a.active)
	if leader >= 0 {
		r.Leader = new(a.key(leader))
	}
	for k, result := range within.results(metricFit{Metric: a.primary.Metric, Fit: fit}) {
		r.Arms = append(r.Arms, ArmReport{Key: a.key(k), Retired: a.arms[k].Retired, Share: shares[k], Result: result, Ranking: rankings[k]})
		r.Units += result.Units
	}
	for _, tally := range within.Tallies {
		if int(tally.Arm) < len(r.Arms) {
			r.Arms[tally.Arm].Pending += tally.Pending
		}
	}
	return r, leader
}

// holdStandings raises the bar by the number of segments. Until the arms are shown to differ, a segment claims no more than the whole does.
func (a *analysis) holdStandings(arms []ArmReport, whole *Report, fit segments.Fit, differs bool, segments int) {
	for k, arm := range arms {
		if arm.VersusControl == nil {
			continue
		}
		c, _ := fit.Compare(k, a.control)
		c.Lead = math.Abs(c.Lead)
		agrees := *cmp.Or(whole.Arms[k].VersusControl, new(Undecided)) == *arm.VersusControl
		if !differs && !agrees || whole.Verdict.State == Unhealthy || !c.Proves(0, averageEvidence*float64((len(arms)-1)*segments)) {
			*arm.VersusControl = Undecided
		}
	}
}

func (a *analysis) attributeSummary(r AttributeReport) string {
	switch {
	case len(r.Values) == 0:
		return "There are no units yet."
	case len(r.Values) == 1:
		return "There is nothing to compare: every unit's " + r.Attribute + " is " + r.Values[0].Value + "."
	case !r.Differs:
		return "The " + a.status.Noun + "s are not shown to differ by " + r.Attribute + ", so the gaps between its segments may be chance."
	}
	var leaders []string
	places := map[string][]string{}
	for _, segment := range r.Values {
		if leader := segment.Leader; leader != nil {
			if places[*leader] = append(places[*leader], segment.Value); len(places[*leader]) == 1 {
				leaders = append(leaders, *leader)
			}
		}
	}
	opening := "The " + a.status.Noun + "s differ by " + r.Attribute + ": "
	if len(leaders) == 1 {
		return opening + leaders[0] + " leads in every segment, but the gaps are not the same in each."
	}
	for i, leader := range leaders {
		leaders[i] = leader + " leads for " + someOf(places[leader])
	}
	return opening + strings.Join(leaders, "; ") + "."
}

// hideSmallSegments drops the values that so few units have that one could name a person.
func (r *Report) hideSmallSegments() {
	const leastUnits = 10
	for i := range r.Segments {
		attribute := &r.Segments[i]
		all := len(attribute.Values)
		if attribute.Values = slices.DeleteFunc(attribute.Values, func(v SegmentReport) bool { return v.Units < leastUnits }); len(attribute.Values) < all {
			finding := map[bool]string{true: "differ", false: "are not shown to differ"}[attribute.Differs]
			attribute.Summary = prose.Sprintf("The results %s by %s. Segments of under %d units are not shared.", finding, attribute.Attribute, leastUnits)
		}
	}
}

// someOf lists the first few.
func someOf(items []string) string {
	if len(items) > mostNamedSegments {
		items = append(slices.Clone(items[:mostNamedSegments]), prose.Sprintf("%d more", len(items)-mostNamedSegments))
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}
