package httpapi

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"temper/internal/experiment"
	"temper/internal/serving"
)

// Assignments are on a page's critical path, where JSON by reflection is a
// twentieth of the whole request. A fuzz test holds this file to the library.

type assignmentRequest struct {
	Unit          experiment.ID `json:"unit"`
	AwaitExposure bool          `json:"await_exposure"`
}

func decodeAssignmentRequest(body []byte) (assignmentRequest, error) {
	unit, opens := bytes.CutPrefix(body, []byte(`{"unit":`))
	unit, quoted := bytes.CutPrefix(bytes.TrimPrefix(unit, []byte(" ")), []byte(`"`))
	unit, closes := bytes.CutSuffix(unit, []byte(`"}`))
	if opens && quoted && closes && isPlain(unit) {
		return assignmentRequest{Unit: experiment.ID(unit)}, nil
	}
	var request assignmentRequest
	err := experiment.DecodeJSON(body, &request)
	return request, err
}

// isPlain says whether the text stands for itself inside a JSON string.
func isPlain(text []byte) bool {
	for _, c := range text {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

func encodeAnswer(a serving.Answer) []byte {
	body := make([]byte, 0, 128+len(a.Experiment)+len(a.Unit)+len(a.Arm)+len(a.Value))
	quote := func(name, text string) {
		body, _ = jsontext.AppendQuote(append(body, name...), text) // the texts are checked to be UTF-8
	}
	quote(`{"experiment":`, a.Experiment)
	quote(`,"unit":`, a.Unit)
	quote(`,"arm":`, a.Arm)
	if body = append(append(body, `,"value":`...), a.Value...); len(a.Value) == 0 {
		body = append(body, "null"...)
	}
	body = strconv.AppendInt(append(body, `,"policy_version":`...), int64(a.PolicyVersion), 10)
	body = strconv.AppendBool(append(body, `,"counted":`...), a.Counted)
	quote(`,"reason":`, string(a.Reason))
	return append(body, "}\n"...)
}
