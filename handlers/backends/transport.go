package backends

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"

	"millrace/internal/config"
)

var errTimeout = errors.New("the call timed out")

func (h *HTTP) prepareConnections(backend *config.Backend) error {
	settings, err := tlsSettings(backend.TLS, x509.NewCertPool())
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
	if settings, err = tlsSettings(backend.TLS, system); err != nil {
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

// tlsSettings adds a configured authority to roots, and then trusts only those.
func tlsSettings(files *config.TLS, roots *x509.CertPool) (*tls.Config, error) {
	settings := &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(4)}
	if files == nil {
		return settings, nil
	}
	if !files.CA.IsZero() {
		if !roots.AppendCertsFromPEM([]byte(files.CA.Reveal())) {
			return nil, errors.New("tls.ca holds no PEM certificate")
		}
		settings.RootCAs = roots
	}
	if !files.Cert.IsZero() {
		pair, err := tls.X509KeyPair([]byte(files.Cert.Reveal()), []byte(files.Key.Reveal()))
		if err != nil {
			return nil, fmt.Errorf("read tls.cert and tls.key: %w", err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return settings, nil
}
