package reload_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

// beginStop sends SIGTERM, and returns once intake has stopped.
func beginStop(t *testing.T, hub *hubtest.Hub) {
	t.Helper()
	hub.Signal(syscall.SIGTERM)
	hubtest.Eventually(t, "the hub is no longer ready", func() bool { return hub.Do(http.MethodGet, "/readyz", "").Status != http.StatusOK })
	hub.Refused("/v1/flows/orders/messages", "{}", http.StatusServiceUnavailable)
}

func TestSigtermArrivesDuringALastAttempt(t *testing.T) {
	t.Parallel()
	for name, answers := range map[string]bool{"the call finishes": true, "the call outlasts the grace": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			latch := hubtest.NewLatch()
			erp := hubtest.NewBackend(t, func(_ http.ResponseWriter, r *http.Request, call hubtest.Call) {
				if call.Path == "/v1/second" {
					latch.Wait(r)
				}
			})
			hub := hubtest.Start(t, strings.Replace(versioned(erp.URL, "v1"), "}}", ", timeout: 1h, retry: {attempts: 1}, suspend: {after: 1}}}", 1))
			number := hub.Send("orders", "{}")
			erp.AwaitCalls(2)
			beginStop(t, hub)
			want := []string{"/v1/first", "/v1/second"}
			if answers {
				latch.Open()
			} else {
				want = append(want, "/v1/second")
			}
			if code := hub.Wait(); code != 0 {
				t.Fatalf("the hub exited %d", code)
			}
			latch.Open()
			hub.Start()
			hub.AwaitState(number, domain.Completed)
			hub.WantNoEvents("message.failed", "compensation.started", "backend.suspended")
			if calls := erp.WantPaths(want...); calls[1].Key() != calls[len(calls)-1].Key() {
				t.Error("the call was repeated under another key")
			}
		})
	}
}

func TestStopAnswersWaitingCallers(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		flowKeys, slow string
		status         int
	}{
		"in the last step":               {"", "/v1/second", http.StatusOK},
		"with a step to go":              {"", "/v1/first", http.StatusAccepted},
		"with a step to go, in a return": {"    on_failure: return\n    deadline: 1h", "/v1/first", http.StatusServiceUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reached, latch := make(chan struct{}), hubtest.NewLatch()
			erp := hubtest.NewBackend(t, func(_ http.ResponseWriter, r *http.Request, call hubtest.Call) {
				if call.Path == test.slow {
					close(reached)
					latch.Wait(r)
				}
			})
			hub := hubtest.Start(t, versioned(erp.URL, "v1")+test.flowKeys)
			headers := []string{"Prefer", "wait=80", "Idempotency-Key", "1"}
			answered := make(chan hubtest.Response)
			go func() {
				response, _ := hub.Try(http.MethodPost, "/v1/flows/orders/messages", "{}", headers...)
				answered <- response
			}()
			<-reached
			beginStop(t, hub)
			latch.Open()
			first := hubtest.Decode[struct{ Number domain.Number }](t, <-answered, test.status)
			hub.Wait()
			hub.Start()
			if again := hubtest.Decode[wire.Sent](t, hub.Post("orders", "{}", headers...), http.StatusOK); again.Number != first.Number {
				t.Errorf("message %d was resent as %d", first.Number, again.Number)
			}
			erp.WantPaths("/v1/first", "/v1/second")
		})
	}
}
