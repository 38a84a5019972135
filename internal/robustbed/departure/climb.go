package departure

import "slices"

// Climb gives a local peak of height within a box, by a compass search from a start. It
// halves its steps until they are under the tolerance, as a part of each side of the box.
func Climb(height func(point []float64) float64, start, low, high []float64, tolerance float64) []float64 {
	// A ridge that outlasts this many sweeps is about as high at every place along it.
	const mostSweeps = 200
	point := slices.Clone(start)
	best := height(point)
	for step := 0.125; step >= tolerance; step /= 2 {
		for moved, sweep := true, 0; moved && sweep < mostSweeps; sweep++ {
			moved = false
			for i, from := range point {
				for _, sign := range [...]float64{1, -1} {
					if point[i] = min(max(from+sign*step*(high[i]-low[i]), low[i]), high[i]); point[i] == from {
						continue
					}
					if found := height(point); found > best {
						best, moved = found, true
						break
					}
					point[i] = from
				}
			}
		}
	}
	return point
}
