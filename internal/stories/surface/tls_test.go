package surface

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"millrace/internal/hubtest"
)

// certify gives the hub a new self-signed certificate, and returns a file that has a copy.
func certify(t *testing.T, hub *hubtest.Hub, name string) string {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(certErr, keyErr); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"cert.pem", name} {
		hub.WriteFile(file, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	}
	hub.WriteFile("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return filepath.Join(hub.Folder, name)
}

func TestTheHubServesTLSAndTakesANewCertificateAtAReload(t *testing.T) {
	t.Parallel()
	config, _ := twoFlows(t)
	hub := hubtest.New(t, config)
	hub.Args = []string{"--tls-cert", "cert.pem", "--tls-key", "key.pem"}
	first := certify(t, hub, "first.pem")
	hub.Start()
	if !strings.HasPrefix(hub.URL(), "https://") {
		t.Fatalf("the hub is ready at %s", hub.URL())
	}
	distrusts := func(args ...string) {
		t.Helper()
		outcome := hubtest.Run(t, hubtest.Command(t, append([]string{"flows", "--hub", hub.URL()}, args...)...))
		if outcome.ExitCode != 1 || !strings.Contains(outcome.Stderr, "--ca") {
			t.Errorf("with %v: %+v", args, outcome)
		}
	}
	distrusts()
	succeed(t, "flows", "--hub", hub.URL(), "--ca", first)

	second := certify(t, hub, "second.pem")
	if hub.Reload("flows: [") {
		t.Error("a broken configuration was taken")
	}
	distrusts("--ca", first)
	succeed(t, "flows", "--hub", hub.URL(), "--ca", second)

	hub.WriteFile("key.pem", "half a key")
	if !hub.Reload(config) || !strings.Contains(hub.Output(), "the new certificate is refused") {
		t.Error("the broken key went unreported, or held the configuration up")
	}
	succeed(t, "flows", "--hub", hub.URL(), "--ca", second)
}

func TestHalfOfTLSIsRefused(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"--tls-cert", "cert.pem"}, {"--tls-cert", "", "--tls-key", ""}} {
		outcome := hubtest.Run(t, hubtest.Command(t, append([]string{"serve", "--config", "absent.yaml"}, args...)...))
		if outcome.ExitCode != 2 || !strings.Contains(outcome.Stderr, "go together") {
			t.Errorf("%v: %+v", args, outcome)
		}
	}
}
