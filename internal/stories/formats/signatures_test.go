package formats

import (
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func secretOf(key string) string { return "whsec_" + base64.StdEncoding.EncodeToString([]byte(key)) }

func signed(t *testing.T, secret, id, body string, at time.Time) []string {
	t.Helper()
	webhook, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	signature, err := webhook.Sign(id, at, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return []string{"webhook-id", id, "webhook-timestamp", strconv.FormatInt(at.Unix(), 10), "webhook-signature", signature}
}

func TestASignedFlowTakesOnlySignedRequests(t *testing.T) {
	current, old, now := secretOf("the key of this year...."), secretOf("the key of last year...."), time.Now()
	hub, erp := start(t, `
  shop: {steps: [{name: s, backend: erp}]}
  open: {steps: [{name: s, backend: erp}]}
signatures: {shop: {secret: `+current+`, old_secret: `+old+`}}`)

	wantProblem(t, hub.Post("shop", "1"), http.StatusUnauthorized, "webhook-signature")
	wantProblem(t, hub.Post("shop", "2", signed(t, current, "a", "1", now)...), http.StatusUnauthorized, "does not match")
	wantProblem(t, hub.Post("shop", "1", signed(t, secretOf("another"), "a", "1", now)...), http.StatusUnauthorized, "does not match")
	wantProblem(t, hub.Post("shop", "1", signed(t, current, "a", "1", now.Add(-time.Hour))...), http.StatusUnauthorized, "five minutes")
	hub.WantNoEvents("message.accepted")

	wantStatuses(t, hub.Post("shop", "1", signed(t, current, "a", "1", now)...), wire.Accepted)
	wantStatuses(t, hub.Post("shop", "1", append(signed(t, current, "a", "1", now), "Idempotency-Key", "new")...), wire.Duplicate)
	wantStatuses(t, hub.Post("shop", "2", signed(t, old, "b", "2", now)...), wire.Accepted)
	hub.Send("open", "3")
	wantBodies(t, erp, "1", "2", "3")

	shown := hub.Output() + string(hub.Do(http.MethodGet, "/v1/config", "").Body) + string(hub.Do(http.MethodGet, "/v1/export?bodies=true", "").Body)
	if hubtest.WantText(t, shown, `"old_secret":"[hidden]"`, "config.applied"); strings.Contains(shown, "whsec_") {
		t.Errorf("a secret is shown in %s", shown)
	}
}
