package service

import (
	"slices"
	"strings"

	"temper/internal/experiment"
	"temper/internal/expression"
	"temper/internal/formats/csvimport"
)

// attributeColumns keeps the columns that the definition names, and spells them as it does.
func attributeColumns(e experiment.Experiment, list string) (columns []string, err error) {
	named := e.Attributes()
	for column := range strings.SplitSeq(list, ",") {
		column = strings.TrimSpace(column)
		if at := slices.IndexFunc(named, func(name string) bool { return strings.EqualFold(name, column) }); at >= 0 {
			columns = append(columns, named[at])
		}
	}
	if len(columns) == 0 && strings.TrimSpace(list) != "" {
		return nil, experiment.Invalid("attributes", "the definition names none of these, so none would be stored; add them to its segments or covariates first")
	}
	return columns, nil
}

func (r *importRows) attributesOf(row csvimport.Row) (expression.Stored, error) {
	attributes := expression.Fields{}
	for i, name := range r.attributes {
		value := expression.FromText(row.Attributes[i])
		if err := expression.CheckField(name, value); err != nil {
			return "", &csvimport.Error{Line: row.Line, Column: name, Detail: "the attribute " + err.Error()}
		} else if value != nil {
			attributes[name] = value
		}
	}
	return attributes.Only(r.attributes), nil
}
