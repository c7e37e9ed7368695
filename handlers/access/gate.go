// Package access decides who is calling and what they may do, for the API and the console alike.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"millrace/internal/config"
	"millrace/internal/wire"
)

// Right is what a route asks of a token.
type Right uint8

// The rights. Nobody is for routes that need no token.
const (
	Nobody Right = iota
	AnyToken
	ToSend
	ToRead
	ToOperate
)

// localActor is on record as having acted on a hub without tokens.
const localActor = "local"

// Token is who is calling.
type Token struct {
	Name  string   // empty on a hub without tokens
	Flows []string // nil allows all
	Role  config.Role
	hash  [sha256.Size]byte
}

// Has reports whether the token's role gives it a right.
func (t Token) Has(needed Right) bool {
	switch t.Role {
	case config.RoleOperate:
		return true
	case config.RoleRead:
		return needed == AnyToken || needed == ToRead
	case config.RoleSend:
		return needed == AnyToken || needed == ToSend
	default:
		return false
	}
}

// Actor is the name that the token's actions are recorded with.
func (t Token) Actor() string {
	if t.Name == "" {
		return localActor
	}
	return t.Name
}

// Credentials is what a caller offers: a token's secret, or a session from [Token.Session].
type Credentials struct{ Secret, Session string }

// Bearer reads the Authorization header.
func Bearer(r *http.Request) Credentials {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return Credentials{}
	}
	return Credentials{Secret: secret}
}

// Gate holds the tokens in force. Without any, it is open to this machine alone.
type Gate struct{ tokens atomic.Pointer[[]Token] }

// NewGate admits the configured tokens.
func NewGate(configured map[string]config.Token) *Gate {
	g := new(Gate)
	g.SetTokens(configured)
	return g
}

// SetTokens replaces the tokens, as at a reload.
func (g *Gate) SetTokens(configured map[string]config.Token) {
	var tokens []Token
	for name, t := range configured {
		known := Token{Name: name, hash: sha256.Sum256([]byte(t.Secret.Reveal())), Role: t.Role}
		if t.Role == config.RoleSend {
			known.Flows = append([]string{}, t.Flows...)
		}
		tokens = append(tokens, known)
	}
	g.tokens.Store(&tokens)
}

// Admit finds out who is calling, and refuses them with a [wire.Problem] unless they have the right.
func (g *Gate) Admit(w http.ResponseWriter, r *http.Request, offered Credentials, needed Right) (caller Token, err error) {
	tokens := *g.tokens.Load()
	switch {
	case needed == Nobody:
		return caller, nil
	case len(tokens) == 0:
		return Token{Role: config.RoleOperate}, guardOpenHub(r)
	}
	hash := sha256.Sum256([]byte(strings.TrimSpace(offered.Secret)))
	for _, t := range tokens {
		if subtle.ConstantTimeCompare(hash[:], t.hash[:]) == 1 || (offered.Secret == "" && t.began(offered.Session)) {
			caller = t
		}
	}
	switch {
	case caller.Name == "":
		w.Header().Set("WWW-Authenticate", `Bearer realm="millrace"`)
		return caller, refuse(http.StatusUnauthorized, "this hub needs one of its tokens: send it as `Authorization: Bearer TOKEN`")
	case !caller.Has(needed):
		return caller, refuse(http.StatusForbidden, "token %s has the role %s, which does not allow this: use another token", caller.Name, caller.Role)
	default:
		return caller, nil
	}
}

func refuse(status int, format string, args ...any) error {
	return &wire.Problem{Status: status, Detail: fmt.Sprintf(format, args...)}
}
