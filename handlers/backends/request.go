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

	"golang.org/x/net/http/httpguts"

	"millrace/internal/config"
)

func badRequest(cause string) *Failure {
	return &Failure{Kind: FailureBadRequest, Cause: cause, Fix: "Correct the step or the message, then retry it."}
}

// target joins the request's path and query to the backend's URL.
func (h *HTTP) target(request *Request) (*url.URL, *Failure) {
	if request.Path == "" && len(request.Query) == 0 {
		return &h.base, nil
	}
	target := h.base
	path, query, _ := strings.Cut(escapeStrays(request.Path), "?")
	if path != "" {
		target.RawPath = strings.TrimSuffix(h.basePath, "/") + "/" + strings.TrimPrefix(path, "/")
		var err error
		if target.Path, err = url.PathUnescape(target.RawPath); err != nil {
			return nil, badRequest("The path has a % that is not followed by two hexadecimal digits.")
		}
		// Percent-encoding does not tame these: servers resolve them, and the call would reach another resource.
		for segment := range strings.SplitSeq(path, "/") {
			if plain, _ := url.PathUnescape(segment); plain == "." || plain == ".." {
				return nil, badRequest(`The path has a segment that is "." or "..".`)
			}
		}
	}
	for _, more := range [...]string{query, request.Query.Encode()} {
		if more != "" && target.RawQuery != "" {
			target.RawQuery += "&"
		}
		target.RawQuery += more
	}
	return &target, nil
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

// headerFor layers the headers, each layer beating those before it.
func (h *HTTP) headerFor(request *Request, token *accessToken) (http.Header, *Failure) {
	header := make(http.Header, len(h.header)+len(request.Header)+4)
	own := []string{request.ContentType, request.Key, request.Traceparent} // one allocation for three headers
	if request.ContentType != "" {
		header["Content-Type"] = own[0:1:1]
	}
	for name, values := range h.header {
		header[name] = values
	}
	for name, values := range request.Header {
		for _, value := range values {
			if !httpguts.ValidHeaderFieldValue(value) {
				return nil, badRequest(fmt.Sprintf("The value of the header %s holds a line break or control character.", name))
			}
		}
		header[http.CanonicalHeaderKey(name)] = values
	}
	if request.Key != "" {
		header["Idempotency-Key"] = own[1:2:2]
	}
	if request.Traceparent != "" {
		header["Traceparent"] = own[2:3:3]
	}
	if token != nil {
		header["Authorization"] = token.header
	} else if h.basic != nil {
		header["Authorization"] = h.basic
	}
	if h.signer != nil {
		now := time.Now()
		id := request.Key
		if id == "" { // a batch has no key of its own
			id = fmt.Sprintf("%.16x", sha256.Sum256(request.Body))
		}
		signature, err := h.signer.Sign(id, now, request.Body)
		if err != nil {
			return nil, badRequest("The request could not be signed.")
		}
		header["Webhook-Id"] = []string{id}
		header["Webhook-Timestamp"] = []string{strconv.FormatInt(now.Unix(), 10)}
		header["Webhook-Signature"] = []string{signature}
	}
	return header, nil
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
