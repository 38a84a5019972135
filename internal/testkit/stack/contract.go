package stack

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"

	"temper/api"
)

var contractRouter = sync.OnceValues(func() (routers.Router, error) {
	// The stock decoder refuses the untidy files that imports must take.
	openapi3filter.RegisterBodyDecoder("text/csv", openapi3filter.FileBodyDecoder)
	openapi3filter.RegisterBodyDecoder("application/yaml", openapi3filter.FileBodyDecoder)
	openapi3filter.RegisterBodyDecoder("text/javascript", openapi3filter.FileBodyDecoder)
	document, err := openapi3.NewLoader().LoadFromData(api.Contract)
	if err != nil {
		return nil, err
	}
	if err := document.Validate(context.Background()); err != nil {
		return nil, err
	}
	return gorillamux.NewRouter(document)
})

// checkContract holds every response against the contract, and every request that was wholly accepted.
func checkContract(request *http.Request, payload []byte, response Response) error {
	router, err := contractRouter()
	if err != nil {
		return err
	}
	route, parameters, err := router.FindRoute(request)
	if err != nil {
		if request.Method == http.MethodOptions || response.Status == http.StatusNotFound || response.Status == http.StatusMethodNotAllowed {
			return nil
		}
		return err
	}
	request.Body = io.NopCloser(bytes.NewReader(payload))
	options := &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true, SkipSettingDefaults: true}
	input := &openapi3filter.RequestValidationInput{Request: request, PathParams: parameters, Route: route, Options: options}
	if response.Status < http.StatusMultipleChoices && !bytes.Contains(response.Body, []byte(`"rejected":[{`)) {
		if err := openapi3filter.ValidateRequest(request.Context(), input); err != nil {
			return err
		}
	}
	return openapi3filter.ValidateResponse(request.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: response.Status, Header: response.Header,
		Body: io.NopCloser(bytes.NewReader(response.Body)), Options: options,
	})
}
