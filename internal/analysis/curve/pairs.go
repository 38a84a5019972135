package curve

import (
	"slices"

	"temper/internal/analysis/model"
	"temper/internal/robustbed"
	"temper/internal/robustbed/departure"
)

// mostPairsAtOnce is enough that computing the points' rows is a small part of the work.
const mostPairsAtOnce = 128

// pair is how one point stands against another, as a part of level.
type pair struct {
	level   float64
	gaps    robustbed.Gaps
	lasting *model.Lasting
	// gain is what one more unit adds under split, which is the last one that was asked about.
	split []float64
	gain  float64
}

func (f *fit) pair(point, rival int) *pair {
	key := [2]int{point, rival}
	if f.pairs[key] == nil {
		f.measure(f.withNext(key))
	}
	p := f.pairs[key]
	if p.lasting == nil {
		measured := model.Pair{Gaps: p.gaps, Level: p.level, HasControl: point == f.control || rival == f.control}
		if f.wander != nil {
			measured.Elsewhere = *f.wander
			measured.Elsewhere.Add(measured.Gaps.Days, -1)
		}
		p.lasting = model.FitLasting(&f.Experiment.Definition, measured, f.alpha)
	}
	return p
}

func (f *fit) lasting(point, rival int) *model.Lasting { return f.pair(point, rival).lasting }

// withNext adds to a pair those that are likely to be asked for next, since measuring any takes a pass over all
// imported points. A decision sets one point against each other in turn, so the more often one has come, the more are added.
func (f *fit) withNext(key [2]int) [][2]int {
	stays := 0
	if f.asked[key[1]][1] > f.asked[key[0]][0] {
		stays = 1
	}
	keys, most := [][2]int{key}, min(f.asked[key[stays]][stays], mostPairsAtOnce)
	next, _ := slices.BinarySearch(f.active, key[1-stays]+1)
	for ; next < len(f.active) && len(keys) < most; next++ {
		if key[1-stays] = f.active[next]; key[0] != key[1] && f.pairs[key] == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

func (f *fit) measure(keys [][2]int) {
	contrasts := make([]departure.Contrast, len(keys))
	for k, key := range keys {
		level := f.level(key[0], key[1])
		contrasts[k] = f.contrast(f.judged, key[0], key[1], level)
		f.pairs[key] = &pair{level: level}
		f.asked[key[0]][0]++
		f.asked[key[1]][1]++
	}
	for k, gaps := range f.calendar.Gaps(contrasts...) {
		f.pairs[keys[k]].gaps = gaps
	}
}
