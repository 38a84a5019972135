package storage

import (
	"context"
	"slices"
	"sync"
)

// pageUnits bounds how many units' raw rows are read at once.
const pageUnits = 2500

// pager deals out sorted units, each with the ids that are linked to it. No id is in two pages.
type pager struct {
	units []string

	mu    sync.Mutex
	dealt int
	// A user's ids are dealt together with the first of them.
	loadedEarly map[string]bool
}

// next empties the rows, and loads the links of the next page.
func (p *pager) next(ctx context.Context, db querier, r *rawRows) (ids []string, more bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	earlier, page := p.units[:p.dealt], p.units[p.dealt:min(p.dealt+pageUnits, len(p.units))]
	if p.dealt += len(page); len(page) == 0 {
		return nil, false, nil
	}
	r.reset()
	others, err := r.loadLinks(ctx, db, page)
	if err != nil {
		return nil, false, err
	}
	loaded := func(id string) bool {
		_, inEarlierPage := slices.BinarySearch(earlier, id)
		return inEarlierPage || p.loadedEarly[id]
	}
	r.links = slices.DeleteFunc(r.links, func(l link) bool { return loaded(l.unit) })
	others = slices.DeleteFunc(others, loaded)
	ids = slices.DeleteFunc(slices.Clone(page), func(id string) bool { return p.loadedEarly[id] })
	for _, id := range others {
		p.loadedEarly[id] = true
	}
	return append(ids, others...), true, nil
}
