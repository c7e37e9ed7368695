// Package console is the hub's web pages. They are rendered here, work without their script,
// and load nothing from elsewhere.
package console

import (
	"net/http"

	"millrace/handlers/access"
	"millrace/handlers/operations"
)

// Options are the console's settings.
type Options struct {
	// TraceURL is the address of a trace in the operator's tracing tool. Empty shows no link.
	TraceURL TraceURL
}

// Console serves the pages.
type Console struct {
	service *operations.Service
	gate    *access.Gate
	options Options
	history history
	bulks   bulks
}

// New shows a service to those whom the gate admits. [Console.Sample] must run for the plots to fill.
func New(service *operations.Service, gate *access.Gate, options Options) *Console {
	return &Console{service: service, gate: gate, options: options}
}

// Route is an address of the console, and the right that it takes.
type Route struct {
	Pattern string
	Needs   access.Right
	handle  func(*visit) error
}

// Routes lists every address.
func (c *Console) Routes() []Route {
	routes := []Route{
		{"GET /console/{file}", access.Nobody, serveStatic},
		{"POST /sign-in", access.Nobody, c.signIn},
		{"POST /sign-out", access.Nobody, signOut},

		{"GET /{$}", access.ToRead, c.overview},
		{"GET /inbox", access.ToRead, c.inbox},
		{"GET /inbox/entries", access.ToRead, c.entries},
		{"GET /search", access.ToRead, c.search},
		{"GET /messages", access.ToRead, c.messages},
		{"GET /messages/{number}", access.ToRead, c.message},
		{"GET /groups", access.ToRead, c.groups},
		{"GET /group", access.ToRead, c.group},
		{"GET /backends", access.ToRead, c.backends},
		{"GET /pools", access.ToRead, c.pools},
		{"GET /nodes", access.ToRead, c.nodes},
		{"GET /audit", access.ToRead, c.audit},
		{"GET /audit/past", access.ToRead, c.past},

		{"GET /messages/{number}/edit", access.ToOperate, c.editor},
		{"POST /messages/{number}/edit", access.ToOperate, c.edit},
	}
	for _, a := range c.actions() {
		routes = append(routes, Route{"POST " + a.path, access.ToOperate, a.carryOut})
		if a.ask != nil {
			routes = append(routes, Route{"GET " + a.path, access.ToOperate, a.confirm})
		}
	}
	return routes
}

// Mount hands each route to a mux.
func (c *Console) Mount(handle func(pattern string, handler http.Handler)) {
	for _, route := range c.Routes() {
		handle(route.Pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			v := &visit{console: c, writer: w, request: r}
			err := v.admit(route.Needs)
			if err == nil {
				err = route.handle(v)
			}
			if err != nil {
				v.fail(err)
			}
		}))
	}
}
