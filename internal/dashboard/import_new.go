package dashboard

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"temper/internal/dashboard/form"
	"temper/internal/experiment"
	"temper/internal/formats/csvimport"
	"temper/internal/importer"
)

// The page posts its file twice: to have its columns proposed, and with them to be imported. So the server keeps nothing between.

// shownAgainBytes is how much of a refused file is examined, to show its first rows beside the refusal.
const shownAgainBytes = 1 << 20

// A metric's role ends in amountRole where its column holds amounts.
const amountRole = "_amount"

// roles lists what a column can be, each followed by its label.
var roles = []string{
	"", "Not used", "arm", "Arm", "outcome", "Primary metric: yes or no", "outcome" + amountRole, "Primary metric: amount",
	"metric", "Secondary metric: yes or no", "metric" + amountRole, "Secondary metric: amount", "unit", "Unit’s id", "time", "Date or time",
	"units", "Number of units", "segment", "Segment", "covariate", "Covariate",
}

func columnPrefix(i int) string { return fmt.Sprintf("columns[%d].", i) }

func proposalPage(r *request) (page, error) { return showProposal(r.form, nil), nil }

func showProposal(f *form.Form, survey *csvimport.Survey) page {
	var columns []csvimport.Profile
	if survey != nil {
		columns = survey.Columns
	}
	chosen := chosenRoles(f)
	for i, p := range columns {
		f.Values.Set(columnPrefix(i)+"role", "")
		if at := slices.IndexFunc(chosen, func(c columnRole) bool { return c.name == p.Name }); at >= 0 {
			f.Values.Set(columnPrefix(i)+"role", chosen[at].role)
		}
	}
	view := body{"Columns": columns, "Roles": roles}
	return page{Template: "import-new", Title: "Import a past test", Section: "experiments", Body: view}
}

func importAsNew(r *request) (page, error) {
	var survey *csvimport.Survey
	var created bool
	options := importer.Options{Metrics: map[string]string{}, New: new(importer.NewExperiment)}
	err := r.withFile(&options.FileOptions, options.Parameters(), func(f *form.Form, file io.Reader) (err error) {
		readRoles(f, &options)
		if options.Arm == "" || options.Arm != f.Values.Get("arms_of") || f.Failed() {
			if survey, err = csvimport.Examine(file); err == nil {
				propose(f, survey, options)
			}
			return err
		}
		buffered := bufio.NewReaderSize(file, shownAgainBytes)
		head, err := buffered.Peek(shownAgainBytes)
		if err == nil {
			head = head[:bytes.LastIndexAny(head, "\r\n")+1]
		} else if err != io.EOF { //nolint:errorlint // a failure that wraps it is no end of the file
			return err
		}
		// The import says more exactly what is wrong with a file that cannot be examined.
		survey, _ = csvimport.Examine(bytes.NewReader(head))
		_, err = r.Service.Import(r.ctx, r.key.Actor(), f.Text("key"), buffered, options)
		created = err == nil
		return err
	})
	if created {
		return seeOther(experimentPath(r.form.Text("key"))), err
	}
	return showProposal(r.form, survey), r.form.Absorb(err)
}

type columnRole struct{ name, role string }

func chosenRoles(f *form.Form) (chosen []columnRole) {
	for i := 0; f.Values.Has(columnPrefix(i) + "name"); i++ {
		chosen = append(chosen, columnRole{f.Values.Get(columnPrefix(i) + "name"), f.Text(columnPrefix(i) + "role")})
	}
	return chosen
}

func readRoles(f *form.Form, o *importer.Options) {
	draft := o.New
	for line := range strings.Lines(f.Text("arms")) {
		if arm := strings.TrimSpace(line); arm != "" {
			draft.Arms = append(draft.Arms, arm)
		}
	}
	for _, column := range chosenRoles(f) {
		role, amounts := strings.CutSuffix(column.role, amountRole)
		if amounts {
			draft.Amounts = append(draft.Amounts, column.name)
		}
		switch single := o.Columns()[role]; {
		case single != nil && *single != "":
			f.Refuse(role, fmt.Sprintf("is both %q and %q; choose one column", *single, column.name))
		case single != nil:
			*single = column.name
		case role == "metric":
			o.Metrics[column.name] = column.name
		case role == "segment":
			draft.Segments = append(draft.Segments, column.name)
		case role == "covariate":
			draft.Covariates = append(draft.Covariates, column.name)
		}
	}
}

var notInKey = regexp.MustCompile(`[^a-z0-9]+`)

// propose fills in the form from a survey: all of it for a new file, and otherwise the arms of a new column.
func propose(f *form.Form, survey *csvimport.Survey, chosen importer.Options) {
	if len(chosenRoles(f)) == 0 {
		name := strings.ToLower(strings.TrimSuffix(chosen.File, path.Ext(chosen.File)))
		f.Values.Set("key", strings.Trim(notInKey.ReplaceAllString(name, "-"), "-"))
		chosen = importer.Propose(survey)
		for i, p := range survey.Columns {
			f.Values.Set(columnPrefix(i)+"name", p.Name)
			f.Values.Set(columnPrefix(i)+"role", roleOf(p.Name, chosen))
		}
	} else if chosen.Arm == "" {
		f.Refuse("arm", "choose the column that says which arm a unit was in")
	}
	if chosen.Arm != f.Values.Get("arms_of") {
		arms := importer.ArmsIn(survey, chosen.Arm, "")
		if len(arms) > experiment.MaxArms {
			f.Refuse("arm", fmt.Sprintf("%q has more than %d values; choose another column", chosen.Arm, experiment.MaxArms))
		}
		f.Values.Set("arms", strings.Join(arms, "\n"))
		f.Values.Set("arms_of", chosen.Arm)
	}
}

func roleOf(column string, o importer.Options) (role string) {
	for single, name := range o.Columns() {
		if *name == column {
			role = single
		}
	}
	if o.Metrics[column] != "" {
		role = "metric"
	} else if slices.Contains(o.New.Segments, column) {
		role = "segment"
	}
	if (role == "outcome" || role == "metric") && slices.Contains(o.New.Amounts, column) {
		role += amountRole
	}
	return role
}
