package robustbed

import "gonum.org/v1/gonum/stat/distuv"

// StudentWidening multiplies an estimated variance, so that a normal 95% interval is as wide as Student's.
func StudentWidening(freedom float64) float64 {
	ratio := distuv.StudentsT{Sigma: 1, Nu: min(freedom, 1e6)}.Quantile(0.975) / 1.96
	return ratio * ratio
}
