package dashboard

import (
	"fmt"
	"html/template"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"temper/internal/analysis"
	"temper/internal/analysis/prose"
)

var formats = template.FuncMap{
	"count":     func(n int64) string { return prose.Sprintf("%d", n) },
	"when":      func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04") },
	"words":     words,
	"place":     place,
	"counted":   func(n any, noun string) string { return prose.Count(reflect.Indirect(reflect.ValueOf(n)).Int(), noun) },
	"sentence":  prose.Sentence,
	"nth":       func(index int) int { return index + 1 },
	"arrived":   arrived,
	"join":      strings.Join,
	"exact":     exact,
	"keyOf":     func(name string) string { return strings.Split(name, "/")[0] },
	"static":    staticPath,
	"hasPrefix": strings.HasPrefix,
}

// exact writes a value as it was sent.
func exact(value any) string {
	text, _ := json.Marshal(value) // it came from JSON
	return string(text)
}

// words turns a name such as safe_to_ship into "Safe to ship".
func words(name any) string {
	text := strings.ReplaceAll(fmt.Sprint(name), "_", " ")
	if text == string(analysis.Continue) {
		return "No verdict"
	}
	return strings.TrimSuffix(prose.Sentence(text), ".")
}

var rowField = regexp.MustCompile(`^(\w+)s\[(\d+)]\.(.+)$`)

// place names a field with its row counted from 1, as a form does: arms[1].value is "Arm 2, value".
func place(field string) string {
	parts := rowField.FindStringSubmatch(field)
	if parts == nil {
		return words(field)
	}
	row, _ := strconv.Atoi(parts[2]) // it is digits
	return words(fmt.Sprintf("%s %d, %s", parts[1], row+1, parts[3]))
}
