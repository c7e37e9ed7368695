package backends

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"

	"millrace/internal/config"
)

const (
	maxIdleConnections = 4096
	maxReplyHeader     = 1 << 20
)

func (h *HTTP) openTransports(backend *config.Backend) error {
	settings, err := tlsSettings(backend.TLS, x509.NewCertPool())
	if err != nil {
		return err
	}
	h.pooled = newTransport(settings.Clone(), backend.Timeout)
	h.pooled.ForceAttemptHTTP2 = true
	h.single = newTransport(settings, backend.Timeout)
	h.single.DisableKeepAlives = true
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
	transport := newTransport(settings, backend.Timeout)
	transport.DisableKeepAlives = true
	h.tokens = newTokenSource(backend, transport, h.secrets)
	return nil
}

// newTransport bounds connecting by itself, because net/http lets it go on after the call has given up.
func newTransport(settings *tls.Config, timeout time.Duration) *http.Transport {
	dialer := &net.Dialer{Timeout: timeout}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return lastWordConn{conn}, nil
		},
		TLSClientConfig:        settings,
		TLSHandshakeTimeout:    timeout,
		MaxIdleConnsPerHost:    maxIdleConnections,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: maxReplyHeader,
		// Calls share an HTTP/2 connection, and a timeout does not close it: only a ping finds it dead.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
	}
}

// lastWordConn leaves it to Read to report that the other side has closed. A server that refuses a client certificate
// or an upload says so and closes at once; a failed Write would race with those last words, and often hide them.
type lastWordConn struct{ net.Conn }

func (c lastWordConn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	if err != nil && (errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)) {
		return len(data), nil
	}
	return n, err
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
