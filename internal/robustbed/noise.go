package robustbed

import "gonum.org/v1/gonum/stat/distuv"

// Noise says how far the differences between arms move from day to day.
type Noise struct {
	// Dispersion is their variance over what chance alone explains, so 1 on clean traffic.
	Dispersion float64
	// Freedom is the degrees of freedom behind Dispersion, and 0 while nothing is known.
	Freedom float64
	Days    int
}

// Alpha is the power that widens the posterior enough for this noise. It starts
// sceptical, as if two degrees of freedom had shown twice the variance.
func (n Noise) Alpha() float64 {
	if n.Freedom == 0 {
		return 0.5
	}
	const priorFreedom, priorDispersion = 2, 2
	freedom := priorFreedom + n.Freedom
	dispersion := (priorFreedom*priorDispersion + n.Freedom*n.Dispersion) / freedom
	return max(1/(1+max(dispersion-1, 0)*StudentWidening(freedom)), MinAlpha)
}

// StudentWidening multiplies an estimated variance, so that a normal 95% interval is as wide as Student's.
func StudentWidening(freedom float64) float64 {
	ratio := distuv.StudentsT{Sigma: 1, Nu: min(freedom, 1e6)}.Quantile(0.975) / 1.96
	return ratio * ratio
}
