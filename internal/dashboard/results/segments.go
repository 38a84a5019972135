package results

import (
	"slices"

	"temper/internal/analysis"
	"temper/internal/experiment"
)

// attributeView plots the lifts of all of an attribute's segments on one axis.
type attributeView struct {
	analysis.AttributeReport
	// Plot has every segment's rows, one after another.
	Plot     metricView
	Segments []segmentView
}

type segmentView struct {
	analysis.SegmentReport
	Rows []segmentRow
}

type segmentRow struct {
	resultRow
	Share float64
}

func viewSegments(report analysis.Report, metric experiment.Metric, labels []armLabel, listed []int) (views []attributeView) {
	for _, attribute := range report.Segments {
		var arms []analysis.ArmReport
		var rowLabels []armLabel
		var rows []int
		for _, segment := range attribute.Values {
			for _, k := range listed {
				label := labels[k]
				label.Leader = segment.Leader != nil && *segment.Leader == label.Key
				rows, arms, rowLabels = append(rows, len(rows)), append(arms, segment.Arms[k]), append(rowLabels, label)
			}
		}
		plot := viewMetric(analysis.PrimaryMetric(metric, arms), rowLabels, rows)
		view := attributeView{AttributeReport: attribute, Plot: plot}
		for part := range slices.Chunk(rows, len(listed)) {
			segment := segmentView{SegmentReport: attribute.Values[len(view.Segments)]}
			for _, row := range part {
				segment.Rows = append(segment.Rows, segmentRow{view.Plot.Rows[row], arms[row].Share})
			}
			view.Segments = append(view.Segments, segment)
		}
		views = append(views, view)
	}
	return views
}
