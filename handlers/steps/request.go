package steps

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/internal/config"
	"millrace/internal/expr"
)

// ExpressionError says which expression of a step failed. Its cause may quote the document.
type ExpressionError struct {
	Key   string // such as body, or headers.X-Store
	Cause error
}

func (e *ExpressionError) Error() string { return e.Key + ": " + e.Cause.Error() }
func (e *ExpressionError) Unwrap() error { return e.Cause }

// Wanted evaluates a step's condition, if it has one.
func Wanted(step *config.Step, env *expr.Env) (bool, *ExpressionError) {
	if step.When == nil {
		return true, nil
	}
	wanted, err := step.When.Bool(env.Message, env)
	if err != nil {
		return false, &ExpressionError{"when", err}
	}
	return wanted, nil
}

// Request builds a call's request. The same call and scope always give the same bytes.
func Request(call *config.Call, scope *Scope) (*backends.Request, *ExpressionError) {
	defer scope.lock()()
	input, env := scope.Input, scope.Env
	request := &backends.Request{Method: call.Method}
	var err error
	if request.Path, err = call.Path.Path(input, env); err != nil {
		return nil, &ExpressionError{"path", err}
	}
	switch {
	case call.Template != nil:
		request.ContentType = "application/xml; charset=utf-8"
		if request.Body, err = call.Template.Render(input, env); err != nil {
			return nil, &ExpressionError{"template", err}
		}
	case call.Body != nil:
		request.ContentType = domain.JSONContent
		if request.Body, err = call.Body.JSON(input, env); err != nil {
			return nil, &ExpressionError{"body", err}
		}
	case call.Method != http.MethodGet && call.Method != http.MethodHead:
		request.Body, request.ContentType = input.Bytes, input.ContentType
	}
	headers, failure := texts("headers", call.Headers, scope)
	if failure != nil {
		return nil, failure
	}
	query, failure := texts("query", call.Query, scope)
	request.Header, request.Query = http.Header(headers), url.Values(query)
	if failure == nil && call.Kind != config.KindHTTP {
		failure = addFields(request, call, scope)
	}
	return request, failure
}

// texts evaluates headers or query parameters. One that is null is left out.
func texts(key string, expressions map[string]*expr.Expr, scope *Scope) (map[string][]string, *ExpressionError) {
	if len(expressions) == 0 {
		return nil, nil
	}
	values := make(map[string][]string, len(expressions))
	for _, name := range slices.Sorted(maps.Keys(expressions)) {
		value, err := expressions[name].Scalar(scope.Input, scope.Env)
		if err == nil && (value.Kind == expr.Array || value.Kind == expr.Object) {
			err = fmt.Errorf("the result is an %s, not text or a number: pick a field, or add `| tojson`", value.Kind)
		}
		if err != nil {
			return nil, &ExpressionError{key + "." + name, err}
		}
		if value.Kind != expr.Null {
			values[name] = []string{value.Text}
		}
	}
	return values, nil
}
