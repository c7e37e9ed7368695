package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"millrace/internal/config"
	"millrace/internal/wire"
)

// What follows is as much of OpenAPI 3.1 as the hub needs.
type (
	description struct {
		OpenAPI    string                          `json:"openapi"`
		Info       map[string]string               `json:"info"`
		Paths      map[string]map[string]operation `json:"paths"`
		Components struct {
			Schemas         schemas                      `json:"schemas"`
			SecuritySchemes map[string]map[string]string `json:"securitySchemes"`
		} `json:"components"`
	}
	operation struct {
		ID          string             `json:"operationId"`
		Summary     string             `json:"summary"`
		Parameters  []parameter        `json:"parameters,omitempty"`
		RequestBody *payload           `json:"requestBody,omitempty"`
		Responses   map[string]payload `json:"responses"`
		// Security has one alternative for each role that may make the request.
		Security []map[string][]config.Role `json:"security"`
	}
	payload struct {
		Description string               `json:"description,omitempty"`
		Required    bool                 `json:"required,omitempty"`
		Content     map[string]mediaType `json:"content"`
	}
	mediaType struct {
		Schema *jsonschema.Schema `json:"schema,omitempty"`
	}
)

var rolesWith = map[right][]config.Role{
	anyToken:  {config.RoleSend, config.RoleRead, config.RoleOperate},
	toSend:    {config.RoleSend, config.RoleOperate},
	toRead:    {config.RoleRead, config.RoleOperate},
	toOperate: {config.RoleOperate},
}

func (s *Server) openAPI(*call) (json.RawMessage, error) {
	d := description{OpenAPI: "3.1.0", Paths: map[string]map[string]operation{}, Info: map[string]string{
		"title": "Millrace", "version": "1", "description": "Send messages to the hub, look at what became of them, and act on them.",
	}}
	d.Components.Schemas = schemas{}
	d.Components.SecuritySchemes = map[string]map[string]string{"token": {
		"type": "http", "scheme": "bearer",
		"description": "The secret of a configured token, whose role the operation must list. A hub without tokens needs none, and listens only on loopback.",
	}}
	for _, r := range s.routes() {
		method, path, _ := strings.Cut(r.pattern, " ")
		described, err := r.describe(d.Components.Schemas)
		if err != nil {
			return nil, fmt.Errorf("describe %s: %w", r.pattern, err)
		}
		if d.Paths[path] == nil {
			d.Paths[path] = map[string]operation{}
		}
		d.Paths[path][strings.ToLower(method)] = described
	}
	return json.Marshal(d)
}

var wildcard = regexp.MustCompile(`\{\w+\}`)

func (r route) describe(known schemas) (o operation, err error) {
	o = operation{ID: r.id, Summary: r.summary, Responses: map[string]payload{}, Security: []map[string][]config.Role{}}
	for _, role := range rolesWith[r.needs] {
		o.Security = append(o.Security, map[string][]config.Role{"token": {role}})
	}
	docs := parameterDocs()
	for _, key := range append(wildcard.FindAllString(r.pattern, -1), r.parameters...) {
		p, found := docs[key]
		if !found {
			return o, fmt.Errorf("parameter %s has no description", key)
		}
		o.Parameters = append(o.Parameters, p)
	}
	content := func(t reflect.Type, isAnswer bool, jsonType string, others []string) map[string]mediaType {
		types := map[string]mediaType{}
		for _, name := range others {
			types[name] = mediaType{}
		}
		if t != nil {
			schema, failed := known.refer(t, isAnswer)
			types[jsonType], err = mediaType{schema}, errors.Join(err, failed)
		}
		return types
	}
	if body := content(r.body, false, jsonType[0], r.takes); len(body) > 0 {
		o.RequestBody = &payload{Content: body, Required: r.body == nil || len(known[r.body.Name()].Required) > 0}
	}
	for status, meaning := range r.successes() {
		o.Responses[strconv.Itoa(status)] = payload{Description: meaning, Content: content(r.answer, true, jsonType[0], r.gives)}
	}
	refusal := content(reflect.TypeFor[wire.Problem](), true, problemType[0], nil)
	o.Responses["4XX"] = payload{Description: "Refused: `detail` says why, and what to do. A 429 has Retry-After.", Content: refusal}
	o.Responses["5XX"] = payload{Description: "The hub is unavailable (503, with Retry-After) or at fault, or the awaited message failed.", Content: refusal}
	return o, err
}
