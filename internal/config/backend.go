package config

import (
	"strconv"
	"time"

	"millrace/domain"
)

// Backend is an outside system that steps call.
type Backend struct {
	Name     string
	Kind     BackendKind
	URL      Secret            // may hold a password or a key; show Address instead
	Headers  map[string]Secret // by canonical name
	Timeout  time.Duration     // see TimeoutIn
	Retry    Retry
	Suspend  Suspend
	OnStatus StatusRules
	MaxCalls int  // calls at once; 0 is no limit
	Rate     Rate // the zero value is no limit

	Basic         *Basic
	OAuth2        *OAuth2
	TLS           *TLS
	SigningSecret Secret // for Standard Webhooks: base64, after an optional "whsec_"

	Settings    KindSettings // of a kind other than HTTP
	Credentials []Secret     // those among Settings, to be kept out of replies and causes

	// Substituted holds the parts of the values above that came from a file, or from a variable named like a secret.
	Substituted []Secret

	timeoutUnset bool
}

// Retry is the schedule for failures of class retry.
type Retry struct {
	Attempts   int // in all, the first included
	Backoff    time.Duration
	MaxBackoff time.Duration // never less than Backoff
}

// Suspend says when a failing backend is left alone, and for how long.
type Suspend struct {
	After   int
	Wait    time.Duration
	MaxWait time.Duration // never less than Wait
}

// Rate allows Calls calls in each period Per.
type Rate struct {
	Calls int
	Per   time.Duration
}

// Basic is HTTP basic authentication.
type Basic struct {
	Username Secret // some services put their API key here
	Password Secret
}

// OAuth2 is the client credentials grant.
type OAuth2 struct {
	TokenURL     Secret
	ClientID     string
	ClientSecret Secret
	Scopes       []string
	Params       map[string]Secret // further fields of the token request, such as audience
}

// TLS holds PEM text. Cert and Key are both set or both empty. CA, if set, replaces the system's authorities.
type TLS struct {
	Cert, Key, CA Secret
}

// TimeoutIn returns the timeout of the calls that flow makes to this backend. One that the configuration leaves unset
// shrinks to four fifths of what the flow's window leaves of its deadline.
func (b *Backend) TimeoutIn(flow *Flow) time.Duration {
	if !b.timeoutUnset || flow.Deadline == 0 {
		return b.Timeout
	}
	room := flow.Deadline - flow.Order.Window
	if room <= 0 { // an operator has widened the window since the flow was checked
		room = flow.Deadline
	}
	return min(b.Timeout, room-room/5)
}

// StatusRules overrides the class of HTTP statuses. Its keys are codes ("404") or classes of codes ("5xx").
type StatusRules map[string]domain.Class

// Class returns the class that the rules give to status, if any. An exact code beats a class of codes.
func (r StatusRules) Class(status int) (domain.Class, bool) {
	if len(r) == 0 {
		return "", false
	}
	var buffer [20]byte
	code := strconv.AppendInt(buffer[:0], int64(status), 10)
	if class, ok := r[string(code)]; ok || len(code) != 3 {
		return class, ok
	}
	code[1], code[2] = 'x', 'x'
	class, ok := r[string(code)]
	return class, ok
}
