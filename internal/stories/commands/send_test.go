package commands_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"millrace/internal/client/sender"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func startFlow(t *testing.T, settings string, answer hubtest.Answer) (*hubtest.Hub, *hubtest.Backend, shell) {
	erp := hubtest.NewBackend(t, answer)
	hub := hubtest.Start(t, flowTo(erp.URL, settings))
	return hub, erp, shellAt(t, hub)
}

func refusingBad(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
	if strings.Contains(call.Body, "bad") {
		hubtest.Reply(w, http.StatusUnprocessableEntity, `{"error": "no such product"}`)
		return
	}
	hubtest.Reply(w, http.StatusOK, `{"total": 1.10}`)
}

func TestSendKeepsFilesInOrderAndUnchanged(t *testing.T) {
	t.Parallel()
	_, erp, sh := startFlow(t, `group: '"all"'`, nil)
	args, want := []string{"send", "orders"}, []string{}
	for n := range 30 {
		want = append(want, fmt.Sprintf("{\r\n  \"n\": %d.0\r\n}\r\n", n))
		args = append(args, sh.write(fmt.Sprintf("%d.JSON", n), want[n]))
	}
	want = append(want, "<a>1</a>")
	sh.run(append(args, sh.write("last.xml", want[30]))...).says("0.JSON: accepted as message", "Sent 31 messages: 31 accepted.")
	if got := bodies(erp.AwaitCalls(31)); !slices.Equal(got, want) {
		t.Errorf("the backend had %q", got)
	}
	sh.run(append(args, "--parallel", "4", "--wait")...).says("30 accepted, 30 completed")
}

func TestSendStopsAtAFaultAndSaysWhatIsStored(t *testing.T) {
	t.Parallel()
	hub, _, sh := startFlow(t, "id: .n", nil)
	good := sh.write("good.json", `{"n": "good"}`)
	sh.exits(1, "send", "orders", good, "absent.json").says("absent.json: no such file").omits("accepted")
	sh.exits(1, "send", "orders", sh.write("order.txt", "{}")).says("--type")
	sh.exits(1, "send", "order", good).says(`no flow "order"`)
	sh.exits(1, "send", "orders", "-").says("holds no document")
	sh.exits(1, "send", "orders", sh.write("cut.ndjson", "{\"n\": 1}\n\n{\"n\":"), good).
		says("cut.ndjson:3:", "nothing of this file is stored", "from good.json on")

	wide := numbered(40, `{"n": %d, "pad": "`+strings.Repeat("x", 100_000)+`"}`)
	failed := sh.exits(1, "send", "orders", sh.write("wide.jsonl", wide+"\r\n{}\n"))
	failed.says("wide.jsonl:42: id (.n)", "the lines before 31 are stored", "30 accepted")
	sh.piping(wide).run("send", "orders", "-", "--wait").says("10 accepted, 30 duplicates, 40 completed")
	if flow := hub.AwaitCompleted("orders", 40); flow.Accepted != 40 {
		t.Errorf("the flow has %+v", flow)
	}
}

func TestSendNamesTheLineOfAConflict(t *testing.T) {
	t.Parallel()
	_, _, sh := startFlow(t, "id: .n", nil)
	file := sh.write("orders.ndjson", "\uFEFF{\"n\": 1}\n\n{\"n\": 1}\n{\"n\": 1, \"changed\": true}\n{\"n\": 2}")
	sh.exits(4, "send", "orders", file).says("orders.ndjson:3: duplicate of", "orders.ndjson:4: conflict", "2 accepted, 1 duplicate, 1 conflict")
	lines := jsonLines[sender.Receipt](sh.exits(4, "send", "orders", file, "--json").says(`"duplicates":3`))
	if len(lines) != 5 || lines[2].Line != 4 || lines[2].Status != wire.Conflict {
		t.Errorf("the receipts are %+v", lines)
	}
}

