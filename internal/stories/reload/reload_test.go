// Package reload_test changes the configuration, and stops the hub, under running work.
package reload_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

// versioned has the version in every path.
func versioned(url, version string) string {
	return fmt.Sprintf(`
backends: {erp: {url: %q}}
flows:
  orders:
    steps:
      - {name: first, backend: erp, path: /%[2]s/first, compensate: {path: /%[2]s/undo}}
      - {name: %[2]s, backend: erp, path: /%[2]s/second}
`, url, version)
}

func TestStepsChangeWhileAMessageIsBetweenTwo(t *testing.T) {
	t.Parallel()
	for _, change := range []string{"reload", "restart"} {
		for _, fate := range []string{"finishes", "is compensated"} {
			t.Run(change+"/"+fate, func(t *testing.T) {
				t.Parallel()
				latch := hubtest.NewLatch()
				erp := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, call hubtest.Call) {
					if latch.Wait(r); call.Path == "/old/second" && fate != "finishes" {
						w.WriteHeader(422)
					}
				})
				hub := hubtest.Start(t, versioned(erp.URL, "old"))
				number := hub.Send("orders", "{}")
				erp.AwaitCalls(1)
				hub.Act("/v1/flows/orders/pause", "")
				latch.Open()
				hub.AwaitEvents("step.succeeded", 1)
				if change == "reload" {
					hub.Reload(versioned(erp.URL, "new"))
				} else {
					hub.Kill()
					hub.WriteFile("millrace.yaml", versioned(erp.URL, "new"))
					hub.Start()
				}
				hub.Act("/v1/flows/orders/resume", "")
				if fate == "finishes" {
					hub.AwaitState(number, domain.Completed)
					hub.Act(hubtest.MessagePath(number, "/cancel"), "")
					hub.AwaitState(number, domain.Cancelled)
					hub.AwaitState(hub.Send("orders", "{}"), domain.Completed)
				} else {
					hub.AwaitEntry(number, domain.KindRejected)
					hub.Act(hubtest.MessagePath(number, "/retry"), "")
					hub.AwaitState(number, domain.Completed)
				}
				erp.WantPaths("/old/first", "/old/second", "/old/undo", "/new/first", "/new/second")
			})
		}
	}
}

func TestRetryUsesNewStepsOnlyWhereTheFinishedOnesMatch(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if call.Path == "/wrong" {
			w.WriteHeader(400)
		}
	})
	config := func(first, second string) string {
		return fmt.Sprintf(`{backends: {erp: {url: %q}}, flows: {orders: {steps: [{name: a, backend: erp, path: %s}, {name: b, backend: erp, path: %s}]}}}`, erp.URL, first, second)
	}
	hub := hubtest.Start(t, config("/a", "/wrong"))
	number := hub.Send("orders", "{}")
	hub.AwaitEntry(number, domain.KindRejected)
	hub.Reload(config("/other", "/b"))
	hub.Act(hubtest.MessagePath(number, "/retry"), "")
	hub.AwaitEntry(number, domain.KindRejected)
	hub.Reload(config("/a", "/b"))
	hub.Act(hubtest.MessagePath(number, "/retry"), "")
	hub.AwaitState(number, domain.Completed)
	erp.WantPaths("/a", "/wrong", "/wrong", "/b")
}

func TestWaitingMessagesGoToTheNewAddress(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	wrong, _ := hubtest.Away(t, erp)
	config := func(url string) string {
		return strings.Replace(versioned(url, "v1"), "}}", ", suspend: {after: 1, wait: 10ms, max_wait: 10ms}}}", 1)
	}
	hub := hubtest.Start(t, config(wrong))
	number := hub.Send("orders", "{}")
	hub.AwaitBackend("erp", domain.BackendIsSuspended)
	hub.Reload(config(erp.URL))
	hub.AwaitState(number, domain.Completed)
}

