package surface

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/legacy"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func validDescription(t *testing.T, hub *hubtest.Hub) *openapi3.T {
	doc, err := openapi3.NewLoader().LoadFromData(hub.Do(http.MethodGet, "/openapi.json", "").Body)
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestRequestsAndAnswersAreAsDescribed(t *testing.T) {
	t.Parallel()
	hub := start(t)
	doc := validDescription(t, hub)
	router, err := legacy.NewRouter(doc)
	if err != nil {
		t.Fatal(err)
	}
	check := func(want int, method, path, body string, headers ...string) {
		t.Helper()
		request := httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(body))
		request.Header.Set("Content-Type", "application/json")
		route, values, err := router.FindRoute(request)
		if err != nil {
			t.Fatalf("%s %s: %v", method, path, err)
		}
		options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
		asked := &openapi3filter.RequestValidationInput{Request: request, PathParams: values, Route: route, Options: options}
		if err := openapi3filter.ValidateRequest(t.Context(), asked); (err != nil) != (want == http.StatusBadRequest) {
			t.Errorf("%s %s %s: the description's verdict is %v, for a %d", method, path, body, err, want)
		}
		answer := hub.Do(method, path, body, headers...)
		err = openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: asked, Status: answer.Status, Header: answer.Header, Body: io.NopCloser(bytes.NewReader(answer.Body)), Options: options,
		})
		if err != nil || answer.Status != want {
			t.Errorf("%s %s: %d %s: %v", method, path, answer.Status, answer.Body, err)
		}
	}
	const orders = "/v1/flows/orders/messages"
	check(http.StatusAccepted, http.MethodPost, orders, `{"id": 1}`)
	check(http.StatusOK, http.MethodPost, orders, `{"id": 2}`, "Prefer", "wait=60")
	check(http.StatusConflict, http.MethodPost, orders, `{"id": 2, "other": true}`)
	check(http.StatusUnprocessableEntity, http.MethodPost, orders, `{"id": "bad"}`, "Prefer", "wait=60")
	failed, parked := hub.Send("orders", `{"id": "bad too"}`), hub.Send("receipts", `{"id": 3, "till": "a"}`)
	hubtest.AwaitItem(hub, "/v1/inbox", func(e wire.Entry) bool { return e.Number == failed })
	hubtest.AwaitItem(hub, "/v1/groups", func(g wire.Group) bool { return len(g.Missing) == 2 })
	for path, item := range doc.Paths.Map() {
		if item.Get != nil && !strings.Contains(path, "{") {
			check(http.StatusOK, http.MethodGet, path, "")
		}
	}
	for _, number := range []domain.Number{failed, parked} {
		check(http.StatusOK, http.MethodGet, hubtest.MessagePath(number, ""), "")
	}
	check(http.StatusOK, http.MethodPost, hubtest.MessagePath(failed, "/retry"), `{"reason": "typo", "body": {"id": "bad too"}}`)
	check(http.StatusOK, http.MethodPost, "/v1/inbox/discard?kind=conflict", `{"rate": 10}`)
	check(http.StatusOK, http.MethodPost, "/v1/flows/receipts/groups/a/reset", `{"next": 3}`)
	check(http.StatusOK, http.MethodPost, "/v1/backends/erp/suspend", "")
	check(http.StatusOK, http.MethodPatch, "/v1/pools/default", `{"workers": 3}`)
	check(http.StatusBadRequest, http.MethodPatch, "/v1/pools/default", `{"workers": 3, "wrokers": 4}`)
	check(http.StatusBadRequest, http.MethodGet, "/v1/groups?state=pending", "")
}

// A handler that meets an unknown parameter names those that it takes.
func TestTheDescribedParametersAreThoseThatHandlersRead(t *testing.T) {
	t.Parallel()
	hub := start(t)
	for path, item := range validDescription(t, hub).Paths.Map() {
		for method, operation := range item.Operations() {
			var described, read []string
			for _, p := range operation.Parameters {
				if p.Value.In == "query" {
					described = append(described, p.Value.Name)
				}
			}
			answer := hub.Do(method, path+"?unheard_of=1", "")
			if answer.Status == http.StatusBadRequest {
				_, names, _ := strings.Cut(hubtest.Decode[wire.Problem](t, answer, answer.Status).Detail, "which takes ")
				if names != "none" && names != "" {
					read = slices.Sorted(strings.SplitSeq(names, ", "))
				}
			}
			if slices.Sort(described); !slices.Equal(described, read) {
				t.Errorf("%s %s reads %v, and is said to take %v", method, path, read, described)
			}
		}
	}
}
