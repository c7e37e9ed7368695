package api

import (
	"millrace/handlers/access"
	"millrace/handlers/operations"
	"millrace/internal/config"
)

type right = access.Right

// Short names, for the table of routes.
const (
	nobody    = access.Nobody
	anyToken  = access.AnyToken
	toSend    = access.ToSend
	toRead    = access.ToRead
	toOperate = access.ToOperate
)

// token is what handlers know of their caller.
type token struct {
	name  string // empty on a hub without tokens
	flows operations.Flows
}

func (t token) actor() string { return access.Token{Name: t.name}.Actor() }

// Gate is what admits the server's callers.
func (s *Server) Gate() *access.Gate { return s.gate }

// SetTokens replaces the tokens, as at a reload.
func (s *Server) SetTokens(configured map[string]config.Token) { s.gate.SetTokens(configured) }

func (s *Server) admit(c *call, needed right) error {
	caller, err := s.gate.Admit(c.writer, c.request, access.Bearer(c.request), needed)
	c.token = token{name: caller.Name, flows: caller.Flows}
	return err
}
