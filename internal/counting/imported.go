package counting

import (
	"fmt"
	"slices"

	"github.com/shopspring/decimal"
	"github.com/zeebo/xxh3"

	"temper/internal/experiment"
)

// FileKey is what a secondary metric's imported values are stored under. They outlast a change of its name, cap or direction.
func FileKey(m experiment.Metric) string {
	return fmt.Sprintf("%08x", uint32(xxh3.HashString(fmt.Sprintf("%q %q %q %d %d", m.Event, m.Type, m.Where, m.Window, m.Delay))))
}

// withImported puts what a file gave for a metric with the sum of the events, and says whether it gave the metric.
// A file's value may hold the same sales as the events, so it replaces them. Its lack of a conversion does not.
func (p *Participant) withImported(metric *metricRule, sum decimal.NullDecimal) (_ decimal.NullDecimal, given bool) {
	if metric.Per != "" {
		return sum, false
	}
	for i := range p.assignments {
		value, has := p.assignments[i].File.Metrics[metric.fileKey]
		if metric.primary {
			value, has = p.assignments[i].ImportedOutcome, true
		}
		if value != nil && (metric.Type != experiment.Conversion || !sum.Valid) {
			return decimal.NewNullDecimal(decimal.NewFromFloat(*value)), true
		}
		given = given || has
	}
	return sum, given
}

// eachKindOfUnit splits a row of counts into units that are alike, and says how many there are of each.
// No tally mixes two metrics, so it does not matter which units are taken to have converted on both.
func (o *Outcome) eachKindOfUnit(visit func(unit *Outcome, count int64)) {
	ends := []int64{o.Units}
	for _, value := range o.Values {
		ends = append(ends, value.Sum.IntPart())
	}
	slices.Sort(ends)
	unit, start := *o, int64(0)
	unit.Units, unit.Values = 0, slices.Clone(o.Values)
	for _, end := range ends {
		for i, value := range o.Values {
			if unit.Values[i].Sum = one; value.Sum.IntPart() < end {
				unit.Values[i].Sum = decimal.Decimal{}
			}
		}
		if end > start {
			visit(&unit, end-start)
		}
		start = end
	}
}
