package outages_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestBackendAwayForTenRetrySchedules(t *testing.T) {
	t.Parallel()
	statuses := map[string]int{"502": 502, "503": 503, "504": 504, "429": 429, "redirect": 302, "500": 500}
	for _, outage := range []string{"refused", "dropped", "500", "502", "503", "504", "429", "redirect"} {
		t.Run(outage, func(t *testing.T) {
			t.Parallel()
			var back atomic.Bool
			delivered := make(chan string, 1000)
			erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
				switch {
				case back.Load():
					delivered <- call.Body
					accept(w)
				case outage == "dropped":
					hubtest.Drop()
				default:
					w.Header().Set("Location", "/elsewhere")
					w.WriteHeader(statuses[outage])
				}
			})
			url, comeBack := erp.URL, func() {}
			if outage == "refused" {
				url, comeBack = hubtest.Away(t, erp)
			}
			hub := hubtest.Start(t, oneStep(url, quick, ""))
			var lines []string
			for i := range 200 {
				lines = append(lines, order(i%10, i/10))
			}
			receipts := hub.SendAll("orders", lines...)
			hub.AwaitEvents("backend.probe_failed", 12) // at least 400 ms, against a schedule of 15
			if backend := hub.AwaitBackend("erp", domain.BackendIsSuspended); backend.Waiting != 200 || backend.Until == nil || backend.Fix == "" {
				t.Fatalf("the backend shows %+v, want 200 waiting, its next probe and a fix", backend)
			}
			hubtest.WantText(t, hub.AwaitReason(receipts[0].Number, domain.WaitBackend).Detail, "erp is suspended")

			back.Store(true)
			comeBack()
			hub.AwaitCompleted("orders", 200)
			hub.WantNoEvents("message.failed")
			next := map[int]int{}
			for range 200 {
				var got struct{ Customer, Number int }
				if err := json.Unmarshal([]byte(<-delivered), &got); err != nil || got.Number != next[got.Customer] {
					t.Fatalf("got %+v (%v), want number %d", got, err, next[got.Customer])
				}
				next[got.Customer]++
			}
			if slices.ContainsFunc(erp.Calls(), func(call hubtest.Call) bool { return call.Path != "/orders" }) {
				t.Error("a redirect was followed")
			}
		})
	}
}

func TestSilentBackendIsSuspendedRatherThanItsOnlyMessageFailed(t *testing.T) {
	t.Parallel()
	var back atomic.Bool
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, call hubtest.Call) {
		if !back.Load() {
			hubtest.Hang(w, r, call)
		}
	})
	hub := hubtest.Start(t, oneStep(erp.URL, quick+", timeout: 200ms", ""))
	number := hub.Send("orders", order(1, 1))
	hubtest.WantText(t, hub.AwaitBackend("erp", domain.BackendIsSuspended).Cause, "200ms")
	hub.AwaitEvents("backend.probe_failed", 3)
	back.Store(true)
	hub.AwaitState(number, domain.Completed)
	hub.WantNoEvents("message.failed")
}

func TestProbeGoesWrong(t *testing.T) {
	t.Parallel()
	for name, probe := range map[string]hubtest.Answer{
		"422": func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) { hubtest.Reply(w, 422, "{}") },
		"cut-off body": func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
			w.Header().Set("Content-Length", "100")
			hubtest.Reply(w, 200, `{"to`)
		},
		"hang":      hubtest.Hang,
		"node dies": hubtest.Hang,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var back, probed atomic.Bool
			erp := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, call hubtest.Call) {
				switch {
				case !back.Load():
					w.WriteHeader(503)
				case !probed.Swap(true):
					probe(w, r, call)
				}
			})
			timeout := ", timeout: 1m"
			if name == "hang" {
				timeout = ", timeout: 1s"
			}
			hub := hubtest.Start(t, oneStep(erp.URL, quick+timeout, ""))
			hub.SendAll("orders", orders(20)...)
			hub.AwaitEvents("backend.probe_failed", 2)
			back.Store(true)
			if name == "node dies" {
				hubtest.Eventually(t, "the probe is out", probed.Load)
				hub.Kill()
				hub.Start()
			}
			want := int64(20)
			if name == "422" {
				want--
			}
			hubtest.AwaitItem(hub, "/v1/flows", func(f wire.Flow) bool { return f.Completed == want && f.Pending == 0 })
			hub.AwaitBackend("erp", domain.BackendActive)
		})
	}
}