func TestInvalidConfigurationIsRefusedAndTheOldOneStays(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	good := versioned(erp.URL, "v1")
	hub := hubtest.Start(t, good)
	for config, cause := range map[string]string{
		"":             "millrace.yaml",
		good + "  - [": "millrace.yaml:",
		strings.Replace(good, "compensate", "compensat", 1):                    "compensate",
		strings.Replace(good, erp.URL, "${NOT_SET}", 1):                        "NOT_SET",
		good + "    result: '.a +'":                                            "result",
		strings.Replace(good, "}}", ", timeout: 1m}}", 1) + "    deadline: 1m": "deadline",
	} {
		printed := len(hub.Output())
		if hub.Reload(config) {
			t.Fatalf("the hub took %q", config)
		}
		t.Log(hub.Output()[printed:])
		hubtest.WantText(t, hub.Output()[printed:], cause)
	}
	hub.AwaitState(hub.Send("orders", "{}"), domain.Completed)
	if !hub.Reload(good) || len(hub.EventsOf("config.applied")) != 1 {
		t.Errorf("the same configuration is refused, or recorded again: %v", hub.EventsOf("config.applied"))
	}
}

func TestARefusedReloadLogsALineForEachMistake(t *testing.T) {
	t.Parallel()
	good := versioned(hubtest.NewBackend(t, nil).URL, "v1")
	hub := hubtest.Start(t, good)
	hub.Reload(good + "    colour: red\n    flavour: mint\n")
	if log := hub.Output(); strings.Count(log, "mistake in the configuration") != 2 || strings.Contains(log, `\n`) {
		t.Errorf("two mistakes are logged as:\n%s", log)
	}
	hubtest.WantText(t, hub.Output(), "millrace.yaml:", "colour", "flavour", "fix=")
}

func TestFlowOrBackendWithWorkCannotBeRemoved(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if call.Body != "{}" {
			w.WriteHeader(422)
		}
	})
	good := versioned(erp.URL, "v1")
	noFlow, noBackend := strings.Replace(good, "orders", "sales", 1), strings.ReplaceAll(good, "erp", "sap")
	hub := hubtest.Start(t, good)
	completed, failed := hub.Send("orders", "{}"), hub.Send("orders", `{"bad":true}`)
	hub.AwaitState(completed, domain.Completed)
	hub.AwaitEntry(failed, domain.KindRejected)
	for config, gone := range map[string]string{noFlow: "flow orders", noBackend: "backend erp"} {
		if hub.Reload(config) {
			t.Fatalf("%s was removed", gone)
		}
		hubtest.WantText(t, hub.Output(), gone, fmt.Sprint("message ", failed))
	}

	hub.Stop()
	hub.WriteFile("millrace.yaml", noFlow)
	printed := len(hub.Output())
	hub.Launch()
	if hub.Wait() == 0 {
		t.Error("a start without the flow exited 0")
	}
	t.Log(hub.Output()[printed:])
	hubtest.WantText(t, hub.Output()[printed:], "flow orders", "unfinished")

	hub.WriteFile("millrace.yaml", good)
	hub.Start()
	hub.Act(hubtest.MessagePath(failed, "/discard"), "")
	for _, config := range []string{noBackend, noFlow} {
		if !hub.Reload(config) {
			t.Fatal("what has no work left cannot be removed")
		}
		hubtest.WantText(t, hub.Refused(hubtest.MessagePath(completed, "/cancel"), "", http.StatusConflict), "no longer configured")
	}
	hub.Refused("/v1/flows/orders/messages", "{}", http.StatusNotFound)
	hub.AwaitState(completed, domain.Completed)
	hub.AwaitState(hub.Send("sales", "{}"), domain.Completed)
}

func TestReloadsUnderTrafficDisturbNothing(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, versioned(erp.URL, "v0"))
	for i := range 10 {
		hub.SendAll("orders", strings.Fields(strings.Repeat("{} ", 100))...)
		hub.Reload(versioned(erp.URL, fmt.Sprint("v", i+1)))
	}
	hub.AwaitCompleted("orders", 1000)
	hub.WantNoEvents("step.failed")
	calls := map[string]int{}
	for _, call := range erp.Calls() {
		calls[call.Path]++
	}
	for path, count := range calls {
		if count != 100 {
			t.Errorf("%s had %d calls, want 100", path, count)
		}
	}
}
