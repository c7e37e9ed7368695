package inbox_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestEveryPendingMessageSaysWhyItWaits(t *testing.T) {
	t.Parallel()
	stuck := hubtest.NewBackend(t, hubtest.Hang)
	broken := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) { w.WriteHeader(500) })
	hub := hubtest.Start(t, fmt.Sprintf(`
pools: {one: {workers: 1}}
backends:
  stuck: {url: %[1]q, timeout: 1h}
  closed: {url: %[1]q}
  broken: {url: %[2]q, retry: {backoff: 1h}}
flows:
  numbered: {group: .g, order: {by: .n, mode: sequence}, steps: &stuck [{name: deliver, backend: stuck}]}
  windowed: {group: .g, order: {by: .n, mode: window, window: 1h}, steps: *stuck}
  narrow: {group: .g, pool: one, steps: *stuck}
  few: {group: .g, max_groups: 1, steps: *stuck}
  paused: {steps: *stuck}
  closed: {steps: [{name: deliver, backend: closed}]}
  broken: {steps: [{name: deliver, backend: broken}]}
  batched: {steps: [{name: deliver, backend: stuck, batch: {size: 10, wait: 1h}}]}
`, stuck.URL, broken.URL))
	hub.Act("/v1/flows/paused/pause", "")
	hub.Act("/v1/flows/narrow/groups/resting/pause", "")
	hub.Act("/v1/backends/closed/suspend", "")
	for _, test := range []struct {
		flow, group string
		reason      domain.WaitReason
		detail      string
	}{
		{"numbered", "a", domain.WaitGap, "number 1 has not arrived"},
		{"windowed", "a", domain.WaitWindow, "parked until"},
		{"narrow", "a", domain.WaitCall, "calling backend stuck"},
		{"narrow", "a", domain.WaitPredecessor, "runs first"},
		{"narrow", "b", domain.WaitPool, "pool one"},
		{"narrow", "resting", domain.WaitPaused, "group resting"},
		{"few", "a", domain.WaitCall, "step deliver"},
		{"few", "b", domain.WaitPool, "max_groups of 1"},
		{"paused", "a", domain.WaitPaused, "flow paused"},
		{"closed", "a", domain.WaitBackend, "suspended by"},
		{"broken", "a", domain.WaitBackoff, "500"},
		{"batched", "a", domain.WaitPool, "batch to fill"},
	} {
		number := hub.Send(test.flow, fmt.Sprintf(`{"g":%q,"n":3}`, test.group))
		hubtest.Eventually(t, fmt.Sprint("a message waits as in ", test), func() bool {
			return strings.Contains(hub.Message(number).WaitingFor.Detail, test.detail)
		})
		if since := hub.AwaitReason(number, test.reason).Since.UTC(); time.Since(since).Abs() > 10*time.Minute {
			t.Errorf("%v: it has waited since %s", test, since)
		}
	}
}
