package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"millrace/domain"
	"millrace/handlers/access"
	"millrace/handlers/intake"
	"millrace/internal/config"
	"millrace/internal/wire"
)

// The two texts that Oracle Retail clients use as pings.
const (
	rtilNoKey      = "E|invocationKey not present"
	rtilUnknownKey = "E|0L10N_ROUTE_INFO_NOT_FOUND@1"
)

const (
	rtilSuccess      = "S|"
	rtilMaxFormBytes = 16 << 10
)

// mountRTIL adds the call of Oracle Retail clients. It is their protocol and not the hub's
// API: it has no JSON, problems or description, and does not exist until it is configured.
func (s *Server) mountRTIL() {
	s.mux.HandleFunc("/rtil-web/invokeApp", s.rtil)
	s.mux.HandleFunc("/rtil-web/{token}/invokeApp", s.rtil)
}

func (s *Server) rtil(w http.ResponseWriter, r *http.Request) {
	c := &call{writer: w, request: r, status: http.StatusOK}
	if s.Telemetry.Senders != nil {
		defer s.Telemetry.logSender(c, time.Now())
	}
	answer, err := s.invoke(c)
	if err != nil {
		p := ProblemOf(err)
		if p.Status == http.StatusInternalServerError {
			slog.Error("a request failed", "route", r.Pattern, "error", err)
		}
		c.status, answer = p.Status, rtilError(p.Detail)
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(c.status)
	_, _ = io.WriteString(w, answer) // a client that has left cannot be told
}

func rtilError(cause string) string { return "E|" + strings.Join(strings.Fields(cause), " ") }

// invoke returns an error where the call is not let in. Any other failure is an answer, with the status 200.
func (s *Server) invoke(c *call) (string, error) {
	r := c.request
	if err := s.admitRTIL(c); err != nil {
		return "", err
	}
	invocations, err := s.service.Invocations()
	switch {
	case err != nil:
		return "", err
	case len(invocations) == 0:
		return "", problem(http.StatusNotFound, "the RTIL call is turned off: add `rtil` to the hub's configuration")
	case r.Method != http.MethodGet && r.Method != http.MethodPost:
		c.writer.Header().Set("Allow", "GET, POST")
		return "", problem(http.StatusMethodNotAllowed, "this path takes GET or POST")
	}
	r.Body = http.MaxBytesReader(c.writer, r.Body, rtilMaxFormBytes)
	if err := r.ParseForm(); err != nil {
		return rtilError("the parameters cannot be read: " + err.Error()), nil
	}
	kind, key := r.Form.Get("invocationType"), r.Form.Get("invocationKey")
	invocation, known := invocations[kind]
	switch {
	case strings.TrimSpace(key) == "":
		return rtilNoKey, nil
	case len(r.Form["invocationKey"]) > 1 || len(r.Form["invocationType"]) > 1:
		return rtilError("invocationType and invocationKey may each be given only once"), nil
	case !domain.Storable(key) || strings.ContainsAny(key, "\r\n"):
		return rtilError("invocationKey is not one line of UTF-8 text"), nil
	case !known:
		return rtilError("invocationType must be one of: " + strings.Join(slices.Sorted(maps.Keys(invocations)), ", ")), nil
	case !c.token.flows.Allow(invocation.Flow):
		return "", problem(http.StatusForbidden, "token %s may not send to flow %s, which answers %s", c.token.name, invocation.Flow, kind)
	}
	return s.runInvocation(c, invocation, kind, key)
}

func (s *Server) admitRTIL(c *call) error {
	r := c.request
	inPath := r.PathValue("token")
	caller, err := s.gate.Admit(c.writer, r, access.Credentials{Secret: cmp.Or(inPath, access.Bearer(r).Secret)}, toSend)
	c.token = token{name: caller.Name, flows: caller.Flows}
	switch open := caller.Name == ""; {
	case err != nil && ProblemOf(err).Status == http.StatusUnauthorized:
		return problem(http.StatusUnauthorized, "this hub needs one of its send tokens: call /rtil-web/TOKEN/invokeApp")
	case err != nil:
		return err
	case open && fromBrowser(r):
		// The gate lets a link be followed from anywhere, since no other GET acts.
		return problem(http.StatusForbidden, "a hub without tokens takes this call from no browser, since any page could link to it: use curl, or configure tokens")
	case !open && inPath != "" && caller.Role != config.RoleSend:
		return problem(http.StatusForbidden, "only a send token may be part of a URL, which proxies and clients keep: use one, and replace the secret of token %s", caller.Name)
	}
	return nil
}

func fromBrowser(r *http.Request) bool {
	return r.Header["Sec-Fetch-Site"] != nil || r.Header["Origin"] != nil || r.Header["Referer"] != nil
}

func (s *Server) runInvocation(c *call, invocation config.Invocation, kind, key string) (string, error) {
	body, _ := json.Marshal(map[string]string{"invocationType": kind, "invocationKey": key}) // strings always encode
	request := intake.Request{ContentType: domain.JSONContent, Body: body, Header: c.request.Header, Actor: c.token.name}
	request.Traceparent, request.Tracestate = intake.TraceOf(c.request.Header)
	sent, err := s.service.Send(c.request.Context(), invocation.Flow, request, 0)
	failure, ran := errors.AsType[*wire.Problem](err)
	switch {
	case err == nil && sent.State == domain.Completed, ran && failure.State == domain.Completed: // the client has no use for a result
		return rtilSuccess, nil
	case err == nil:
		return rtilError("the flow was changed during the call, and its message has not ended: call again to learn the outcome"), nil
	case ran && foundNothing(failure, invocation):
		return rtilUnknownKey + key, nil
	case ran || is[*intake.InvalidError](err):
		return rtilError(err.Error()), nil
	default:
		return "", err
	}
}

// foundNothing tells a reply that failed ok_if from a refusal of the statement, such as for a missing table.
func foundNothing(failure *wire.Problem, invocation config.Invocation) bool {
	return failure.Kind == domain.KindRejected && failure.Step == invocation.LoadStep && failure.Reply != nil && failure.Reply.Status/100 == 2
}
