package node

import (
	"millrace/domain"
	"millrace/internal/config"
)

// Reload puts a new configuration in force. If it is refused, the old one stays.
func (n *Node) Reload(cfg *config.Config) error {
	if err := checkExposure(n.options.Listener.Addr(), cfg); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.running != nil {
		if err := n.running.Configure(cfg, domain.Actor{Name: "reload"}); err != nil {
			return err
		}
		n.restartDuties()
	} else {
		n.configured = 0 // it is recorded once the node is back
	}
	n.config = cfg
	n.api.SetTokens(cfg.Tokens)
	return nil
}
