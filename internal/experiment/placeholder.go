package experiment

import (
	"strings"
	"unicode"
)

// IsPlaceholder says whether an id is what a program writes when it has none, such as "undefined".
// Many people send the same placeholder, so it names no one. What could be one person's id,
// such as 0 or "guest", is no placeholder.
func IsPlaceholder(id string) bool {
	id = strings.ToLower(strings.TrimFunc(id, func(r rune) bool {
		return unicode.IsSpace(r) || r == '"' || r == '\'' || r == '`'
	}))
	switch id {
	case "", "undefined", "null", "none", "nil", "nan", "true", "false", "n/a", "#n/a", `\n`,
		"<nil>", "<null>", "(null)", "<na>", "<no value>", "(not set)", "optional.empty", "[]", "{}", "%s", "%d", "%v",
		"00000000-0000-0000-0000-000000000000", "{00000000-0000-0000-0000-000000000000}", "00000000000000000000000000000000":
		return true
	}
	for _, marks := range placeholderMarks {
		if strings.HasPrefix(id, marks.open) && strings.HasSuffix(id, marks.close) {
			return true
		}
	}
	return false
}

// placeholderMarks enclose an object that JavaScript turned into text, or a template that was never filled in.
// One pair of braces is not among them, since Windows writes real GUIDs that way.
var placeholderMarks = []struct{ open, close string }{
	{"[object ", "]"}, {"{{", "}}"}, {"${", "}"}, {"#{", "}"}, {"%{", "}"}, {"{%", "%}"}, {"<%", "%>"}, {"<?", "?>"}, {"*|", "|*"},
}

// CheckPerson refuses what cannot be the id of one person.
func CheckPerson(field, id string) error {
	if err := CheckID(field, id); err != nil || !IsPlaceholder(id) {
		return err
	}
	return Invalid(field, "%.40q is a placeholder, which many people would share; send the person's own id", id)
}