func TestSendFillsASmallFlowAsItEmpties(t *testing.T) {
	t.Parallel()
	hub, erp, sh := startFlow(t, `group: '"all"', capacity: 4`, nil)
	hub.Act("/v1/flows/orders/pause", "")
	lines := numbered(7, `{"n":%d}`)
	sending := sh.start("send", "orders", sh.write("orders.ndjson", lines), "--wait")
	sending.await("waiting to send again: the flow is full")
	sh.piping("{}").exits(3, "send", "orders", "-", "--timeout", "0s").says("the flow is full", "nothing of this file is stored")
	hub.Act("/v1/flows/orders/resume", "")
	if code, got := sending.wait(), bodies(erp.Calls()); code != 0 || !slices.Equal(got, strings.Fields(lines)) {
		t.Errorf("it exited %d, and the backend had %q", code, got)
	}
}

func TestSendDoublesNothingWhenAnswersAreLost(t *testing.T) {
	t.Parallel()
	hub, _, sh := startFlow(t, "", nil)
	target, _ := url.Parse(hub.URL())
	var requests atomic.Int32
	relay := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turn := requests.Add(1)
		if turn > 2 {
			relay.ServeHTTP(w, r)
			return
		}
		relay.ServeHTTP(httptest.NewRecorder(), r)
		if turn == 2 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer proxy.Close()
	sh.run("send", "orders", sh.write("same.ndjson", "{}\n{}\n{}\n"), "--hub", proxy.URL).says("waiting to send again", "Sent 3 messages")
	hub.AwaitState(hub.Send("orders", "{}"), "completed")
	hub.AwaitCompleted("orders", 4)
	if all := hubtest.List[wire.Message](hub, "/v1/messages"); len(all) != 4 {
		t.Errorf("the hub has %d messages, want the 3 and 1 more", len(all))
	}
}

func TestSendWaits(t *testing.T) {
	t.Parallel()
	_, _, sh := startFlow(t, "id: .n, group: .g, order: {by: .n, mode: sequence}", refusingBad)
	sh.run("send", "orders", sh.write("one.json", `{"g": "a", "n": 1}`), "--wait").says(`with the result {"total":1.10}`)
	sh.run("send", "orders", sh.write("three.json", `{"g": "a", "n": 3}`), sh.write("two.json", `{"g": "a", "n": 2}`), "--wait").says("2 completed")
	sh.exits(1, "send", "orders", sh.write("bad.json", `{"g": "bad", "n": 1}`), "--wait").says("is failed", "no such product")
	sh.piping(`{"g": "bad", "n": 2}`).exits(5, "send", "orders", "-", "--wait").says("holds its group")
	sh.exits(5, "send", "orders", sh.write("gap.json", `{"g": "b", "n": 2}`), "--wait", "--timeout", "1s").says("number 1 has not arrived")
}

func TestSendGivesAReturnFlowOneMessageAtATime(t *testing.T) {
	t.Parallel()
	_, _, sh := startFlow(t, "on_failure: return, deadline: 2m", refusingBad)
	sh.exits(1, "send", "orders", sh.write("calls.ndjson", "{}\n\"bad\"\n{}\n")).says("calls.ndjson:2: message", "is returned", "2 completed, 1 returned")
}

func TestSendStreamsAnOpenPipeUntilInterrupted(t *testing.T) {
	t.Parallel()
	_, erp, sh := startFlow(t, "", nil)
	command := sh.command("send", "orders", "-")
	command.Stdin = nil
	pipe, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	sending := start(t, command)
	if _, err := io.WriteString(pipe, "12\n34"); err != nil {
		t.Fatal(err)
	}
	sending.await("stdin:1: accepted")
	if code, got := sending.interrupt(), bodies(erp.AwaitCalls(1)); code != 130 || !slices.Equal(got, []string{"12"}) {
		t.Errorf("it exited %d, and the backend had %q", code, got)
	}
	sending.await("the lines before 2 are stored")
}
