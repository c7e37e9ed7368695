package hubtest

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"millrace/internal/taxengine"
	"millrace/internal/wire"
)

// TaxEngine is the reference tax engine, as a backend that records its calls.
type TaxEngine struct {
	*Backend
	engine http.Handler
}

// NewTaxEngine starts one. Unless it is nil, front gets each call first, and may pass it on to the engine.
func NewTaxEngine(t testing.TB, front func(w http.ResponseWriter, r *http.Request, call Call, engine func(http.ResponseWriter))) *TaxEngine {
	t.Helper()
	engine, err := taxengine.New(taxengine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return &TaxEngine{engine: engine, Backend: NewBackend(t, func(w http.ResponseWriter, r *http.Request, call Call) {
		pass := func(w http.ResponseWriter) {
			request := httptest.NewRequest(call.Method, call.Path, strings.NewReader(call.Body))
			request.Header = call.Header
			engine.ServeHTTP(w, request)
		}
		if front == nil {
			pass(w)
		} else {
			front(w, r, call, pass)
		}
	})}
}

// WantDocuments fails the test unless the stored documents, oldest first, have these statuses.
func (e *TaxEngine) WantDocuments(statuses ...string) {
	e.t.Helper()
	reply := httptest.NewRecorder()
	e.engine.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/documents", nil))
	var got []string
	for _, document := range Decode[wire.List[struct{ Status string }]](e.t, Response{Status: reply.Code, Body: reply.Body.Bytes()}, http.StatusOK).Items {
		got = append(got, document.Status)
	}
	if !slices.Equal(got, statuses) {
		e.t.Fatalf("the tax documents are %q, want %q", got, statuses)
	}
}

// Sale is an order that the tax engine accepts as its request.
const Sale = `{"origin":"SP","destination":"RJ","date":"2025-03-01","items":[{"amount":100.00}]}`
