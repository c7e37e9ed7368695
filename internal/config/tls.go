package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
)

// Client adds a configured authority to roots, and then trusts only those. t may be nil.
func (t *TLS) Client(roots *x509.CertPool) (*tls.Config, error) {
	settings := &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(4)}
	if t == nil {
		return settings, nil
	}
	if !t.CA.IsZero() {
		if !roots.AppendCertsFromPEM([]byte(t.CA.Reveal())) {
			return nil, errors.New("tls.ca holds no PEM certificate")
		}
		settings.RootCAs = roots
	}
	if !t.Cert.IsZero() {
		pair, err := tls.X509KeyPair([]byte(t.Cert.Reveal()), []byte(t.Key.Reveal()))
		if err != nil {
			return nil, fmt.Errorf("read tls.cert and tls.key: %w", err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return settings, nil
}

func (t *TLS) describe() object {
	files := object{}
	for key, pem := range map[string]Secret{"cert": t.Cert, "key": t.Key, "ca": t.CA} {
		files.putIf(!pem.IsZero(), key, Hidden)
	}
	return files
}

func tlsSchema() *schema {
	return sectionSchema("Mutual TLS, or a private authority. Give PEM text, as ${file:PATH}.", keys{
		"cert": textSchema("The hub's certificate."),
		"key":  textSchema("Its private key, unencrypted."),
		"ca":   textSchema("The authority that signed the server's certificate."),
	})
}
