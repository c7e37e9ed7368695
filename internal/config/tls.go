package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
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

func (b *Backend) readTLS(f field) *TLS {
	if !f.set() {
		return nil
	}
	const fromFile = `give PEM text, not a path: write "${file:PATH}"`
	f.section("cert", "key", "ca")
	if f.get("cert").set() || f.get("key").set() {
		f.get("cert").required("add the certificate that belongs to the key")
		f.get("key").required("add the private key that belongs to the certificate")
	}
	cert, hasCert := b.readFilled(f.get("cert"))
	key, hasKey := b.readFilled(f.get("key"))
	ca, hasCA := b.readFilled(f.get("ca"))
	checkCertificates := func(f field, pem Secret) bool {
		ok := x509.NewCertPool().AppendCertsFromPEM([]byte(pem.Reveal()))
		if !ok {
			f.fail("holds no certificate", fromFile)
		}
		return ok
	}
	if hasCA {
		checkCertificates(f.get("ca"), ca)
	}
	if hasCert && checkCertificates(f.get("cert"), cert) && hasKey {
		if _, err := tls.X509KeyPair([]byte(cert.Reveal()), []byte(key.Reveal())); err != nil {
			f.get("key").fail("is not the unencrypted private key of cert", "check that the two belong together, and "+fromFile)
		}
	}
	encrypted := func(address Secret) bool { return !strings.HasPrefix(address.Reveal(), "http://") }
	if !encrypted(b.URL) && (b.OAuth2 == nil || !encrypted(b.OAuth2.TokenURL)) {
		f.fail("has no effect on an http:// address", "use https://, or remove tls")
	}
	return &TLS{Cert: cert, Key: key, CA: ca}
}
