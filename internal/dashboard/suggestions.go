package dashboard

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"temper/internal/experiment"
	"temper/internal/storage"
)

const (
	// mostSuggestions bounds each list, since anyone can make names up.
	mostSuggestions = 100
	// mostHinted is how many names a hint spells out.
	mostHinted = 20
)

// suggestions holds names that have arrived.
type suggestions struct{ Events, Attributes, Properties []string }

func (d *dashboard) suggestions(ctx context.Context) (s suggestions, err error) {
	events, eventsErr := d.Service.DB.EventNames(ctx)
	slices.SortStableFunc(events, func(a, b *storage.EventName) int { return cmp.Compare(b.Events, a.Events) })
	for _, event := range events {
		if event.Events > 0 && !strings.HasPrefix(event.Name, experiment.ExposureEvent("")) && len(s.Events) < mostSuggestions {
			s.Events = append(s.Events, event.Name)
		}
	}
	fields, err := d.Service.DB.FieldNames(ctx)
	for _, field := range fields {
		list := &s.Properties
		if field.Event == "" {
			list = &s.Attributes
		}
		if len(*list) < mostSuggestions && !slices.Contains(*list, field.Name) {
			*list = append(*list, field.Name)
		}
	}
	return s, cmp.Or(eventsErr, err)
}

// arrived is a hint that lists some names, or is empty.
func arrived(what string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	if len(names) > mostHinted {
		names = append(names[:mostHinted:mostHinted], "…")
	}
	return what + " that have arrived: " + strings.Join(names, ", ") + "."
}
