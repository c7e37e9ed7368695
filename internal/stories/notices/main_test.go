// Package notices tests mail, and how people are told of the inbox, stuck messages and outages.
package notices

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

const quickly = `retry: {attempts: 3, backoff: 20ms, max_backoff: 50ms}, suspend: {after: 2, wait: 20ms, max_wait: 50ms}`

// echoingERP refuses any document with the word "bad", quoting it and its own credentials.
func echoingERP(t *testing.T) *hubtest.Backend {
	return hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if strings.Contains(call.Body, "bad") {
			hubtest.Reply(w, http.StatusUnprocessableEntity, call.Body+call.Header.Get("Authorization"))
			return
		}
		hubtest.Reply(w, http.StatusOK, "{}")
	})
}

const erpSecret = "s3cret-of-the-erp"

// shop has a flow to an ERP, and a backend named carrier for notices.
func shop(erp *hubtest.Backend, carrierURL string) string {
	kind := "http"
	if strings.HasPrefix(carrierURL, "smtp") {
		kind = "mail, from: hub@example.com"
	}
	return fmt.Sprintf(`
backends:
  erp: {url: %q, headers: {Authorization: Bearer %s}, %s}
  carrier: {url: %q, kind: %s, %[3]s}
flows:
  orders: {id: .id, steps: [{name: deliver, backend: erp}]}
  receipts:
    group: .till
    order: {by: .n, mode: sequence, gap_timeout: 50ms}
    steps: [{name: deliver, backend: erp, body: '{half: (.n / .parts)}'}]
`, erp.URL, erpSecret, quickly, carrierURL, kind)
}

func notify(settings string) string { return "notify: {ops: {backend: carrier, " + settings + "}}\n" }

func refused(from, count int) (lines []string) {
	for id := from; id < from+count; id++ {
		lines = append(lines, fmt.Sprintf(`{"id": "bad-%d"}`, id))
	}
	return lines
}

// noticesAt gives what a webhook has received, leaving out repeats as a receiver would.
func noticesAt(t *testing.T, webhook *hubtest.Backend) (notices []wire.Notice) {
	t.Helper()
	seen := map[string]bool{}
	for _, call := range webhook.Calls() {
		var notice wire.Notice
		if err := json.Unmarshal([]byte(call.Body), &notice); err != nil {
			t.Fatal(err)
		}
		if !seen[call.Key()] {
			seen[call.Key()], notices = true, append(notices, notice)
		}
	}
	return notices
}

func awaitNotices(t *testing.T, webhook *hubtest.Backend, count int) (notices []wire.Notice) {
	t.Helper()
	hubtest.Eventually(t, fmt.Sprintf("there are %d notices", count), func() bool {
		notices = noticesAt(t, webhook)
		return len(notices) >= count
	})
	return notices
}

// wantGists suspends the flows' backend, whose notice comes after any other, and fails the test unless those were these.
func wantGists(t *testing.T, hub *hubtest.Hub, webhook *hubtest.Backend, want ...string) {
	t.Helper()
	hub.Act("/v1/backends/erp/suspend", `{"reason": "the end"}`)
	var got []string
	hubtest.Eventually(t, "the last notice has come", func() bool {
		got = nil
		for _, notice := range noticesAt(t, webhook) {
			if strings.Contains(notice.Cause, "the end") {
				return true
			}
			got = append(got, strings.TrimPrefix(notice.Text, "Millrace: "))
		}
		return false
	})
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Fatalf("the notices are %q, want %q", got, want)
	}
}
