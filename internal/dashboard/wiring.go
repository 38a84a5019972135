package dashboard

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"temper/internal/clients/webclient"
	"temper/internal/experiment"
)

// wiring is code to paste, for a page and for a server.
type wiring struct{ Page, Curl string }

func pageSnippet(e experiment.Experiment, origin string) string {
	fallback := ""
	if control := e.ServedArms()[e.DefaultArm()].Value.Clone(); control.Format(jsontext.EscapeForHTML(true), jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) == nil {
		fallback = ", " + string(control)
	}
	details := ""
	if e.Metrics()[0].Type == experiment.Value {
		details = ", { value: 19.99 }"
	}
	lines := []string{
		`const temper = start({ url: ` + quoted(origin) + `, key: "CLIENT_KEY" });`,
		``,
		`// Send this when it happens; a click on #goal is an example. It stands before any await, so that no click is missed.`,
		`document.querySelector("#goal")?.addEventListener("click", () => temper.track(` + quoted(e.Event) + details + `));`,
	}
	if e.Source == experiment.FromServer || !e.Type.Converts() && e.Canonical().Cap.None {
		lines = append(lines[:2], `// This metric counts only what your server sends. Give the server this unit once assign has answered.`,
			`const unit = () => temper.client()?.unit();`)
	}
	lines = append(lines, ``,
		`// Show the arm here. It is null if Temper does not answer in time.`,
		`const { arm, value, counted } = await temper.assign(`+quoted(e.Key)+fallback+`);`,
		`document.body.dataset.arm = arm;`,
	)
	if e.Trigger != "" {
		lines = append(lines, ``, `// Send this when the change is seen. The visitor counts from then, so never send it on the fallback.`,
			`if (counted) temper.track(`+quoted(e.Trigger)+`);`)
	}
	return "<script type=\"module\">\n" + strings.Join(lines, "\n") + "\n\n" + webclient.InlineLoader() + "</script>"
}

func curlSnippet(e experiment.Experiment, origin string) string {
	var events []string
	if e.Trigger != "" {
		events = append(events, fmt.Sprintf(`{"id": "seen-1", "unit": "user-42", "name": %s}`, quoted(e.Trigger)))
	}
	value := ""
	if e.Metrics()[0].Type == experiment.Value {
		value = `, "value": 19.99`
	}
	events = append(events, fmt.Sprintf(`{"id": "event-1", "unit": "user-42", "name": %s%s}`, quoted(e.Event), value))
	post := func(path, body string) string {
		return fmt.Sprintf("curl -sS %s \\\n  -H \"Authorization: Bearer $TEMPER_KEY\" \\\n  -d %s", shellWord(origin+path), shellWord(body))
	}
	return post("/v1/experiments/"+e.Key+"/assignments", `{"unit": "user-42"}`) + "\n\n" + post("/v1/events", `{"events": [`+strings.Join(events, ", ")+`]}`)
}

// quoted gives a string of JSON and of JavaScript that cannot end a script element.
func quoted(text string) string {
	literal, _ := json.Marshal(text, jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true), jsontext.AllowInvalidUTF8(true)) // any string encodes
	return string(literal)
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
