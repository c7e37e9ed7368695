// Package config reads, checks and describes the hub's configuration.
//
// A loaded Config has every default filled in and every expression compiled. It is never changed afterwards, so
// goroutines may share it.
package config

// Config is the whole configuration.
type Config struct {
	Pools    map[string]Pool // always holds DefaultPool
	Backends map[string]*Backend
	Flows    map[string]*Flow
	Tokens   map[string]Token

	Signatures    map[string]Signature // by flow
	Lookups       map[string]*Lookup
	Subscriptions map[string]Subscription
	Notify        map[string]Notify
	RTIL          map[string]Invocation // by invocationType
	Sources       map[string]*Source

	writtenBackends map[string]field // for RefreshBackend
	concealed       map[string]bool  // keys that Public hides, beyond those that are always secret
}

// DefaultPool makes the calls of flows that name no pool.
const DefaultPool = "default"

// Pool is a set of workers that make calls.
type Pool struct {
	Workers int
}

// Token lets a client use the hub's API.
type Token struct {
	Secret Secret
	Role   Role
	Flows  []string // the flows of a RoleSend token; empty for the other roles
}

// Role says what a token may do.
type Role string

// The three roles.
const (
	RoleSend    Role = "send"
	RoleRead    Role = "read"
	RoleOperate Role = "operate"
)