func TestProbesRotateAndSpendNoAttempt(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) { w.WriteHeader(503) })
	hub := hubtest.Start(t, oneStep(erp.URL, quick+", max_calls: 1", ""))
	hub.SendAll("orders", orders(10)...)
	seen := map[string]int{}
	for i, call := range erp.AwaitCalls(30)[:30] {
		if seen[call.Body]++; i < 10 && seen[call.Body] > 1 {
			t.Fatalf("call %d repeats %s while others are untried", i, call.Body)
		}
	}
	for body, count := range seen {
		if count < 2 {
			t.Errorf("%s had %d of 30 calls, want a turn in each round", body, count)
		}
	}
	for _, event := range hub.EventsOf("step.failed") {
		hubtest.WantText(t, strings.ReplaceAll(string(event.Data), " ", ""), `"attempt":0`)
	}
}

func TestTrafficRampsUpAfterAnOutage(t *testing.T) {
	t.Parallel()
	var back, probed atomic.Bool
	latch := hubtest.NewLatch()
	arrivals := make(chan time.Time, 100)
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, _ hubtest.Call) {
		if !back.Load() {
			w.WriteHeader(503)
		} else if probed.Swap(true) {
			arrivals <- time.Now()
			latch.Wait(r)
		}
	})
	hub := hubtest.Start(t, oneStep(erp.URL, quick, ""))
	hub.SendAll("orders", orders(40)...)
	hub.AwaitEvents("backend.probe_failed", 2)
	began := time.Now()
	back.Store(true)
	// Two calls go at once, and while they hang, one more every quarter of a second.
	for range 5 {
		<-arrivals
	}
	if took := (<-arrivals).Sub(began); took < 900*time.Millisecond {
		t.Errorf("six calls were out %s after the outage", took)
	}
	latch.Open()
	hub.AwaitCompleted("orders", 40)
}

func TestRetryAfterSuspendsAtOnce(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		status int
		header string
		wait   time.Duration
	}{
		"seconds":           {429, "600", 10 * time.Minute},
		"date":              {503, time.Now().Add(40 * time.Minute).UTC().Format(http.TimeFormat), 40 * time.Minute},
		"capped at an hour": {503, "99999999999999999999", time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var asked atomic.Bool
			erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
				if !asked.Swap(true) {
					w.Header().Set("Retry-After", test.header)
					w.WriteHeader(test.status)
				}
			})
			hub := hubtest.Start(t, oneStep(erp.URL, quick, ""))
			number := hub.Send("orders", order(1, 1))
			hub.AwaitBackend("erp", domain.BackendIsSuspended)
			hub.Kill()
			hub.Start()
			backend := hub.AwaitBackend("erp", domain.BackendIsSuspended)
			if wait := backend.Until.Sub(backend.Since); wait > test.wait+time.Second || wait < test.wait*3/4 {
				t.Errorf("the backend rests for %s, want %s", wait, test.wait)
			}
			erp.WantPaths("/orders")
			hub.Act("/v1/backends/erp/resume", "")
			hub.AwaitState(number, domain.Completed)
		})
	}
}

func TestWrongPathHaltsTheBackend(t *testing.T) {
	t.Parallel()
	for _, status := range []int{404, 405} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
				if call.Path != "/api/orders" {
					w.WriteHeader(status)
				}
			})
			hub := hubtest.Start(t, oneStep(erp.URL+"/apo", quick, ""))
			hub.SendAll("orders", orders(200)...)
			hubtest.WantText(t, hub.AwaitBackend("erp", domain.BackendIsHalted).Cause, erp.URL+"/apo/orders", fmt.Sprint(status))
			hubtest.AwaitItem(hub, "/v1/flows", func(f wire.Flow) bool { return f.Failed == 2 && f.Pending == 198 })

			hub.Reload(oneStep(erp.URL+"/api", quick, ""))
			hub.AwaitCompleted("orders", 198)
			hub.Do(http.MethodPost, "/v1/inbox/retry", "")
			hub.AwaitCompleted("orders", 200)
		})
	}
}

