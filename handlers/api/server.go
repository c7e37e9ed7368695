// Package api serves the hub over HTTP.
package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"millrace/handlers/access"
	"millrace/handlers/operations"
	"millrace/internal/config"
	"millrace/internal/wire"
)

// Server is the hub's HTTP handler.
type Server struct {
	Telemetry Telemetry // set before it serves

	service *operations.Service
	mux     *http.ServeMux
	gate    *access.Gate
	streams *streams
	room    *room
}

// New serves a service. Without tokens it is open to this machine alone.
func New(service *operations.Service, tokens map[string]config.Token) *Server {
	s := &Server{service: service, mux: http.NewServeMux(), streams: newStreams(), room: newRoom()}
	s.gate = access.NewGate(tokens)
	for _, route := range s.routes() {
		serve := func(w http.ResponseWriter, r *http.Request) {
			c := &call{writer: w, request: r}
			if s.Telemetry.Senders != nil && route.needs == toSend {
				defer s.Telemetry.logSender(c, time.Now())
			}
			err := s.admit(c, route.needs)
			if err == nil {
				err = route.handle(c)
			}
			if err != nil {
				c.fail(err)
			}
		}
		s.mux.HandleFunc(route.pattern, serve)
		// No wildcard matches an encoded slash alone, which is a fair name for a group.
		if before, after, named := strings.Cut(route.pattern, "{group}/"); named {
			s.mux.HandleFunc(before+"%2F/"+after, func(w http.ResponseWriter, r *http.Request) {
				r.SetPathValue("group", "/")
				serve(w, r)
			})
		}
	}
	s.mountRTIL()
	s.mux.HandleFunc("/", s.noRoute)
	return s
}

// Handle adds a route that admits its callers itself.
func (s *Server) Handle(pattern string, handler http.Handler) { s.mux.Handle(pattern, handler) }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The mux answers a path that is not clean by itself, without asking who is calling.
	if !isClean(r.URL.EscapedPath()) {
		c := &call{writer: w, request: r}
		if err := s.admit(c, anyToken); err != nil {
			c.fail(err)
			return
		}
	}
	s.mux.ServeHTTP(w, r)
}

func isClean(asked string) bool {
	return strings.HasPrefix(asked, "/") && !strings.Contains(asked, "//") && path.Clean(asked) == cmp.Or(strings.TrimSuffix(asked, "/"), "/")
}

func (s *Server) noRoute(w http.ResponseWriter, r *http.Request) {
	c := &call{writer: w, request: r}
	if err := s.admit(c, anyToken); err != nil {
		c.fail(err)
		return
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPatch} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		c.fail(problem(http.StatusNotFound, "there is nothing at this path: send to POST /v1/flows/{flow}/messages, or start from GET /v1/flows"))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	c.fail(problem(http.StatusMethodNotAllowed, "this path takes %s", strings.Join(allowed, " or ")))
}

// call is one request, and who made it.
type call struct {
	writer  http.ResponseWriter
	request *http.Request
	token   token

	// How it was answered, for the log of senders.
	status   int
	receipts []wire.Receipt
}

var (
	jsonType    = []string{"application/json"}
	problemType = []string{"application/problem+json"}
	noSniffing  = []string{"nosniff"}
)

// reply writes a value as JSON.
func reply[T any](c *call, status int, contentType []string, value T) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("encode the answer: %w", err)
	}
	header := c.writer.Header()
	header["Content-Type"], header["X-Content-Type-Options"] = contentType, noSniffing
	c.status = status
	c.writer.WriteHeader(status)
	_, _ = c.writer.Write(body.Bytes()) // a client that has left cannot be told
	return nil
}

// answering makes a handler of a function that gives the body of a 200.
func answering[T any](answer func(*call) (T, error)) func(*call) error {
	return func(c *call) error {
		value, err := answer(c)
		if err != nil {
			return err
		}
		return reply(c, http.StatusOK, jsonType, value)
	}
}
