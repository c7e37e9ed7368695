package engine

import (
	"log/slog"

	"millrace/domain"
)

// report tells the process's log of a change in a backend's state. Messages are too many to mention.
func report(e *domain.Event) {
	switch data := e.Data.(type) {
	case *domain.BackendSuspended:
		slog.Warn("backend suspended", "backend", data.Backend, "cause", data.Cause, "fix", data.Fix)
	case *domain.BackendHalted:
		slog.Error("backend halted", "backend", data.Backend, "cause", data.Cause, "fix", data.Fix)
	case *domain.BackendResumed:
		slog.Info("backend resumed", "backend", data.Backend, "reason", data.Reason)
	}
}
