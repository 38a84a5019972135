package dashboard

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/zeebo/xxh3"

	"temper/internal/experiment"
	"temper/internal/storage/access"
)

// editView turns the form for a new experiment into that of a stored one.
type editView struct {
	experiment.Experiment
	// Opened holds a digest of each field as the form opened, which tells what was typed since.
	Opened string
}

func (d *dashboard) editPage(c echo.Context, key *access.Key) error {
	e, err := d.Service.Experiments.Experiment(c.Request().Context(), c.Param("key"))
	if err != nil {
		return err
	}
	f := newForm(formOf(e.Definition))
	f.values.Set("add", c.QueryParam("add"))
	return d.showEdit(c, key, e, f)
}

func (d *dashboard) showEdit(c echo.Context, key *access.Key, e experiment.Experiment, f *form) error {
	hasUnits, err := d.Service.DB.HasUnits(c.Request().Context(), e.ID)
	if err != nil {
		return err
	}
	f.frozen = e.Frozen(hasUnits)
	view, err := d.newCreateView(c.Request().Context(), f)
	if err != nil {
		return err
	}
	view.Edit = &editView{e, digests(formOf(e.Definition)).Encode()}
	return page{Template: "create", Title: "Edit " + e.Key, Section: "experiments", Form: f, Body: view, Revisited: true}.show(c, key)
}

func (d *dashboard) edit(c echo.Context, key *access.Key) error {
	ctx := c.Request().Context()
	f, formErr := d.readForm(c)
	e, err := d.Service.Experiments.Experiment(ctx, c.Param("key"))
	if err := cmp.Or(formErr, err); err != nil {
		return err
	}
	if f.text("edition") == e.Edition {
		if f.reshaping() {
			return d.showEdit(c, key, e, f)
		}
		typed := readDefinition(f)
		if !f.failed() {
			err = d.Service.IfUnchanged(e.Edition).Edit(ctx, key.Actor(), e.Key, readDefinition(newForm(formOf(e.Definition))), typed, rowOrigins(f))
		}
		if !errors.Is(err, experiment.ErrStale) {
			if err := f.absorb(err); err != nil {
				return err
			} else if f.failed() {
				return d.showEdit(c, key, e, f)
			}
			return seeOther(c, experimentPath(e.Key))
		}
		if e, err = d.Service.Experiments.Experiment(ctx, e.Key); err != nil {
			return err
		}
	}
	f = newForm(retype(f.values, formOf(e.Definition)))
	if err := d.refuseStale(c, f, "The form now has their changes as well as yours. Look it over, and save again."); err != nil {
		return err
	}
	return d.showEdit(c, key, e, f)
}

// refuseStale says who changed the experiment after a form was opened.
func (d *dashboard) refuseStale(c echo.Context, f *form, advice string) error {
	entries, err := d.Service.Access.RecentAudit(c.Request().Context(), c.Param("key"), 0, pageSize)
	change := "the experiment changed"
	if at := slices.IndexFunc(entries, func(e access.AuditEntry) bool { return !strings.HasSuffix(e.Action, "share") }); at >= 0 {
		change = entries[at].Actor + " " + experiment.DescribeAction(entries[at].Action, entries[at].Detail)
	}
	f.refuse("", "Since you opened this page, "+change+". "+advice)
	return err
}

// rowOrigins says, for each row that was typed, which stored row it is, or −1 for a new one.
func rowOrigins(f *form) map[string][]int {
	origins := map[string][]int{}
	for _, list := range []rowList{armRows, secondaryRows} {
		for _, at := range list.compact(f) {
			was, err := strconv.Atoi(f.text(at + wasColumn))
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

func digests(values url.Values) url.Values {
	all := url.Values{}
	for name := range values {
		all.Set(name, digest(values.Get(name)))
	}
	return all
}

// retype puts what a person typed into an older form onto the form as it would open now.
func retype(typed, fresh url.Values) url.Values {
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
		free, first := len(list.compact(newForm(fresh))), list.columns[0]
		for _, from := range list.compact(newForm(typed)) {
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
	return fresh
}
