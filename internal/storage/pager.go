package storage

import (
	"context"
	"slices"
	"sync"
)

// pageUnits bounds how many units' raw rows are read at once.
const pageUnits = 2500

// pager deals out the units that have arrivals, in order, each with the ids that are linked to it. No id is in two pages.
type pager struct {
	mu       sync.Mutex
	arrivals byUnit
	dealt    int
	anyLinks bool
	// A user's ids are dealt together with the first of them.
	loadedEarly map[string]bool
}

// next empties the rows, and loads the links of the next page.
func (p *pager) next(ctx context.Context, db querier, r *rawRows) (ids []string, more bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	earlier, page := byUnit{sorted: p.arrivals.sorted[:p.dealt]}, make([]string, 0, pageUnits)
	for len(page) < pageUnits && p.dealt < len(p.arrivals.sorted) {
		unit := p.arrivals.sorted[p.dealt].unit
		page, p.dealt = append(page, unit), p.dealt+len(p.arrivals.of(unit))
	}
	if len(page) == 0 {
		return nil, false, nil
	}
	r.reset()
	if !p.anyLinks {
		return page, true, nil
	}
	others, err := r.loadLinks(ctx, db, page)
	if err != nil {
		return nil, false, err
	}
	loaded := func(id string) bool { return p.loadedEarly[id] || len(earlier.of(id)) > 0 }
	r.links = slices.DeleteFunc(r.links, func(l link) bool { return loaded(l.unit) })
	others = slices.DeleteFunc(others, loaded)
	ids = slices.DeleteFunc(page, func(id string) bool { return p.loadedEarly[id] })
	for _, id := range others {
		p.loadedEarly[id] = true
	}
	return append(ids, others...), true, nil
}
