package httpapi

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"temper/internal/experiment"
	"temper/internal/serving"
)

func FuzzAssignmentJSONAgreesWithTheLibrary(f *testing.F) {
	for _, seed := range []string{
		`{"unit":"a"}`, `{"unit": "a b"}`, `{"unit":"}`, `{"unit":""}`, `{"unit":"a","unit":"b"}`, `{"unit":"\u00e9\"<\n"}`, `{"unit":7,"await_exposure":true}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var want assignmentRequest
		wantErr := experiment.DecodeJSON(body, &want)
		got, err := decodeAssignmentRequest(body)
		require.Equal(t, wantErr, err)
		require.Equal(t, want, got)

		answer := serving.Answer{Experiment: "e", Unit: string(got.Unit), Arm: string(got.Unit), PolicyVersion: int32(len(body)), Reason: serving.Assigned}
		if answer.Counted = len(body)%2 == 0; answer.Counted {
			answer.Value = []byte(`{"a":[1]}`)
		}
		encoded, err := json.Marshal(answer)
		require.NoError(t, err)
		require.Equal(t, string(encoded)+"\n", string(encodeAnswer(answer)))
	})
}
