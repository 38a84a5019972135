// Package linear is the linear model over points: its fit with an effect for each period, its tempered posterior, and the
// designs that teach most about it.
package linear
