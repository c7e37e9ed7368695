package config

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
)

// The files in testdata are what the log holds. They must keep opening, and must not be regenerated.
func TestRecordedDefinitionsStayTheSame(t *testing.T) {
	c := mustLoad(t, testdata(t, "full.yaml"))
	var public struct{ Flows map[string]json.RawMessage }
	if err := json.Unmarshal(c.Public(), &public); err != nil {
		t.Fatal(err)
	}
	for name, fingerprint := range map[string]string{"orders": "d2117d46a85d32a1", "invoices": "5f0fc252a2ae155c"} {
		recorded := strings.TrimSpace(testdata(t, name+".json"))
		equal(t, "definition", string(c.Flows[name].Definition()), recorded)
		equal(t, "definition in Public", string(public.Flows[name]), recorded)
		flow, err := ParseFlow(name, []byte(recorded))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "definition read back", string(flow.Definition()), recorded)
		equal(t, "fingerprint", flow.Steps[0].Fingerprint(), fingerprint)
	}
}

func TestFingerprintIgnoresOnlyThePool(t *testing.T) {
	step := mustLoad(t, testdata(t, "full.yaml")).Flows["orders"].Steps[0]
	original := step.Fingerprint()
	step.Pool = "other"
	equal(t, "same after a change of pool", step.Fingerprint() == original, true)
	step.Body = nil
	equal(t, "same after a change of body", step.Fingerprint() == original, false)
}

func TestParseFlowRefusesWhatItDoesNotKnow(t *testing.T) {
	for _, definition := range []string{`{`, `null`, `{"steps":[{"name":"a","backend":"b","later_key":1}]}`} {
		if _, err := ParseFlow("f", []byte(definition)); err == nil {
			t.Errorf("%s was accepted", definition)
		}
	}
}

func TestSecretsAreNeverShown(t *testing.T) {
	c := mustLoad(t, `
backends:
  a:
    url: https://LEAK:LEAK@erp:${PORT}/${file:secret.txt}/${PASSWORD}?key=LEAK&LEAK
    headers: {X-Plain: LEAK}
    signing_secret: whsec_LEAK
  b:
    url: https://b
    oauth2:
      token_url: https://id/token?k=LEAK
      client_id: ${file:secret.txt}
      client_secret: LEAK
      scopes: [read, "${file:secret.txt}"]
      params: {audience: LEAK}
  c: {url: "https://c", basic: {username: LEAK, password: LEAK}}
tokens:
  ops: {secret: LEAK, role: operate}
`)
	equal(t, "address", c.Backends["a"].Address(), "https://[hidden]@erp:81/[hidden]/[hidden]?key=[hidden]&[hidden]")
	for _, secret := range []string{"LEAK", password, "from-a-file"} {
		if strings.Contains(string(c.Public()), secret) {
			t.Errorf("Public shows %s: %s", secret, c.Public())
		}
	}
	var shown strings.Builder
	secret := c.Tokens["ops"].Secret
	for _, value := range []any{secret, &secret, c.Tokens, *c.Backends["a"], struct{ private Secret }{secret}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
			fmt.Fprintf(&shown, verb, value)
		}
		slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "value", value)
		slog.New(slog.NewTextHandler(&shown, nil)).Info("", "value", value)
	}
	if strings.Contains(shown.String(), "LEAK") {
		t.Errorf("a secret is printed: %s", shown.String())
	}
}
