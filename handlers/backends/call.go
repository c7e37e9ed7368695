// Package backends makes the calls that steps describe, and says in plain words why one failed.
package backends

import (
	"net/http"
	"net/url"
	"time"

	"millrace/internal/config"
)

// MaxReply is the size of the largest reply body, after decompression.
const MaxReply = 16 << 20

// Request is one call. Call does not change it, but may still be reading Body just after a failed call has returned.
type Request struct {
	Method      string
	Path        string // already percent-encoded; joined to the backend's URL
	Query       url.Values
	Header      http.Header // may be nil; beats ContentType and the backend's headers, but not its sign-in
	ContentType string
	Body        []byte
	Key         string // sent as Idempotency-Key
	Traceparent string
	Tracestate  string        // a configured header beats it
	Timeout     time.Duration // for the whole call; 0 means the backend's own
	Once        bool          // never send again what the backend may have acted on

	// The rest are for kinds other than HTTP, whose Method is only a word to show.
	Kind    config.BackendKind
	Fields  Fields
	Group   string // calls with the same one must stay in order; it may be empty
	Undoes  string // in a compensation, the key of the call that it undoes
	Doubted bool   // that call went to this backend too, and its outcome is unknown
	Unknown bool   // an earlier call under this key may have taken effect
	// AnyRecipient sends a mail to those of its recipients that the server takes, and not to all or none.
	AnyRecipient bool
}

// Result is a whole reply, or else a Failure.
type Result struct {
	Status      int
	ContentType string
	Body        []byte        // with any of the backend's secrets replaced
	RetryAfter  time.Duration // at most an hour; 0 for a 2xx
	// Resent means that this reply answers a second copy of the request, sent after the connection broke under the
	// first. The backend may have acted on the first, so unless the reply is a success the outcome is unknown.
	Resent  bool
	Failure *Failure
	// Cause and Fix are a kind's own words for a Status that is no success. They do not quote the document; Body may.
	Cause, Fix string
	// Changed lists the tables that a SQL call wrote, if it asked; or that it read, if it has no key and so cannot write.
	Changed []string
}

// Failure says why a call has no whole reply. It holds no secret.
type Failure struct {
	Kind  FailureKind
	Sent  bool // false only if certainly nothing reached the backend, other than a copy that it refused with 401
	Cause string
	Fix   string
}

// FailureKind sorts failures by what an operator has to do about them.
type FailureKind string

// The kinds of failure.
const (
	FailureName        FailureKind = "name"        // the host name was not found
	FailureConnect     FailureKind = "connect"     // no connection to the backend or its token endpoint, also for lack of time
	FailureCertificate FailureKind = "certificate" // either side refused the other's certificate
	FailureCredentials FailureKind = "credentials" // the token endpoint refused them; from Check, also a 401
	FailureTimeout     FailureKind = "timeout"     // connected, but no whole reply in time
	FailureBroken      FailureKind = "broken"      // the connection broke, or the reply was not valid HTTP
	FailureTooLarge    FailureKind = "too_large"   // the reply is over MaxReply
	FailureBadRequest  FailureKind = "bad_request" // the request cannot be written as HTTP
	FailureCancelled   FailureKind = "cancelled"   // the caller's context ended
)
