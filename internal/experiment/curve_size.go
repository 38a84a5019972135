package experiment

import "fmt"

// These bound the memory of a decision on a curve. Each metric is fitted over all points.
const (
	mostImportedPoints = 100_000
	// mostPointsTimesMetrics is for the experiment's own points, each of which is compared with others.
	mostPointsTimesMetrics = 2 * MaxPoints
)

// ImportedPointsLimit is how many distinct points off its grid a curve takes.
func (d Definition) ImportedPointsLimit() int {
	return mostImportedPoints / (1 + 2*len(d.Secondary) + 10*len(d.Groupings()))
}

// ImportedPointsRule says that limit in words.
func (d Definition) ImportedPointsRule() string {
	subject := "an experiment"
	if d.ImportedPointsLimit() < mostImportedPoints {
		subject += " with this many secondary metrics, segments and covariates"
	}
	return fmt.Sprintf("%s takes at most %d distinct points off its grid", subject, d.ImportedPointsLimit())
}

func (d *Definition) checkCurveSize() error {
	if len(d.Secondary) == 0 {
		return nil
	}
	// Named arms are too few to pass it.
	points := len(d.ServedArms())
	if points*(1+len(d.Secondary)) > mostPointsTimesMetrics {
		return Invalid("secondary_metrics", "a curve of %d points takes at most %d, not %d; give fewer, or use fewer levels", points, mostPointsTimesMetrics/points-1, len(d.Secondary))
	}
	return nil
}
