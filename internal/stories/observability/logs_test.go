package observability

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

type logLine struct {
	Msg, Backend, Path, Flow string
	Status, Accepted         int
	Number                   domain.Number
	TraceID                  string `json:"trace_id"`
	SpanID                   string `json:"span_id"`
}

func awaitLines(t *testing.T, file string, count int) (lines []logLine) {
	t.Helper()
	var text []byte
	hubtest.Eventually(t, file+" has its lines", func() bool {
		text, _ = os.ReadFile(file)
		return strings.Count(string(text), "\n") >= count
	})
	if strings.Contains(string(text), "private") {
		t.Errorf("%s quotes a secret, a document or a reply:\n%s", file, text)
	}
	for line := range strings.Lines(string(text)) {
		lines = append(lines, logLine{})
		if err := json.Unmarshal([]byte(line), &lines[len(lines)-1]); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
	}
	return lines
}

func TestCallsAndSendersHaveLogsOfTheirOwn(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
		hubtest.Reply(w, http.StatusOK, `"private reply"`)
	})
	config := notes(erp) + "tokens: {ops: {secret: private-0123456789abcdef, role: operate}}"
	hub := hubtest.New(t, config)
	hub.Args, hub.Token = []string{"--log-format", "json", "--call-log", "logs/calls.log", "--sender-log", "logs/senders.log"}, "private-0123456789abcdef"
	hub.Start()
	number := hub.Send("notes", `{"id": 1, "text": "private"}`, "traceparent", traceparent)
	senders := filepath.Join(hub.Folder, "logs", "senders.log")
	awaitLines(t, senders, 1)
	hub.Post("notes", `{"id": ["private"]}`)

	told := strings.Split(erp.AwaitCalls(1)[0].Header.Get("Traceparent"), "-")[2]
	want := logLine{Msg: "call", Backend: "erp", Path: `/notes/\(.text)`, Flow: "notes", Status: 200, Number: number, TraceID: senderTrace, SpanID: told}
	if got := awaitLines(t, filepath.Join(hub.Folder, "logs", "calls.log"), 1)[0]; got != want {
		t.Errorf("the call is logged as %+v, want %+v", got, want)
	}
	want = logLine{Msg: "request", Flow: "notes", Status: 202, Accepted: 1, Number: number, TraceID: senderTrace}
	if got := awaitLines(t, senders, 2); got[0] != want || got[1].Status != http.StatusUnprocessableEntity {
		t.Errorf("the requests are logged as %+v", got)
	}
	if !hub.Reload(config) || !strings.Contains(hub.Output(), `"msg":"configuration reloaded"`) || strings.Contains(hub.Output(), senderTrace) {
		t.Error("the main log should be JSON, and say nothing of a message")
	}
}

func TestDebugTellsOfEachMessage(t *testing.T) {
	t.Parallel()
	hub := start(t, notes(hubtest.NewBackend(t, nil)), "MILLRACE_LOG_LEVEL=debug")
	m := hub.AwaitState(hub.Send("notes", numbered(1)[0]), domain.Completed)
	hub.Stop()
	for _, what := range []string{"message.accepted", "call"} {
		if !regexp.MustCompile("msg=" + what + " .*trace_id=" + m.TraceID).MatchString(hub.Output()) {
			t.Errorf("no line tells of %s with its trace", what)
		}
	}
}

func TestMistakenSettingsAreNamed(t *testing.T) {
	t.Parallel()
	hub, r := hubtest.New(t, notes(hubtest.NewBackend(t, nil))), newReceiver(t, "grpc")
	for setting, want := range map[string]string{
		"MILLRACE_LOG_FORMAT=xml":                    "text or json",
		"MILLRACE_LOG_FILES=0":                       "at least 1",
		"MILLRACE_CALL_LOG=" + hub.Folder:            "not a plain file",
		"OTEL_EXPORTER_OTLP_ENDPOINT=localhost:4317": "http://HOST:PORT",
		"OTEL_EXPORTER_OTLP_PROTOCOL=thrift":         "http/protobuf",
		"OTEL_TRACES_SAMPLER=sometimes":              "traceidratio",
		"OTEL_TRACES_EXPORTER=zipkin":                "otlp or none",
	} {
		command := hubtest.Command(t, "serve", "--config", hub.ConfigFile, "--database", hub.Database, "--listen", "127.0.0.1:0")
		command.Env = append(append(command.Env, r.env...), setting)
		if outcome := hubtest.Run(t, command); outcome.ExitCode == 0 || !strings.Contains(outcome.Stderr, want) {
			t.Errorf("%s gives %+v", setting, outcome)
		}
	}
}
