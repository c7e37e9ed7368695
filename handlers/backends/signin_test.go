package backends

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"millrace/internal/config"
)

func asPEM(kind string, der []byte) config.Secret {
	return config.NewSecret(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
}

func selfSigned(t *testing.T) (cert, key config.Secret) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		t.Fatal(err)
	}
	return asPEM("CERTIFICATE", certDER), asPEM("PRIVATE KEY", keyDER)
}

func TestMutualTLS(t *testing.T) {
	cert, key := selfSigned(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AppendCertsFromPEM([]byte(cert.Reveal()))
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := asPEM("CERTIFICATE", server.Certificate().Raw)
	call := func(files config.TLS) Result {
		return open(t, server.URL, config.Backend{TLS: &files}).Call(t.Context(), post())
	}
	equal(t, "reply", string(call(config.TLS{Cert: cert, Key: key, CA: ca}).Body), "HTTP/1.1")
	wantFailure(t, call(config.TLS{Cert: cert, Key: key}).Failure, FailureCertificate, false)
	wantFailure(t, call(config.TLS{CA: ca}).Failure, FailureCertificate, false)
}

func TestTLSToAPlainPort(t *testing.T) {
	address := strings.Replace(serve(t, http.NotFound).URL, "http", "https", 1)
	wantFailure(t, open(t, address, config.Backend{}).Check(t.Context()), FailureConnect, false)
}

func withGrant(tokenURL string) config.Backend {
	return config.Backend{OAuth2: &config.OAuth2{
		TokenURL: config.NewSecret(tokenURL + "?x=s3cr3t"), ClientID: "hub", ClientSecret: config.NewSecret(secret),
	}}
}

func TestOAuth2RefreshesOnceForAllCalls(t *testing.T) {
	var issued, valid atomic.Int32
	provider := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "access-token-%d", "expires_in": 3600}`, issued.Add(1))
	})
	h := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer access-token-", valid.Load()) {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, r.Header.Get("Authorization"))
	}).URL, withGrant(provider.URL))
	for round := range int32(2) {
		valid.Store(round + 1)
		var calls sync.WaitGroup
		for range 50 {
			calls.Go(func() {
				result := h.Call(t.Context(), post())
				equal(t, "reply", fmt.Sprint(result.Status, " ", string(result.Body)), "200 Bearer [hidden]")
			})
		}
		calls.Wait()
		equal(t, "tokens issued", issued.Load(), round+1)
	}
	valid.Store(0)
	equal(t, "status when no token helps", h.Call(t.Context(), post()).Status, http.StatusUnauthorized)
	equal(t, "tokens issued", issued.Load(), 3)
}

func TestOAuth2EndpointFailures(t *testing.T) {
	backend := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the backend was called without a token") })
	for status, kind := range map[int]FailureKind{400: FailureCredentials, 401: FailureCredentials, 429: FailureConnect, 503: FailureConnect} {
		provider := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "error="+secret, status) })
		wantFailure(t, open(t, backend.URL, withGrant(provider.URL)).Call(t.Context(), post()).Failure, kind, false)
	}
	wantFailure(t, open(t, backend.URL, withGrant(closedAddress())).Check(t.Context()), FailureConnect, false)
}

func TestSignaturesVerify(t *testing.T) {
	const key = "whsec_bWlsbHJhY2UtdGVzdC1zaWduaW5nLWtleQ=="
	verifier, err := standardwebhooks.NewWebhook(key)
	if err != nil {
		t.Fatal(err)
	}
	h := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.Header.Get("webhook-id"), " ", verifier.Verify(body, r.Header))
	}).URL, config.Backend{SigningSecret: config.NewSecret(key)})
	equal(t, "id and error", string(h.Call(t.Context(), post()).Body), "key <nil>")
}

func TestEchoedSecretsAreReplaced(t *testing.T) {
	h := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		fmt.Fprintln(w, r.Header.Get("Authorization"), strings.ReplaceAll(password, "/", `\/`), r.URL.RawQuery,
			r.Header.Get("X-Api-Key"), r.Header.Get("Accept"), r.Header.Get("X-Token"))
	}).URL+"?key=k3y%2Bin%2Bquery&version=2024-10-21-preview", config.Backend{
		Basic: &config.Basic{Username: config.NewSecret("hub"), Password: config.NewSecret(secret)},
		Headers: map[string]config.Secret{
			"X-Api-Key": config.NewSecret("0123456789abcdef"),
			"Accept":    config.NewSecret("application/json"),
			"X-Token":   config.NewSecret("total"),
		},
	})
	equal(t, "reply", string(h.Call(t.Context(), post()).Body),
		"Basic [hidden] [hidden] key=[hidden]&version=2024-10-21-preview [hidden] application/json total\n")
}
