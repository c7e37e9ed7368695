package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync/atomic"

	"github.com/spf13/pflag"

	"millrace/internal/client"
)

// tlsFlags name the certificate that the hub serves with.
type tlsFlags struct {
	cert, key string
	current   atomic.Pointer[tls.Certificate] // nil for plain HTTP
}

func (t *tlsFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&t.cert, "tls-cert", "", "PEM `file` with the certificate and its chain, to serve HTTPS; read again at SIGHUP")
	flags.StringVar(&t.key, "tls-key", "", "PEM `file` with its private key")
}

func (t *tlsFlags) load(flags *pflag.FlagSet) error {
	switch {
	// An unset shell variable must not turn encryption off.
	case !flags.Changed("tls-cert") && !flags.Changed("tls-key"):
		return nil
	case t.cert == "" || t.key == "":
		return usage("--tls-cert and --tls-key go together: give each a file")
	default:
		return t.read()
	}
}

func (t *tlsFlags) read() error {
	pair, err := tls.LoadX509KeyPair(t.cert, t.key)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key must name PEM files with a certificate and its unencrypted key: %w", err)
	}
	t.current.Store(&pair)
	return nil
}

// reload is apart from the configuration's, so that a mistake there cannot let a certificate expire.
func (t *tlsFlags) reload() {
	if t.current.Load() == nil {
		return
	}
	if err := t.read(); err != nil {
		slog.Error("the new certificate is refused, and the old one stays", "error", err)
	}
}

// secure encrypts a listener if there is a certificate, and returns the URL to reach it at.
func (t *tlsFlags) secure(listener net.Listener) (_ net.Listener, url string) {
	if t.current.Load() == nil {
		return listener, "http://" + listener.Addr().String()
	}
	current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return t.current.Load(), nil }
	return tls.NewListener(listener, &tls.Config{GetCertificate: current}), "https://" + listener.Addr().String()
}

// client prepares requests to the hub that the flags name.
func (h *hubFlags) client() (*client.Client, error) {
	hub, err := client.New(h.url, h.token)
	if err != nil || h.ca == "" {
		return hub, err
	}
	text, err := os.ReadFile(h.ca)
	if err != nil {
		return nil, fmt.Errorf("--ca: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("--ca: %s holds no certificate: name a PEM file", h.ca)
	}
	hub.Trust(authorities)
	return hub, nil
}
