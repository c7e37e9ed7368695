package backends

import (
	"context"
	"fmt"
	"net/http"

	"millrace/domain"
	"millrace/internal/config"
)

// A backend of another kind answers with the HTTP status that has the class it needs, so that on_status, classify and
// the rules for outages are the same for all. None but a 2xx has taken effect.
const (
	statusDone      = http.StatusOK                  // ok
	statusSignIn    = http.StatusUnauthorized        // halt
	statusForbidden = http.StatusForbidden           // retry
	statusWrongStep = http.StatusMethodNotAllowed    // fail; halt if every message gets it, and the step has never worked
	statusRefused   = http.StatusUnprocessableEntity // fail
	statusAway      = http.StatusServiceUnavailable  // suspend
	statusNotNow    = http.StatusInsufficientStorage // retry
)

// Fields are the values of the keys that a call has by its kind.
type Fields map[string][]string

// Get returns a field's first value, or nothing.
func (f Fields) Get(name string) string {
	if values := f[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// done is a success with a reply in JSON.
func done(reply []byte) Result {
	return Result{Status: statusDone, ContentType: domain.JSONContent, Body: reply}
}

// overtaken is the answer to a call that arrives after its own compensation.
func overtaken() Result {
	return Result{Status: statusRefused, Cause: "The backend has seen this call undone already.", Fix: "Retry the message, which makes a new call."}
}

// Explain says what a reply other than a success means, and what to do about it.
func (r Result) Explain() (cause, fix string) {
	if r.Cause != "" {
		return r.Cause, r.Fix
	}
	return Explain(r.Status)
}

// lost explains an error that came once a request was on its way, so that its outcome is unknown.
func (p peer) lost(ctx context.Context, err error) *Failure {
	if ctx.Err() != nil {
		return &Failure{
			Kind: FailureTimeout, Sent: true,
			Cause: fmt.Sprintf("No answer came from %s within its timeout.", p.name),
			Fix:   "Find out why the backend is slow. If it needs longer, raise its timeout.",
		}
	}
	return &Failure{
		Kind: FailureBroken, Sent: true,
		Cause: fmt.Sprintf("The connection to %s broke before an answer came: %s.", p.name, p.detail(err)),
		Fix:   "Look in the backend's log, and in that of any proxy on the way.",
	}
}

// OtherKind is the result of a step that was accepted for a kind which its backend no longer has.
func OtherKind(was, is config.BackendKind) Result {
	return Result{Failure: &Failure{
		Kind:  FailureBadRequest,
		Cause: fmt.Sprintf("The backend is now of kind %s, and the message was accepted with a step for kind %s.", is, was),
		Fix:   "Retry it, which uses the current steps; or give the backend its earlier kind again.",
	}}
}
