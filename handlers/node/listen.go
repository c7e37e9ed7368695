package node

import (
	"context"
	"fmt"
	"net"
	"time"

	"millrace/handlers/api"
	"millrace/internal/config"
)

// stallLimit is how long a client may take nothing of an answer.
const stallLimit = 30 * time.Second

// CheckAddress refuses an address beyond loopback, unless the configuration has tokens.
func CheckAddress(address string, cfg *config.Config) error {
	_, err := resolve(address, cfg)
	return err
}

func resolve(address string, cfg *config.Config) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen %s is not an address such as 127.0.0.1:8080: %w", address, err)
	}
	return resolved, checkExposure(resolved, cfg)
}

// Listen binds the API's address, if [CheckAddress] allows it.
func Listen(ctx context.Context, address string, cfg *config.Config) (net.Listener, error) {
	resolved, err := resolve(address, cfg)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", resolved.String())
	if err != nil {
		return nil, fmt.Errorf("%w: stop what is using the address, or choose another with --listen", err)
	}
	return api.DropStalled(listener, stallLimit), nil
}

func checkExposure(address net.Addr, cfg *config.Config) error {
	if tcp, ok := address.(*net.TCPAddr); len(cfg.Tokens) > 0 || (ok && tcp.IP.IsLoopback()) {
		return nil
	}
	return fmt.Errorf("%s can be reached from other machines, and the configuration has no tokens: add `tokens`, or listen on a loopback address such as 127.0.0.1:8080", address)
}
