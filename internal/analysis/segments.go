package analysis

import (
	"math"

	"temper/internal/allocation"
	"temper/internal/analysis/segments"
	"temper/internal/robustbed"
)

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

// segmentLoss is a segment in which another arm is ahead of the overall leader.
type segmentLoss struct {
	segment allocation.Segment
	to      int
}

// bySegment reports on each attribute, and lists the leader's losses in those by which the arms differ.
func (a *analysis) bySegment(inForce allocation.Policy) (reports []AttributeReport, losses []segmentLoss) {
	for _, study := range a.studies {
		attribute := AttributeReport{Attribute: study.Name, Differs: study.Differs}
		shares := segments.Shares(inForce, a.Attributes, study.Attribute)
		for v, segment := range study.Segments {
			fit := study.Fit(a.primary.Fit, v)
			rankings, leader := fit.Rank(a.active)
			within := &metricFit{Metric: a.primary.Metric, Fit: fit, cells: segment.Cells, study: study}
			own := SegmentReport{Value: segment.Value, Leader: a.keyOrNil(leader)}
			own.Arms = a.placed(a.results(within, nil), shares[v], rankings)
			for _, arm := range own.Arms {
				own.Units += arm.Units
			}
			attribute.Values = append(attribute.Values, own)
			if !study.Differs || min(leader, a.status.Leader) < 0 {
				continue
			}
			c := fit.Compare(leader, a.status.Leader)
			if c.Solid() && c.Lead > robustbed.Z95*math.Sqrt(c.Variance) {
				losses = append(losses, segmentLoss{allocation.Segment{study.Name: segment.Value}, leader})
			}
		}
		attribute.Summary = a.attributeSummary(attribute)
		reports = append(reports, attribute)
	}
	return reports, losses
}
