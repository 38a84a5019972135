package model

// UnitVariance estimates the variance of a unit's value on one arm, from that of its own units and the mean and variance of all arms.
//
// With skewed values, an arm that has missed the rare large ones looks both
// worse and surer than it is, and would be starved. So its variance is raised
// toward that of all arms, by as many units as hold borrowedOrders orders.
func UnitVariance(own float64, units int64, mean, pooled float64) float64 {
	// A variance takes far more data to estimate than a mean.
	const borrowedOrders = 400
	ordersPerUnit := mean * mean / (mean*mean + pooled)
	borrowed := borrowedOrders / (borrowedOrders + ordersPerUnit*float64(units))
	return max(own, own+borrowed*(pooled-own))
}
