package steps

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"millrace/domain"
	"millrace/handlers/backends"
	"millrace/internal/config"
	"millrace/internal/expr"
)

// addFields completes the request of a call that is not HTTP.
func addFields(request *backends.Request, call *config.Call, scope *Scope) *ExpressionError {
	request.Kind, request.Fields, request.Group = call.Kind, backends.Fields{}, scope.Env.Group
	var text string
	switch {
	case call.NoBody:
		request.Body, request.ContentType = nil, ""
	case call.TextBody && call.Body != nil && bytes.HasPrefix(request.Body, []byte(`"`)) && json.Unmarshal(request.Body, &text) == nil:
		request.Body, request.ContentType = []byte(text), textContent
	}
	for _, field := range call.Fields {
		if field.Form == config.FormBody {
			if failure := setMembers(request, field, scope); failure != nil {
				return failure
			}
			continue
		}
		values, err := valuesOf(field, scope)
		switch {
		case err != nil:
			return &ExpressionError{field.Name, err}
		case len(values) > 0:
			request.Fields[field.Name] = values
		case field.Required:
			return &ExpressionError{field.Name, errors.New("the result is null or empty: check the field's name, or supply a default with //")}
		}
	}
	return nil
}

func setMembers(request *backends.Request, field config.Field, scope *Scope) *ExpressionError {
	body := []byte{'{'}
	for i, name := range slices.Sorted(maps.Keys(field.Members)) {
		value, err := field.Members[name].JSON(scope.Input, scope.Env)
		if err != nil {
			return &ExpressionError{field.Name + "." + name, err}
		}
		if i > 0 {
			body = append(body, ',')
		}
		quoted, _ := json.Marshal(name) // a string always encodes
		body = append(append(append(body, quoted...), ':'), value...)
	}
	request.Body, request.ContentType = append(body, '}'), domain.JSONContent
	return nil
}

func valuesOf(field config.Field, scope *Scope) ([]string, error) {
	switch {
	case field.Template != nil:
		text, err := field.Template.Text(scope.Input, scope.Env)
		return []string{text}, err
	case field.Value == nil:
		return field.Fixed, nil
	}
	value, err := field.Value.Scalar(scope.Input, scope.Env)
	switch {
	case err != nil || value.Kind == expr.Null:
		return nil, err
	case value.Kind != expr.Array && value.Kind != expr.Object:
		return []string{value.Text}, nil
	case field.Form != config.FormList:
		return nil, errors.New("the result is not text or a number: pick a field, or add `| tojson`")
	case !strings.HasPrefix(strings.TrimSpace(field.Value.String()), "["):
		// Or a sender could turn one recipient into many.
		return nil, errors.New("the result is not text: where several values are meant, write the expression in brackets, like [.emails[]]")
	}
	list, err := field.Value.JSON(scope.Input, scope.Env)
	var texts []string
	if err == nil && (json.Unmarshal(list, &texts) != nil || slices.Contains(texts, "")) {
		err = errors.New("the result is neither text nor an array of texts: pick the fields, and leave out null or empty ones")
	}
	return texts, err
}
