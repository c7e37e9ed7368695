package backends

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/net/http/httpguts"

	"millrace/internal/config"
)

func badRequest(cause string) *Failure {
	return &Failure{Kind: FailureBadRequest, Cause: cause, Fix: "Correct the step or the message, then retry it."}
}

// target joins the request's path and query to the backend's URL, as the request line has them.
func (h *HTTP) target(request *Request) (string, *Failure) {
	target := h.base
	path, query, _ := strings.Cut(escapeStrays(request.Path), "?")
	if path != "" {
		target.RawPath = strings.TrimSuffix(h.basePath, "/") + "/" + strings.TrimPrefix(path, "/")
		var err error
		if target.Path, err = url.PathUnescape(target.RawPath); err != nil {
			return "", badRequest("The path has a % that is not followed by two hexadecimal digits.")
		}
		// Percent-encoding does not tame these: servers resolve them, and the call would reach another resource.
		for segment := range strings.SplitSeq(path, "/") {
			if plain, _ := url.PathUnescape(segment); plain == "." || plain == ".." {
				return "", badRequest(`The path has a segment that is "." or "..".`)
			}
		}
	}
	for _, more := range [...]string{query, request.Query.Encode()} {
		if more != "" && target.RawQuery != "" {
			target.RawQuery += "&"
		}
		target.RawQuery += more
	}
	if h.route.forwarded() {
		return target.Scheme + "://" + target.Host + target.RequestURI(), nil
	}
	return target.RequestURI(), nil
}

// escapeStrays encodes what a path's fixed text may hold unencoded, such as a space or an accent. Left to itself,
// net/url would encode the whole path afresh, and turn a value's %2F back into a slash.
func escapeStrays(path string) string {
	stray := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("\"#<>\\^`{|}", r) }
	if !strings.ContainsFunc(path, stray) {
		return path
	}
	var escaped []byte
	for _, b := range []byte(path) {
		if stray(rune(b)) {
			escaped = fmt.Appendf(escaped, "%%%02X", b)
		} else {
			escaped = append(escaped, b)
		}
	}
	return string(escaped)
}

// writeHeader layers the headers, each layer beating those before it.
func (h *HTTP) writeHeader(header *fasthttp.RequestHeader, request *Request, target string, token *accessToken) *Failure {
	if request.Method != "" && !httpguts.ValidHeaderFieldName(request.Method) { // both are tokens
		return badRequest("The method is not valid in HTTP.")
	}
	if !httpguts.ValidHeaderFieldValue(request.ContentType) {
		return badRequest("The content type holds a line break or control character.")
	}
	header.SetNoDefaultContentType(true)
	header.SetMethod(request.Method)
	header.SetRequestURI(target)
	header.SetHost(h.host)
	header.SetContentType(request.ContentType)
	if len(request.Body) > 0 || (!header.IsGet() && !header.IsHead()) {
		header.SetContentLength(len(request.Body))
	}
	if request.Tracestate != "" {
		header.Set("Tracestate", request.Tracestate)
	}
	for _, layer := range [...]http.Header{h.header, request.Header} {
		for name, values := range layer {
			value := strings.Join(values, ", ")
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return badRequest(fmt.Sprintf("The value of the header %s holds a line break or control character.", name))
			}
			header.Set(name, value)
		}
	}
	set := func(name, value string) {
		if value != "" {
			header.Set(name, value)
		}
	}
	set("Idempotency-Key", request.Key)
	set("Traceparent", request.Traceparent)
	if token != nil {
		set("Authorization", token.header)
	} else {
		set("Authorization", h.basic)
	}
	if h.route.forwarded() {
		set("Proxy-Authorization", h.route.proxyLogin())
	}
	if h.signer == nil {
		return nil
	}
	id, now := request.Key, time.Now()
	if id == "" { // a batch has no key of its own
		id = fmt.Sprintf("%.16x", sha256.Sum256(request.Body))
	}
	signature, err := h.signer.Sign(id, now, request.Body)
	if err != nil {
		return badRequest("The request could not be signed.")
	}
	set("Webhook-Id", id)
	set("Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10))
	set("Webhook-Signature", signature)
	return nil
}

// basicLogin returns the user and password of basic, or else of the URL.
func basicLogin(backend *config.Backend, base *url.URL) (user, password string) {
	if backend.Basic != nil {
		return backend.Basic.Username.Reveal(), backend.Basic.Password.Reveal()
	}
	password, _ = base.User.Password()
	return base.User.Username(), password
}

// basicCredentials returns what follows "Basic " in the header, or nothing if the backend does not sign in that way.
func basicCredentials(backend *config.Backend, base *url.URL) string {
	user, password := basicLogin(backend, base)
	if user == "" && password == "" {
		return ""
	}
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}
