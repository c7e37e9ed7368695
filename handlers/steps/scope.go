package steps

import (
	"cmp"
	"slices"
	"sync"

	"millrace/domain"
	"millrace/internal/config"
	"millrace/internal/document"
	"millrace/internal/expr"
)

// Bodies holds the bodies of events, by position.
type Bodies map[domain.Position][]byte

// Missing cuts a list of positions down, in place, to those whose bodies are not here.
func (b Bodies) Missing(positions []domain.Position) []domain.Position {
	return slices.DeleteFunc(positions, func(position domain.Position) bool { return b[position] != nil })
}

// Scope is what a call's expressions see.
type Scope struct {
	Input *document.Document // the message, or in a for_each step one chunk of it
	Env   *expr.Env

	// turn is held to evaluate, when the message is shared with other chunks' scopes.
	turn *sync.Mutex
}

func (s *Scope) lock() (unlock func()) {
	if s.turn == nil {
		return func() {}
	}
	s.turn.Lock()
	return s.turn.Unlock
}

// End is the target of a message that has been through all its steps.
func End(flow *config.Flow) domain.Target { return domain.Target{Index: len(flow.Steps)} }

// visible calls see with each step whose reply a target can read: the earlier
// ones, and in a compensation the step or chunk that it undoes.
func visible(m *domain.Message, target domain.Target, see func(index int, step domain.Step)) {
	for i, step := range m.Progress.Steps {
		switch {
		case i < target.Index:
			see(i, step)
		case i == target.Index && target.Undo:
			see(i, domain.Step{Effect: m.Progress.Effect(target)})
		}
	}
}

// Needs appends the bodies that a target's expressions can see: the document, values from lookups, then replies.
func Needs(needs []domain.Position, m *domain.Message, target domain.Target) []domain.Position {
	needs = append(needs, m.Document().Position)
	if effect := m.Progress.Effect(target); effect.LookedUp|effect.UndoLookedUp != 0 {
		needs = append(needs, cmp.Or(m.Progress.LookedUpAt(target), effect.LookedUp))
	}
	visible(m, target, func(_ int, step domain.Step) {
		for _, effect := range step.Effects() {
			if effect.Reply.Position != 0 {
				needs = append(needs, effect.Reply.Position)
			}
		}
	})
	return needs
}

// EnvOf builds a target's variables, but for $key, from the bodies that [Needs] lists.
func EnvOf(flow *config.Flow, group string, m *domain.Message, target domain.Target, bodies Bodies) *expr.Env {
	stored := func(content domain.Content) *document.Document {
		return document.Stored(content.Type, bodies[content.Position], flow.Arrays)
	}
	env := &expr.Env{Message: stored(m.Document()), ID: m.ID, Group: group, Number: int64(m.Number), AcceptedAt: m.AcceptedAt.UTC()}
	if m.Envelope != nil {
		env.Headers = m.Headers
	}
	if flow.UsesLookups && m.Progress.LookedUpAt(target) != 0 {
		env.Lookups = &recorded{body: bodies[m.Progress.LookedUpAt(target)]}
	}
	visible(m, target, func(i int, step domain.Step) {
		if step.Split == nil && step.Reply.Position == 0 {
			return
		}
		if env.Steps == nil {
			env.Steps = map[string]*document.Document{}
		}
		if step.Split == nil {
			env.Steps[flow.Steps[i].Name] = stored(step.Reply)
			return
		}
		var replies []*document.Document
		for _, chunk := range step.Split.Chunks {
			replies = append(replies, stored(chunk.Reply))
		}
		env.Steps[flow.Steps[i].Name] = gather(replies)
	})
	return env
}

// gather makes an array of documents.
func gather(parts []*document.Document) *document.Document {
	size := 0
	for _, part := range parts {
		size += part.Size()
	}
	return document.Composed(size, func() (_ document.Value, err error) {
		values := make([]any, len(parts))
		for i := 0; i < len(parts) && err == nil; i++ {
			values[i], err = parts[i].Value()
		}
		return values, err
	})
}

// Outcome is the result of a completed message: the flow's `result`, or else the last reply.
func Outcome(flow *config.Flow, m *domain.Message, env *expr.Env) ([]byte, error) {
	if flow.Result != nil {
		return flow.Result.JSON(env.Message, env)
	}
	for i := len(flow.Steps) - 1; i >= 0; i-- {
		if m.Progress.Step(i).Status == domain.Done {
			if reply := env.Steps[flow.Steps[i].Name]; reply != nil {
				return reply.JSON()
			}
			break
		}
	}
	return []byte("null"), nil
}
