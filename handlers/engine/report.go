package engine

import (
	"log/slog"

	"millrace/domain"
)

// report tells the process's log of a change in a backend's or source's state. Messages are too many to mention.
func report(e *domain.Event) {
	switch data := e.Data.(type) {
	case *domain.BackendSuspended:
		slog.Warn("backend suspended", "backend", data.Backend, "cause", data.Cause, "fix", data.Fix)
	case *domain.BackendHalted:
		slog.Error("backend halted", "backend", data.Backend, "cause", data.Cause, "fix", data.Fix)
	case *domain.SourceSuspended:
		slog.Warn("source suspended", "source", data.Source, "cause", data.Cause, "fix", data.Fix)
	case *domain.SourceResumed:
		slog.Info("source resumed", "source", data.Source, "reason", data.Reason)
	case *domain.BackendResumed:
		slog.Info("backend resumed", "backend", data.Backend, "reason", data.Reason)
	}
}
