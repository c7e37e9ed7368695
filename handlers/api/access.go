package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"millrace/handlers/operations"
	"millrace/internal/config"
)

// right is what a route asks of a token.
type right uint8

const (
	nobody right = iota // the health checks need none
	anyToken
	toSend
	toRead
	toOperate
)

// localActor is on record as having acted on a hub without tokens.
const localActor = "local"

type token struct {
	name  string // empty on a hub without tokens
	hash  [sha256.Size]byte
	role  config.Role
	flows operations.Flows
}

func (t token) has(needed right) bool {
	switch t.role {
	case config.RoleOperate:
		return true
	case config.RoleRead:
		return needed == anyToken || needed == toRead
	default:
		return needed == anyToken || needed == toSend
	}
}

func (t token) actor() string {
	if t.name == "" {
		return localActor
	}
	return t.name
}

// SetTokens replaces the tokens, as at a reload.
func (s *Server) SetTokens(configured map[string]config.Token) {
	var tokens []token
	for name, t := range configured {
		known := token{name: name, hash: sha256.Sum256([]byte(t.Secret.Reveal())), role: t.Role}
		if t.Role == config.RoleSend {
			known.flows = append(operations.Flows{}, t.Flows...)
		}
		tokens = append(tokens, known)
	}
	s.tokens.Store(&tokens)
}

// admit finds out who is calling, and refuses them unless they have the right.
func (s *Server) admit(c *call, needed right) error {
	tokens := *s.tokens.Load()
	switch {
	case needed == nobody:
		return nil
	case len(tokens) == 0:
		c.token = token{role: config.RoleOperate}
		return guardOpenHub(c.request)
	}
	scheme, secret, _ := strings.Cut(c.request.Header.Get("Authorization"), " ")
	offered := sha256.Sum256([]byte(strings.TrimSpace(secret)))
	for _, t := range tokens {
		if subtle.ConstantTimeCompare(offered[:], t.hash[:]) == 1 && strings.EqualFold(scheme, "Bearer") {
			c.token = t
		}
	}
	switch {
	case c.token.name == "":
		c.writer.Header().Set("WWW-Authenticate", `Bearer realm="millrace"`)
		return problem(http.StatusUnauthorized, "this hub needs one of its tokens: send it as `Authorization: Bearer TOKEN`")
	case !c.token.has(needed):
		return problem(http.StatusForbidden, "token %s has the role %s, which does not allow this: use another token", c.token.name, c.token.role)
	default:
		return nil
	}
}

// guardOpenHub keeps web pages from reaching a hub without tokens through the
// user's browser, be it across sites or by pointing their own name at loopback.
func guardOpenHub(r *http.Request) error {
	if !isLoopbackName((&url.URL{Host: r.Host}).Hostname()) {
		return problem(http.StatusForbidden, "a hub without tokens answers only to localhost and loopback addresses: use one of those, or configure tokens")
	}
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	followedLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
	foreignSite := (site == "cross-site" || site == "same-site") && !followedLink
	if foreignSite || (origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host) {
		return problem(http.StatusForbidden, "a hub without tokens refuses requests from other sites' pages: configure tokens, and call it from a server")
	}
	return nil
}

func isLoopbackName(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}
