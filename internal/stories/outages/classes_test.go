package outages_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

// obedient answers with the status and reply that the message asks for.
func obedient(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
	var wish struct {
		Status int
		Reply  string
	}
	if err := json.Unmarshal([]byte(call.Body), &wish); err != nil {
		panic(err)
	}
	hubtest.Reply(w, wish.Status, wish.Reply)
}

func wish(status int, reply string) string {
	return fmt.Sprintf(`{"customer":%q,"status":%d,"reply":%q}`, strconv.Itoa(status)+reply, status, reply)
}

func setbackOf(t *testing.T, event wire.Event) (setback domain.Setback) {
	t.Helper()
	if err := json.Unmarshal(event.Data, &setback); err != nil {
		t.Fatal(err)
	}
	return setback
}

// firstOutcome returns how a message's first call was classed, and whether its outcome is unknown.
func firstOutcome(t *testing.T, hub *hubtest.Hub, message string) (class domain.Class, unknown bool) {
	t.Helper()
	number := hub.Send("orders", message)
	hubtest.Eventually(t, "the call is recorded", func() bool {
		for _, event := range hub.Message(number).Events {
			switch event.Type {
			case "step.succeeded":
				class = domain.ClassOK
			case "step.failed":
				class, unknown = setbackOf(t, event).Class, setbackOf(t, event).Unknown
			}
			if class != "" {
				return true
			}
		}
		return false
	})
	hub.Do(http.MethodPost, hubtest.MessagePath(number, "/cancel"), "")
	return class, unknown
}

const patient = "retry: {backoff: 1h}, suspend: {after: 100, wait: 1h}"

func TestDefaultClasses(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, oneStep(hubtest.NewBackend(t, obedient).URL, patient, ""))
	for _, test := range []struct {
		class    domain.Class
		unknown  bool
		statuses []int
	}{
		{domain.ClassOK, false, []int{200, 201, 202, 204}},
		{domain.ClassFail, false, []int{400, 404, 409, 410, 422}},
		{domain.ClassRetry, false, []int{403, 408, 501, 507}},
		{domain.ClassRetry, true, []int{500}},
		{domain.ClassSuspend, false, []int{301, 307, 429, 503}},
		{domain.ClassSuspend, true, []int{502, 504}},
		{domain.ClassHalt, false, []int{401}},
	} {
		for _, status := range test.statuses {
			if class, unknown := firstOutcome(t, hub, wish(status, "")); class != test.class || unknown != test.unknown {
				t.Errorf("%d is %s (unknown: %t), want %s (%t)", status, class, unknown, test.class, test.unknown)
			}
		}
	}
}

func TestOnStatusAndClassify(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, oneStep(hubtest.NewBackend(t, obedient).URL,
		patient+", on_status: {409: ok, 410: ok, 5xx: fail, 503: retry}",
		`on_status: {410: retry}, classify: '{"Busy": "retry", "Imported": "ok", "Odd": "maybe"}[.body.code? // ""]'`))
	for message, want := range map[string]domain.Class{
		wish(409, ""):                    domain.ClassOK,
		wish(410, ""):                    domain.ClassRetry,
		wish(500, "<h1>oops</h1>"):       domain.ClassFail,
		wish(503, ""):                    domain.ClassRetry,
		wish(200, `{"code":"Busy"}`):     domain.ClassRetry,
		wish(409, `{"code":"Busy"}`):     domain.ClassRetry,
		wish(400, `{"code":"Imported"}`): domain.ClassOK,
		wish(400, `{"code":"Other"}`):    domain.ClassFail,
		wish(429, `{"code":"Odd"}`):      domain.ClassSuspend,
	} {
		if class, _ := firstOutcome(t, hub, message); class != want {
			t.Errorf("%s is %s, want %s", message, class, want)
		}
	}
	entry := hub.AwaitEntry(hub.Send("orders", wish(200, `{"code":"Odd"}`)), domain.KindExpression)
	hubtest.WantText(t, entry.Cause, "classify", "Odd")
}

func TestWhenSkipsAStepEvenWhileItsBackendIsAway(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, oneStep(erp.URL, quick, "when: '.number > 0'"))
	hub.Act("/v1/backends/erp/suspend", "")
	wanted := hub.Send("orders", order(1, 1))
	hub.AwaitState(hub.Send("orders", order(2, 0)), domain.Completed)
	hubtest.WantText(t, hub.AwaitEntry(hub.Send("orders", `{"customer":3,"number":"1"}`), domain.KindExpression).Cause, "`when`")
	hub.Act("/v1/backends/erp/resume", "")
	hub.AwaitState(wanted, domain.Completed)
	if calls := erp.WantPaths("/orders"); calls[0].Body != order(1, 1) || len(hub.EventsOf("step.skipped")) != 1 {
		t.Errorf("the backend got %s, and the skipped steps are %v", calls[0].Body, hub.EventsOf("step.skipped"))
	}
}

