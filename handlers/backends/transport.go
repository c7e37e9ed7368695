package backends

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"

	"millrace/internal/config"
)

var errTimeout = errors.New("the call timed out")

func (h *HTTP) prepareConnections(backend *config.Backend) error {
	settings, err := backend.TLS.Client(x509.NewCertPool())
	if err != nil {
		return err
	}
	if h.route, err = newRoute(&h.base, settings); err != nil {
		return err
	}
	if backend.OAuth2 == nil {
		return nil
	}
	// A backend with a private authority may well sign in at a public provider.
	system, err := x509.SystemCertPool()
	if err != nil {
		return fmt.Errorf("read the system's certificate authorities: %w", err)
	}
	if settings, err = backend.TLS.Client(system); err != nil {
		return err
	}
	transport := &http.Transport{
		Proxy: proxyFor, TLSClientConfig: settings, DisableKeepAlives: true,
		// net/http lets connecting go on after the request has given up.
		DialContext: (&net.Dialer{Timeout: backend.Timeout}).DialContext, TLSHandshakeTimeout: backend.Timeout,
	}
	h.tokens = newTokenSource(backend, transport, h.secrets)
	return nil
}
