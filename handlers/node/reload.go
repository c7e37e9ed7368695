package node

import (
	"errors"
	"log/slog"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/internal/config"
)

var byReload = domain.Actor{Name: "reload"}

// Reload puts a new configuration in force. If it is refused, the old one stays.
// A node that is out of the hub takes the tokens now, and the rest once it is back.
func (n *Node) Reload(cfg *config.Config) error {
	if err := checkExposure(n.options.Listener.Addr(), cfg); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	err := engine.ErrStopped
	if n.running != nil {
		err = n.running.Configure(cfg, byReload)
	}
	switch {
	case errors.Is(err, engine.ErrStopped):
		n.awaited = cfg
	case err != nil:
		return err
	default:
		n.config = cfg
		n.restartDuties()
	}
	n.api.SetTokens(cfg.Tokens)
	return nil
}

// configure gives a new engine its configuration. The caller holds n.mu.
func (n *Node) configure(e *engine.Engine) error {
	if n.awaited != nil {
		switch err := e.Configure(n.awaited, byReload); {
		case err == nil:
			n.config, n.awaited = n.awaited, nil
			return nil
		case errors.Is(err, engine.ErrStopped):
			return err
		default:
			slog.Error("the new configuration is refused after all, and the old one stays", "error", err)
			n.awaited = nil
			n.api.SetTokens(n.config.Tokens)
		}
	}
	// A node that comes back must not undo a newer configuration, unless the log has lost the one it knew.
	if n.configured == 0 || e.Configured() < n.configured {
		return e.Configure(n.config, domain.Actor{Name: "start"})
	}
	return e.Adopt(n.config)
}
