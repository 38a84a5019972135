package form

import (
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"temper/internal/experiment"
)

// RowOrigins says, for each row that was typed, which stored row it is, or −1 for a new one.
func (f *Form) RowOrigins() map[string][]int {
	origins := map[string][]int{}
	for _, list := range []rowList{armRows, secondaryRows} {
		for _, at := range list.compact(f) {
			was, err := strconv.Atoi(f.Text(at + wasColumn))
			if err != nil {
				was = -1
			}
			origins[list.name] = append(origins[list.name], was)
		}
	}
	return origins
}

func digest(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("%x", xxh3.HashString(text)>>24)
}

// Digests sums up each field of a definition's form. The page sends it back as "opened", which tells Rebased what was typed since.
func Digests(d experiment.Definition) string {
	values, all := valuesOf(d), url.Values{}
	for name := range values {
		all.Set(name, digest(values.Get(name)))
	}
	return all.Encode()
}

// Rebased gives the form of a definition that someone else has changed, with what was typed into this older one.
func (f *Form) Rebased(d experiment.Definition) *Form {
	typed, fresh := f.Values, valuesOf(d)
	opened, _ := url.ParseQuery(typed.Get("opened")) // what cannot be read counts as typed
	carry := func(from, was, to string) {
		if digest(typed.Get(from)) != opened.Get(was) {
			fresh.Set(to, typed.Get(from))
		}
	}
	stored := maps.Clone(fresh)
	for name := range typed {
		if !strings.Contains(name, "[") && name != "add" && name != "remove" {
			carry(name, name, name)
		}
	}
	for _, list := range []rowList{armRows, factorRows, secondaryRows, testerRows} {
		free, first := len(list.compact(New(fresh))), list.columns[0]
		for _, from := range list.compact(f) {
			was, to := list.name+"["+typed.Get(from+wasColumn)+"].", ""
			for row := range free {
				if opened.Has(was+first) && digest(stored.Get(list.prefix(row)+first)) == opened.Get(was+first) && (to == "" || list.prefix(row) == was) {
					to = list.prefix(row)
				}
			}
			// A row that the other person removed stays so.
			if to == "" && opened.Has(was+first) {
				continue
			} else if to == "" {
				to, free = list.prefix(free), free+1
			}
			for _, column := range list.columns {
				carry(from+column, was+column, to+column)
			}
		}
	}
	return New(fresh)
}
