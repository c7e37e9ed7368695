package observability

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestACollectorThatIsDownLosesNothing(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, r *receiver) {
		erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
			switch call.Path {
			case "/notes/latin1":
				hubtest.Reply(w, http.StatusUnprocessableEntity, "n\xe3o \xff\x00")
			case "/notes/garbage":
				if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
					_, _ = io.WriteString(connection, "HTTP/1.1 \xff\xfe n\xe3o\r\n\r\n")
					connection.Close()
				}
			}
		})
		r.answer.Store(uint32(codes.Unavailable))
		hub := start(t, notes(erp), r.env...)
		hub.SendAll("notes", numbered(200)...)
		refused := hub.AwaitState(hub.Send("notes", `{"id": "refused", "text": "latin1"}`), domain.Failed)
		garbled := hub.Message(hub.Send("notes", `{"id": "garbled", "text": "garbage"}`))
		hub.AwaitCompleted("notes", 200)
		hubtest.Eventually(t, "the metrics show the outage", func() bool {
			figures := scrape(t, hub)
			return figures["millrace_trace_export_stalled_seconds"] > 0 && figures["millrace_trace_export_lag_events"] >= 600
		})
		hub.Kill()
		hub.Start()

		// A collector that is set up wrongly refuses everything, through no fault of the spans.
		for _, code := range []codes.Code{codes.Unauthenticated, codes.InvalidArgument} {
			r.answer.Store(uint32(code))
			before := r.requests.Load()
			hubtest.Eventually(t, "the hub has been refused", func() bool { return r.requests.Load() > before+2 })
		}
		r.answer.Store(uint32(codes.OK))
		if spans := r.await("", "process notes", 201); len(spans.named("receive notes")) != 202 {
			t.Errorf("%d of 202 messages have a root", len(spans.named("receive notes")))
		}
		for _, id := range []string{refused.TraceID, garbled.TraceID} {
			spans := r.await(id, `POST /notes/\(.text)`, 1)
			spans.checkTree(t, "")
			if call := spans.named(`POST /notes/\(.text)`)[0]; call.Status.GetMessage() == "" {
				t.Errorf("the failed call gives no cause: %v", call.Span)
			}
		}
		if strings.Contains(hub.Output(), collectorKey) || !strings.Contains(hub.Output(), "cannot export traces") {
			t.Error("the hub's log should tell of the outage, without the collector's key")
		}
	})
}

func TestASpanThatIsRefusedForGoodBlocksNoOther(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, r *receiver) {
		hub := start(t, notes(hubtest.NewBackend(t, nil)), r.env...)
		hub.SendAll("notes", append(numbered(20), `{"id": "spoils", "text": "a"}`, `{"id": "rejected", "text": "a"}`)...)
		spans := r.await("", "process notes", 22)
		if roots := len(spans.named("receive notes")); roots != 20 {
			t.Errorf("%d roots came, want 20", roots)
		}
		hubtest.Eventually(t, "the metrics count every span", func() bool {
			figures := scrape(t, hub)
			return figures[`millrace_trace_spans_total{result="refused"}`] == 2 &&
				figures[`millrace_trace_spans_total{result="exported"}`] == float64(len(spans)) && figures["millrace_trace_export_lag_events"] == 0
		})
	})
}

func TestTracingThatIsOffHoldsUpNoArchive(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, "grpc")
	r.answer.Store(uint32(codes.Unavailable))
	hub := hubtest.New(t, notes(hubtest.NewBackend(t, nil)))
	hub.Database += "&millrace.partition_size=100"
	hub.Env = r.env
	hub.Start()
	for _, note := range numbered(40) {
		hub.AwaitState(hub.Send("notes", note), domain.Completed)
	}
	archive := func() string {
		return hubtest.Run(t, hubtest.Command(t, "archive", "--database", hub.Database, "--before", "2999-01-01", "--to", hub.Folder)).Stdout
	}
	hubtest.WantText(t, archive(), "Nothing was archived", "follower traces")

	hub.Kill()
	hub.Env = nil
	hub.Start()
	meanwhile := hub.AwaitState(hub.Send("notes", `{"id": "meanwhile", "text": "a"}`), domain.Completed)
	hubtest.Eventually(t, "the first partition is archived", func() bool { return strings.Contains(archive(), "Positions 1 to 99") })

	hub.Stop()
	r.answer.Store(uint32(codes.OK))
	hub.Env = r.env
	hub.Start()
	r.await(meanwhile.TraceID, "process notes", 1).checkTree(t, "")
}