func TestWaysOutOfAWrongAddressThatIsNotInTheURL(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"the step's path", "on_status"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
				if call.Path != "/sales" {
					w.WriteHeader(404)
				}
			})
			hub := hubtest.Start(t, oneStep(erp.URL, quick, ""))
			hub.SendAll("orders", orders(20)...)
			hubtest.WantText(t, hub.AwaitBackend("erp", domain.BackendIsHalted).Fix, way)
			corrected := strings.Replace(oneStep(erp.URL, quick, ""), "/orders", "/sales", 1)
			if way == "on_status" {
				hub.Reload(oneStep(erp.URL, quick+", on_status: {404: fail}", ""))
			} else {
				hub.Reload(corrected)
			}
			hubtest.AwaitItem(hub, "/v1/flows", func(f wire.Flow) bool { return f.Failed == 20 })
			hub.Reload(corrected)
			hub.Do(http.MethodPost, "/v1/inbox/retry?backend=erp", "")
			hub.AwaitCompleted("orders", 20)
		})
	}
}

func TestNotFoundAtAnAddressThatHasWorkedIsTheMessagesFault(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if call.Body != order(99, 1) {
			w.WriteHeader(404)
		}
	})
	hub := hubtest.Start(t, oneStep(erp.URL, quick, ""))
	hub.AwaitState(hub.Send("orders", order(99, 1)), domain.Completed)
	hub.Stop()
	hub.Start()
	for _, receipt := range hub.SendAll("orders", orders(8)...) {
		hub.AwaitEntry(receipt.Number, domain.KindRejected)
	}
	hub.WantNoEvents("backend.halted")
}

func TestExpiredPassword(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, _ hubtest.Call) {
		if _, password, _ := r.BasicAuth(); password != "new-password-2" {
			w.WriteHeader(401)
		}
	})
	hub := hubtest.New(t, oneStep(erp.URL, quick+`, basic: {username: hub, password: "${file:password}"}`, ""))
	hub.WriteFile("password", "old-password-1\n")
	hub.Start()
	first := hub.Send("orders", order(1, 0))
	hubtest.WantText(t, hub.AwaitBackend("erp", domain.BackendIsHalted).Cause, "401", "credentials")
	hub.SendAll("orders", orders(20)...)
	hubtest.WantText(t, hub.AwaitReason(first, domain.WaitBackend).Detail, "halted")
	erp.WantPaths("/orders")

	hub.Act("/v1/backends/erp/resume", "") // too soon
	hub.AwaitEvents("backend.halted", 2)
	hub.WriteFile("password", "new-password-2\n")
	hub.Act("/v1/backends/erp/resume", "")
	hub.AwaitCompleted("orders", 21)
	hub.WantNoEvents("message.failed")
}

func TestSuspensionByHandOutlastsReloadsAndRestarts(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, oneStep(erp.URL, quick, ""))
	hub.Act("/v1/backends/erp/suspend", `{"reason": "month-end closing"}`)
	hub.Refused("/v1/backends/erp/suspend", "", http.StatusConflict)
	hubtest.WantText(t, hub.Refused("/v1/backends/epr/suspend", "", http.StatusNotFound), "erp")
	number := hub.Send("orders", order(1, 1))
	hub.Reload(oneStep(erp.URL, quick+", max_calls: 3", ""))
	hub.Stop()
	hub.Start()
	hub.Kill()
	hub.Start()
	if backend := hub.AwaitBackend("erp", domain.BackendIsSuspended); backend.Until != nil || backend.Waiting != 1 {
		t.Errorf("the backend shows %+v, want one waiting and no probe", backend)
	}
	hubtest.WantText(t, hub.AwaitReason(number, domain.WaitBackend).Detail, "month-end closing")
	erp.WantPaths()
	hub.Act("/v1/backends/erp/resume", "")
	hub.AwaitState(number, domain.Completed)
	hub.Refused("/v1/backends/erp/resume", "", http.StatusConflict)
}
