package steps

import (
	"millrace/domain"
	"millrace/internal/config"
	"millrace/internal/document"
	"millrace/internal/expr"
)

// Bodies holds the bodies of events, by position.
type Bodies map[domain.Position][]byte

// Needs lists the bodies that a message's expressions can see: its document, then its replies so far.
func Needs(m *domain.Message) []domain.Position {
	needs := []domain.Position{m.Document().Position}
	for _, step := range m.Progress.Steps {
		if step.Reply.Position != 0 {
			needs = append(needs, step.Reply.Position)
		}
	}
	return needs
}

// Scope builds what a message's expressions see, from the bodies that [Needs] lists.
func Scope(flow *config.Flow, group string, m *domain.Message, bodies Bodies) *expr.Env {
	stored := func(content domain.Content) *document.Document {
		return document.Stored(content.Type, bodies[content.Position], flow.Arrays)
	}
	env := &expr.Env{Message: stored(m.Document()), ID: m.ID, Group: group, Number: int64(m.Number), AcceptedAt: m.AcceptedAt.UTC()}
	if m.Envelope != nil {
		env.Headers = m.Headers
	}
	for i, step := range m.Progress.Steps {
		if step.Reply.Position != 0 {
			if env.Steps == nil {
				env.Steps = map[string]*document.Document{}
			}
			env.Steps[flow.Steps[i].Name] = stored(step.Reply)
		}
	}
	return env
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
