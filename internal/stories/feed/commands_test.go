package feed

import (
	"bufio"
	"encoding/base64"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func command(t *testing.T, hub *hubtest.Hub, args ...string) *exec.Cmd {
	return hubtest.Command(t, append(args, "--hub", hub.URL())...)
}

func output(t *testing.T, hub *hubtest.Hub, args ...string) string {
	t.Helper()
	outcome := hubtest.Run(t, command(t, hub, args...))
	if outcome.ExitCode != 0 {
		t.Fatalf("%v: %+v", args, outcome)
	}
	return outcome.Stdout
}

func lines[T any](t *testing.T, text string) (values []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		values = append(values, value)
	}
	return values
}

func TestExportGivesBodiesOnlyOnRequestAndByteForByte(t *testing.T) {
	t.Parallel()
	const reply = "S\xe3o Paulo\x00"
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) { _, _ = io.WriteString(w, reply) })
	hub := hubtest.Start(t, fmt.Sprintf("%sbackends:\n  erp: {url: %q}\n", flows, erp.URL))
	large := strings.Repeat("confidential ", 60_000) // two of them end a read of bodies
	documents := []string{
		"{\n \"id\": \"007\",\t\"customer\": \"=1+1\", \"total\": 1.10, \"note\": \"<é\u2028> confidential\" }",
		`{"id": 35240112345678000199550010000001011000001010, "customer": "São \"Paulo\", SP", "note": "` + large + `"}`,
		`{"id": 3, "customer": "a", "note": "` + large + `"}`, order(4),
	}
	var want []string
	for i, document := range documents {
		hub.Send("orders", document)
		hub.AwaitCompleted("orders", int64(i+1))
		want = append(want, document, reply)
	}
	var all []wire.Event
	for _, e := range lines[exported](t, output(t, hub, "export")) {
		all = append(all, e.Event)
	}
	wantEvents(t, "exported", all, hubtest.List[wire.Event](hub, "/v1/events"))

	for _, format := range []string{"ndjson", "cloudevents", "csv"} {
		if strings.Contains(output(t, hub, "export", "--format", format), "confidential") {
			t.Errorf("%s holds a document that was not asked for", format)
		}
		var got []string
		switch text := output(t, hub, "export", "--format", format, "--bodies", "--type", "message.accepted,step.*", "--flow", "orders"); format {
		case "ndjson":
			for _, e := range lines[exported](t, text) {
				got = append(got, e.Body+string(e.BodyBase64))
			}
		case "cloudevents":
			for _, e := range lines[event.Event](t, text) {
				inner := unwrap(t, &e)
				got = append(got, inner.Body+string(inner.BodyBase64))
			}
		default:
			rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
			if err != nil || rows[0][0] != "\uFEFFposition" {
				t.Fatalf("%v: %.200s", err, text)
			}
			for _, row := range rows[1:] {
				binary, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(row[10], "'"))
				got = append(got, row[9]+string(binary))
			}
			cells := slices.Concat(rows[1][5:7], rows[3][5:7])
			if !slices.Equal(cells, []string{"'=1+1", "'007", `São "Paulo", SP`, "'35240112345678000199550010000001011000001010"}) {
				t.Errorf("the groups and ids are %q", cells)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has the bodies %.100q", format, got)
		}
	}
	if refused := hubtest.Run(t, command(t, hub, "export", "--format", "xml")); refused.ExitCode == 0 || refused.Stdout != "" || !strings.Contains(refused.Stderr, "ndjson") {
		t.Errorf("an unknown format gives %+v", refused)
	}
}

func TestCloudEventsAreStableAndBelongToOneHub(t *testing.T) {
	t.Parallel()
	hub, other := hubtest.Start(t, twoFlows(t)), hubtest.Start(t, twoFlows(t))
	complete(hub, 1, 5)
	before := output(t, hub, "export", "--format", "cloudevents")
	hub.Kill()
	hub.Start()
	if after := output(t, hub, "export", "--format", "cloudevents"); !strings.HasPrefix(after, before) {
		t.Errorf("before the restart:\n%s\nafter it:\n%s", before, after)
	}
	foreign, ids := lines[event.Event](t, output(t, other, "export", "--format", "cloudevents"))[0].Source(), map[string]bool{}
	for _, e := range lines[event.Event](t, before) {
		if unwrap(t, &e); ids[e.ID()] || e.Source() == foreign {
			t.Errorf("the id or source is not unique: %s", e)
		}
		ids[e.ID()] = true
	}
}

// started runs a command whose output the test reads as it comes.
func started(t *testing.T, cmd *exec.Cmd) (stdout *bufio.Reader, stderr *strings.Builder) {
	t.Helper()
	stderr = new(strings.Builder)
	cmd.Stderr = stderr
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill() }) // it has usually ended
	return bufio.NewReader(pipe), stderr
}

func TestAnExportThatIsCutShortFails(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, twoFlows(t))
	hub.Stop()
	pad(t, hub, 6000, `{"node":"`+strings.Repeat("n", 8000)+`"}`) // more than a socket's buffers take
	hub.Start()
	export := command(t, hub, "export")
	stdout, stderr := started(t, export)
	if _, err := stdout.ReadByte(); err != nil {
		t.Fatal(err)
	}
	hub.Stop()
	_, _ = io.Copy(io.Discard, stdout) // only the end matters
	if err := export.Wait(); err == nil || !strings.Contains(stderr.String(), "incomplete") {
		t.Errorf("it ended with %v: %s", err, stderr)
	}
}

func TestTheEventsCommandFollowsAcrossAKill(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, twoFlows(t))
	hub.Args = []string{"--listen", strings.TrimPrefix(hub.URL(), "http://")}
	following := command(t, hub, "events", "--follow", "--json", "--after", "0", "--type", "message.*", "--flow", "orders")
	stdout, stderr := started(t, following)
	var text string
	readUntil := func(completed int) {
		for strings.Count(text, "message.completed") < completed {
			line, err := stdout.ReadString('\n')
			if text += line; err != nil {
				t.Fatalf("%v, after %s", err, text)
			}
		}
	}
	hub.Send("returns", order(1))
	complete(hub, 1, 3)
	readUntil(3)
	hub.Kill()
	hub.Start()
	complete(hub, 4, 6)
	readUntil(6)
	wantEvents(t, "printed", lines[wire.Event](t, text), hubtest.List[wire.Event](hub, "/v1/events?type=message.*&flow=orders"))
	if err := following.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := following.Wait(); err != nil {
		t.Errorf("an interruption gives %v: %s", err, stderr)
	}
}

func TestTheSubscriptionsCommandShowsACause(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, subscribed(twoFlows(t), newReceiver(t, http.StatusNotFound).URL)+"  audit: {backend: sink}\n")
	awaitState(hub, "audit", wire.SubscriptionRetrying, "404")
	text := output(t, hub, "subscriptions")
	for _, want := range []string{"audit", "retrying", "404", "Fix for audit"} {
		if !strings.Contains(text, want) {
			t.Errorf("%s\nlacks %q", text, want)
		}
	}
}
