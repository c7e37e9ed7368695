package steps

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"millrace/domain"
	"millrace/internal/config"
	"millrace/internal/document"
	"millrace/internal/expr"
)

const (
	// cutBytes bounds the documents whose chunks are kept at hand.
	cutBytes = 32 << 20
	cutLife  = 10 * time.Second
)

// Cut divides a message's items into chunks, each a JSON array.
func Cut(forEach *config.ForEach, env *expr.Env) ([][]byte, *ExpressionError) {
	var chunks [][]byte
	count := 0
	for item, err := range forEach.Items.Split(env.Message, env) {
		if err == nil && count == forEach.Size*domain.MaxChunks {
			err = fmt.Errorf("there are more than %d items, which is %d chunks of %d: raise size", count, domain.MaxChunks, forEach.Size)
		}
		if err != nil {
			return nil, &ExpressionError{"for_each", err}
		}
		separator := byte(',')
		if count%forEach.Size == 0 {
			chunks, separator = append(chunks, nil), '['
		}
		last := &chunks[len(chunks)-1]
		*last = append(append(*last, separator), item.Bytes...)
		count++
	}
	for i := range chunks {
		chunks[i] = append(chunks[i], ']')
	}
	return chunks, nil
}

// Scopes builds the scopes of calls. It keeps the latest documents that it has
// cut, so that a thousand chunks do not read theirs a thousand times. The zero
// value is ready.
type Scopes struct {
	mu     sync.Mutex
	recent []*cut // oldest first
	expiry *time.Timer
}

type cut struct {
	position domain.Position
	forEach  *config.ForEach

	sync.Mutex
	message *document.Document
	done    bool
	chunks  [][]byte
	failure *ExpressionError
}

// Of builds a call's scope, from the bodies that [Needs] lists.
func (s *Scopes) Of(flow *config.Flow, group string, call *domain.Call, bodies Bodies) (*Scope, *ExpressionError) {
	env := EnvOf(flow, group, call.Message, call.Target, bodies)
	env.Key = call.StepKey()
	if call.Chunk == 0 {
		return &Scope{Input: env.Message, Env: env}, nil
	}
	c := s.cut(flow, call, env)
	if c.failure != nil {
		return nil, c.failure
	}
	env.Message = c.message
	return &Scope{Input: document.Stored(domain.JSONContent, c.chunks[call.Chunk-1], nil), Env: env, turn: &c.Mutex}, nil
}

// Count says how many chunks a for_each step has.
func (s *Scopes) Count(flow *config.Flow, call *domain.Call, env *expr.Env) (int, *ExpressionError) {
	c := s.cut(flow, call, env)
	return len(c.chunks), c.failure
}

func (s *Scopes) cut(flow *config.Flow, call *domain.Call, env *expr.Env) *cut {
	c := s.find(&cut{position: call.Message.Document().Position, forEach: flow.Steps[call.Index].ForEach, message: env.Message})
	c.Lock()
	defer c.Unlock()
	if !c.done {
		c.chunks, c.failure = Cut(c.forEach, &expr.Env{Message: c.message, Headers: env.Headers})
		c.done = true
	}
	return c
}

// find returns the cut that matches wanted, or else keeps wanted itself.
func (s *Scopes) find(wanted *cut) *cut {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.expiry == nil {
		s.expiry = time.AfterFunc(cutLife, s.forget)
	}
	s.expiry.Reset(cutLife)
	const perCutBytes = 32 << 10 // keeps the list short, however small the documents
	kept := len(wanted.message.Bytes)
	for i, c := range slices.Backward(s.recent) {
		if c.position == wanted.position && c.forEach == wanted.forEach {
			return c
		}
		if kept += len(c.message.Bytes) + perCutBytes; kept > cutBytes {
			s.recent = slices.Delete(s.recent, 0, i+1)
			break
		}
	}
	s.recent = append(s.recent, wanted)
	return wanted
}

func (s *Scopes) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent = nil
}
