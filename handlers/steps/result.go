package steps

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/internal/config"
	"millrace/internal/document"
	"millrace/internal/expr"
)

const textContent = "text/plain; charset=utf-8"

// Failed is the result of a call that was never made because an expression failed.
func Failed(call *domain.Call, failure *ExpressionError) *domain.Result {
	return &domain.Result{
		Class: domain.ClassFail, Expression: true, Body: []byte(failure.Cause.Error()), ContentType: textContent,
		Cause: fmt.Sprintf("the expression for `%s` in %s failed", failure.Key, call.Describe(call.Plan)),
		Fix:   "Correct the expression and reload the configuration, then retry; or edit the document and retry.",
	}
}

// Judge classes what came back from a call.
type Judge struct {
	Call    *domain.Call
	Flow    *config.Flow
	Backend *config.Backend
	Scope   *Scope
}

// Result classes a reply, or the lack of one.
func (j Judge) Result(got backends.Result) *domain.Result {
	if got.Failure != nil {
		return j.noReply(got.Failure)
	}
	result := j.unread(got)
	if call := CallOf(j.Flow, j.Call.Target); call.Classify != nil || call.OkIf != nil {
		j.inspect(call, result)
	}
	return j.explained(result, got)
}

func (j Judge) byStatus(got backends.Result) (class domain.Class, overridden bool) {
	for _, rules := range [...]config.StatusRules{CallOf(j.Flow, j.Call.Target).OnStatus, j.Backend.OnStatus} {
		if class, ruled := rules.Class(got.Status); ruled {
			return class, true
		}
	}
	return domain.DefaultClass(got.Status, j.Call.Unknown || got.Resent), false
}

// unread classes a reply by its status alone.
func (j Judge) unread(got backends.Result) *domain.Result {
	result := &domain.Result{Sent: true, Resent: got.Resent, Status: got.Status, Body: got.Body}
	result.Class, result.Overridden = j.byStatus(got)
	if len(got.Body) > 0 {
		result.ContentType = cmp.Or(domain.MakeStorable(got.ContentType), "application/octet-stream")
	}
	return result
}

// explained gives a failure its cause and fix.
func (j Judge) explained(result *domain.Result, got backends.Result) *domain.Result {
	if j.Call.UndoesDoubt() && got.Status == http.StatusNotFound && result.Cause == "" {
		result.Cause = fmt.Sprintf("backend %s finds nothing to undo (404), but the call may still arrive there", j.Backend.Name)
	}
	if result.Class != domain.ClassOK && result.Cause == "" {
		cause, fix := got.Explain()
		if got.Status/100 == 2 {
			cause, fix = fmt.Sprintf("the reply (%d) is classed as %s", got.Status, result.Class), "Read the reply, and mend what it complains of."
		}
		result.Cause, result.Fix = j.clause(cause), fix
	}
	if result.Class != domain.ClassOK && result.Class != domain.ClassFail {
		result.RetryAfter = got.RetryAfter
	}
	return result
}

// inspect applies classify and ok_if.
func (j Judge) inspect(call *config.Call, result *domain.Result) {
	defer j.Scope.lock()()
	reply := document.Stored(result.ContentType, result.Body, j.Flow.Arrays)
	what := j.Call.Describe(j.Call.Plan)
	if call.Classify != nil {
		class, err := classify(call.Classify, result.Status, reply, j.Scope.Env)
		switch {
		case err == nil:
			result.Class, result.Overridden = cmp.Or(class, result.Class), result.Overridden || class != ""
		case result.Class == domain.ClassOK || result.Class == domain.ClassFail:
			// Not so for the other classes: a proxy's error page must not turn an outage into inbox entries.
			result.Unaccepted = result.Class == domain.ClassOK
			result.Class, result.Expression, result.Overridden = domain.ClassFail, true, true
			result.Cause = fmt.Sprintf("the expression for `classify` in %s failed on a reply with status %d", what, result.Status)
			result.Fix = "Make it give null, ok, fail, retry, suspend or halt for this reply too; reload the configuration, then retry."
		}
	}
	if call.OkIf == nil || result.Class != domain.ClassOK {
		return
	}
	if passed, err := call.OkIf.Bool(reply, j.Scope.Env); !passed {
		result.Class, result.Unaccepted, result.Overridden = domain.ClassFail, true, true
		result.Cause = fmt.Sprintf("backend %s answered %d, but the reply does not pass `ok_if` (%s)", j.Backend.Name, result.Status, call.OkIf)
		if err != nil {
			result.Cause += ", which could not be evaluated on it"
		}
		result.Fix = "Read the reply. Mend the backend's data or edit the document, then retry."
	}
}

func classify(rule *expr.Expr, status int, reply *document.Document, env *expr.Env) (domain.Class, error) {
	value, err := rule.Scalar(expr.Reply(status, reply), env)
	if err != nil || value.Kind == expr.Null {
		return "", err
	}
	switch class := domain.Class(value.Text); class {
	case domain.ClassOK, domain.ClassFail, domain.ClassRetry, domain.ClassSuspend, domain.ClassHalt:
		return class, nil
	default:
		return "", fmt.Errorf("%q is not a class", value.Text)
	}
}

func (j Judge) noReply(failure *backends.Failure) *domain.Result {
	result := &domain.Result{Sent: failure.Sent, Cause: j.clause(failure.Cause), Fix: failure.Fix}
	switch failure.Kind {
	case backends.FailureName, backends.FailureConnect, backends.FailureCertificate:
		result.Class = domain.ClassSuspend
	case backends.FailureCredentials:
		result.Class = domain.ClassHalt
	case backends.FailureTimeout, backends.FailureBroken, backends.FailureTooLarge:
		result.Class = domain.ClassRetry
	case backends.FailureBadRequest:
		result.Class, result.Expression = domain.ClassFail, true
	case backends.FailureCancelled:
		result.Class, result.Interrupted = domain.ClassSuspend, true
		result.Cause, result.Fix = fmt.Sprintf("backend %s had not answered when the call was cut short", j.Backend.Name), ""
	}
	return result
}

// clause names the backend in one of its sentences, and leaves that open for more to follow.
func (j Judge) clause(sentence string) string {
	sentence = strings.TrimSuffix(domain.MakeStorable(sentence), ".")
	if rest, named := strings.CutPrefix(sentence, "The backend "); named {
		return "backend " + j.Backend.Name + " " + rest
	}
	return "backend " + j.Backend.Name + ": " + strings.ToLower(sentence[:1]) + sentence[1:]
}
