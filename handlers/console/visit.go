package console

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"millrace/domain"
	"millrace/handlers/access"
	"millrace/handlers/api"
	"millrace/internal/document"
	"millrace/internal/wire"
	"millrace/projections"
)

const (
	policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

	// A whole document may be posted, with every byte percent-encoded.
	maxEditBytes   = 3*document.MaxMessageBytes + maxSignInBytes
	maxSignInBytes = 16 << 10

	pageSize = 50
)

// everything is for the lists that are as long as the configuration.
var everything = projections.Paging{Limit: 1000}

var crossOrigin = http.NewCrossOriginProtection()

// visit is one request, and who made it.
type visit struct {
	console *Console
	writer  http.ResponseWriter
	request *http.Request
	caller  access.Token // without a role until it is admitted
}

func (v *visit) ctx() context.Context { return v.request.Context() }

func (v *visit) admit(needed access.Right) error {
	r, header := v.request, v.writer.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if crossOrigin.Check(r) != nil {
		return refuse(http.StatusForbidden, "this form was sent from another site's page, so nothing was done: use the console's own")
	}
	offered := access.Bearer(r)
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		offered.Session = cookie.Value
	}
	caller, err := v.console.gate.Admit(v.writer, r, offered, needed)
	if err != nil {
		if needed == access.ToOperate { // a reader who is refused keeps the sections, and the way to sign out
			if reader, err := v.console.gate.Admit(v.writer, r, offered, access.ToRead); err == nil {
				v.caller = reader
			}
		}
		return err
	}
	v.caller = caller
	limit := int64(maxSignInBytes)
	if needed == access.ToOperate {
		limit = maxEditBytes
	}
	r.Body = http.MaxBytesReader(v.writer, r.Body, limit)
	if err := r.ParseForm(); err != nil {
		return refuse(http.StatusBadRequest, "the request cannot be read (%v): go back, and send it again", err)
	}
	for name, values := range r.URL.Query() {
		if slices.ContainsFunc(values, func(value string) bool { return !domain.Storable(value) }) {
			return refuse(http.StatusBadRequest, "%s holds a NUL character or is not UTF-8", name)
		}
	}
	return nil
}

// value is a parameter of the address, or a field of the form.
func (v *visit) value(name string) string { return v.request.Form.Get(name) }

func (v *visit) paging() projections.Paging {
	return projections.Paging{Limit: pageSize, Cursor: v.value("cursor")}
}

func oneOf[T ~string](v *visit, name string, choices []T) (T, error) {
	value := T(v.value(name))
	if value != "" && !slices.Contains(choices, value) {
		return "", refuse(http.StatusBadRequest, "%s %q is not one of %s", name, value, strings.ReplaceAll(strings.Trim(fmt.Sprint(choices), "[]"), " ", ", "))
	}
	return value, nil
}

func (v *visit) number() (domain.Number, error) {
	text := v.request.PathValue("number")
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, refuse(http.StatusNotFound, "%q is not a message's number: search for it instead", text)
	}
	return domain.Number(number), nil
}

// pager holds the addresses of a list's first page and its next, where there are such.
type pager struct{ First, Next string }

func (v *visit) pager(next *string) (p pager) {
	query := v.request.URL.Query()
	at := func() string { return v.request.URL.Path + "?" + query.Encode() }
	if query.Has("cursor") {
		query.Del("cursor")
		p.First = at()
	}
	if next != nil {
		query.Set("cursor", *next)
		p.Next = at()
	}
	return p
}

// address adds parameters, as names and values in turn, to a path. It leaves out the empty ones.
func address(path string, pairs ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

func messageAddress(number domain.Number) string { return fmt.Sprint("/messages/", number) }

// groupAddress keeps the name out of the path, where browsers would resolve one such as "..".
func groupAddress(action, flow, name string) string {
	return address("/group"+action, "flow", flow, "name", name)
}

func (v *visit) goTo(to string) error {
	http.Redirect(v.writer, v.request, to, http.StatusSeeOther)
	return nil
}

func refuse(status int, format string, args ...any) error {
	return &wire.Problem{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// problem words an error as the API would.
func (v *visit) problem(err error) *wire.Problem {
	p := api.ProblemOf(err)
	if p.Status == http.StatusInternalServerError {
		slog.Error("a console page failed", "route", v.request.Pattern, "error", err)
	}
	return p
}

func (v *visit) fail(err error) {
	switch p := v.problem(err); p.Status {
	case http.StatusUnauthorized:
		err = v.askForToken(p.Status, "")
	default:
		// An outage's page goes on asking, and turns into the page that was wanted.
		live := p.Status == http.StatusServiceUnavailable && v.request.Method == http.MethodGet
		err = show(v, frame{Template: "problem", Title: http.StatusText(p.Status), Status: p.Status, Live: live}, p)
	}
	if err != nil {
		slog.Error("cannot show a console page", "route", v.request.Pattern, "error", err)
		http.Error(v.writer, "the page cannot be shown: the hub's log has the cause", http.StatusInternalServerError)
	}
}
