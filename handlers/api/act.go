package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"millrace/domain"
	"millrace/handlers/operations"
	"millrace/internal/document"
	"millrace/internal/wire"
)

// maxActionBytes leaves room for a whole document, escaped as a JSON string.
const maxActionBytes = 2 * document.MaxMessageBytes

// readAction reads an action's optional body, over what is already in action.
func readAction[T any](c *call, action *T) error {
	body, err := io.ReadAll(http.MaxBytesReader(c.writer, c.request.Body, maxActionBytes))
	switch {
	case is[*http.MaxBytesError](err):
		return problem(http.StatusRequestEntityTooLarge, "the action's body is over 32 MiB, and a message can have only 16")
	case err != nil:
		return problem(http.StatusBadRequest, "the action's body was cut off: send it again")
	case len(bytes.TrimSpace(body)) == 0:
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(action)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		field := mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:] // less the names of embedded structs
		return problem(http.StatusBadRequest, "%q in the action's body cannot be a JSON %s: see docs/api.md for what it takes", field, mistyped.Value)
	}
	if err != nil {
		return problem(http.StatusBadRequest, `the action's body cannot be read (%v): send a JSON object, such as {"reason": "why"}`, err)
	}
	if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return problem(http.StatusBadRequest, "the action's body goes on after its JSON object: send one object")
	}
	return nil
}

// acting reads the body of an action that has no parameters, and then carries it out.
func acting[T any](act func(*call, T) (wire.Acted, error)) endpoint {
	return withBody[T](looking(func(c *call) (wire.Acted, error) {
		var action T
		if err := c.query().check(); err != nil {
			return wire.Acted{}, err
		}
		if err := readAction(c, &action); err != nil {
			return wire.Acted{}, err
		}
		return act(c, action)
	}))
}

func onMessage[T any](act func(context.Context, operations.MessageAction, T) (wire.Acted, error)) endpoint {
	return acting(func(c *call, action T) (wire.Acted, error) {
		number, err := c.number()
		if err != nil {
			return wire.Acted{}, err
		}
		return act(c.request.Context(), operations.MessageAction{Number: number, Actor: c.token.actor(), Allowed: c.token.flows}, action)
	})
}

// inBulk takes its filter from the query, the body, or both.
func inBulk(act func(context.Context, wire.Bulk, string) (wire.BulkResult, error)) endpoint {
	return withBody[wire.Bulk](looking(func(c *call) (wire.BulkResult, error) {
		q := c.query()
		bulk := wire.Bulk{InboxFilter: q.inboxFilter(), Rate: int(q.integer("rate"))}
		if err := q.check(); err != nil {
			return wire.BulkResult{}, err
		}
		if err := readAction(c, &bulk); err != nil {
			return wire.BulkResult{}, err
		}
		return act(c.request.Context(), bulk, c.token.actor())
	}, inboxFilters, []string{"rate"}))
}

func (s *Server) actOnGroup(c *call, action domain.GroupAction, reason wire.Action, outcome string) (wire.Acted, error) {
	key := domain.GroupKey{Flow: c.request.PathValue("flow"), Name: c.request.PathValue("group")}
	err := s.service.ActOnGroup(c.request.Context(), key, action, c.token.actor(), reason)
	return wire.Acted{Detail: fmt.Sprintf("group %s %s", key.Name, outcome)}, err
}

func (s *Server) onGroup(action domain.GroupAction, outcome string) endpoint {
	return acting(func(c *call, reason wire.Action) (wire.Acted, error) { return s.actOnGroup(c, action, reason, outcome) })
}

func (s *Server) resetGroup(c *call, reset wire.Reset) (wire.Acted, error) {
	action, err := operations.ResetOf(reset)
	if err != nil {
		return wire.Acted{}, err
	}
	return s.actOnGroup(c, action, reset.Action, "now expects "+string(action.Next))
}

func outcome(what, name, stopped string, resumed bool) wire.Acted {
	if resumed {
		stopped = "resumed"
	}
	return wire.Acted{Detail: fmt.Sprintf("%s %s is %s", what, name, stopped)}
}

func (s *Server) pauseFlow(resume bool) endpoint {
	return acting(func(c *call, reason wire.Action) (wire.Acted, error) {
		action := domain.PauseFlow{Flow: c.request.PathValue("flow"), Resume: resume}
		return outcome("flow", action.Flow, "paused", resume), s.service.PauseFlow(c.request.Context(), action, c.token.actor(), reason)
	})
}

func (s *Server) suspendBackend(resume bool) endpoint {
	return acting(func(c *call, reason wire.Action) (wire.Acted, error) {
		action := domain.SuspendBackend{Backend: c.request.PathValue("name"), Resume: resume}
		return outcome("backend", action.Backend, "suspended", resume), s.service.SuspendBackend(c.request.Context(), action, c.token.actor(), reason)
	})
}

func (s *Server) resizePool(c *call, resize wire.Resize) (wire.Acted, error) {
	name := c.request.PathValue("name")
	acted := wire.Acted{Detail: fmt.Sprintf("pool %s has %d workers until the next reload", name, resize.Workers)}
	return acted, s.service.ResizePool(c.request.Context(), name, resize, c.token.actor())
}

func (s *Server) tuneFlow(c *call, tune wire.Tune) (wire.Acted, error) {
	name := c.request.PathValue("flow")
	acted := wire.Acted{Detail: fmt.Sprintf("flow %s is changed until the next reload", name)}
	return acted, s.service.TuneFlow(c.request.Context(), name, tune, c.token.actor())
}

func (s *Server) suspendSource(resume bool) endpoint {
	return acting(func(c *call, reason wire.Action) (wire.Acted, error) {
		action := domain.SuspendSource{Source: c.request.PathValue("name"), Resume: resume}
		return outcome("source", action.Source, "suspended", resume), s.service.SuspendSource(c.request.Context(), action, c.token.actor(), reason)
	})
}