func TestBadMessageReachesTheInboxWhileOthersAreServed(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"500", "502", "503", "hang", "drop"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			bad := order(-1, 1)
			erp := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, call hubtest.Call) {
				switch status, _ := strconv.Atoi(fault); {
				case call.Body != bad:
				case fault == "hang":
					hubtest.Hang(w, r, call)
				case fault == "drop":
					hubtest.Drop()
				default:
					w.WriteHeader(status)
				}
			})
			hub := hubtest.Start(t, oneStep(erp.URL, quick+", timeout: 500ms", ""))
			number := hub.Send("orders", bad)
			hubtest.Eventually(t, "the bad message has failed", func() bool {
				hub.AwaitState(hub.Send("orders", order(1, 1)), domain.Completed)
				return hub.Message(number).State == domain.Failed
			})
			entry := hub.AwaitEntry(number, domain.KindExhausted)
			if hubtest.WantText(t, entry.Cause, "erp", "attempt"); fault == "503" {
				hubtest.WantText(t, entry.Fix, "served other messages")
			}
		})
	}
}

func TestTooManyRequestsNeverCostsAnAttempt(t *testing.T) {
	t.Parallel()
	var refusals atomic.Int64
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if call.Body == order(-1, 1) && refusals.Add(1) <= 15 {
			w.WriteHeader(429)
		}
	})
	hub := hubtest.Start(t, oneStep(erp.URL, quick, ""))
	number := hub.Send("orders", order(-1, 1))
	hubtest.Eventually(t, "the message has ended", func() bool {
		hub.AwaitState(hub.Send("orders", order(1, 1)), domain.Completed)
		return hub.Message(number).State != domain.Pending
	})
	hub.WantNoEvents("message.failed")
}

func TestHundredFailuresKeepTheDelayAtItsCap(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, oneStep(hubtest.NewBackend(t, obedient).URL, "retry: {attempts: 100, backoff: 1ms, max_backoff: 5ms}", ""))
	hub.AwaitEntry(hub.Send("orders", wish(500, "")), domain.KindExhausted)
	failures := hub.EventsOf("step.failed")
	if len(failures) != 100 {
		t.Fatalf("there were %d attempts, want 100", len(failures))
	}
	for i := 3; i < 99; i++ {
		setback := setbackOf(t, failures[i])
		if delay := setback.Due.Sub(setback.Started) - time.Duration(setback.Micros)*time.Microsecond; delay < 3900*time.Microsecond || delay > 5100*time.Microsecond {
			t.Errorf("the delay after attempt %d is %s, want 5ms less jitter", i+1, delay)
		}
		if next := setbackOf(t, failures[i+1]); next.Started < setback.Due {
			t.Errorf("attempt %d began %s early", i+2, setback.Due.Sub(next.Started))
		}
	}
}

func TestReplyDripsOrIsFarOverTheLimit(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		piece   string
		pause   time.Duration
		timeout string
		cause   string
	}{
		"drips":   {" ", 50 * time.Millisecond, "300ms", "300ms"},
		"endless": {strings.Repeat(" ", 1<<20), 0, "1m", "16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var written atomic.Int64
			erp := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, _ hubtest.Call) {
				for r.Context().Err() == nil {
					n, _ := w.Write([]byte(test.piece))
					written.Add(int64(n))
					w.(http.Flusher).Flush()
					time.Sleep(test.pause)
				}
			})
			hub := hubtest.Start(t, oneStep(erp.URL, patient+", timeout: "+test.timeout, ""))
			number := hub.Send("orders", order(1, 1))
			hubtest.WantText(t, hub.AwaitReason(number, domain.WaitBackoff).Detail, test.cause)
			if setback := setbackOf(t, hub.EventsOf("step.failed")[0]); !setback.Unknown || setback.Class != domain.ClassRetry {
				t.Errorf("the failure is %+v, want an unknown outcome to retry", setback)
			}
			if written.Load() > 64<<20 {
				t.Errorf("the hub took %d bytes of the reply", written.Load())
			}
		})
	}
}
