package nodes

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const dutiesConfig = `
sources:
  drop: {kind: folder, url: %q, match: "*.ndjson", flow: orders, poll: 20ms, settle: 50ms}
  clock: {kind: schedule, cron: "* * * * * *", missed: all, flow: ticks}
backends:
  erp: {url: %q}
  sink: {url: %q}
flows:
  orders: {steps: [{name: erp, backend: erp, path: '/\(.name)'}]}
  ticks: {group: .schedule, steps: [{name: tick, backend: sink, path: /ticks}]}
subscriptions:
  arrivals: {backend: sink, path: /arrivals, types: [message.accepted], flows: [orders], bodies: true}
notify:
  ops: {backend: sink, max_errors: 2}
`

// mentions counts how often a text is in what a backend has received at a path.
func mentions(backend *hubtest.Backend, path, text string) (count int) {
	for _, call := range backend.Calls() {
		if call.Path == path {
			count += strings.Count(call.Body, text)
		}
	}
	return count
}

// exports counts how often each span that receives an order has come.
func exports(t *testing.T, collector *hubtest.Backend) []int {
	var ids []string
	for _, call := range collector.Calls() {
		var request collectorpb.ExportTraceServiceRequest
		if err := proto.Unmarshal([]byte(call.Body), &request); err != nil {
			t.Fatal(err)
		}
		for _, resource := range request.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				for _, span := range scope.Spans {
					if span.Name == "receive orders" {
						ids = append(ids, string(span.SpanId))
					}
				}
			}
		}
	}
	return tally(ids)
}

func TestBackgroundWorkRunsOnceAndOutlivesItsNode(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if strings.Contains(call.Path, "bad") {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
	})
	sink, collector := hubtest.NewBackend(t, nil), hubtest.NewBackend(t, func(http.ResponseWriter, *http.Request, hubtest.Call) {})
	folder := t.TempDir()
	config := fmt.Sprintf(dutiesConfig, folder, erp.URL, sink.URL)
	nodes := []*hubtest.Hub{hubtest.New(t, config)}
	nodes = append(nodes, nodes[0].Beside(config), nodes[0].Beside(config))
	for _, node := range nodes {
		node.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"}
		node.Start()
	}
	hubtest.AwaitBalance(nodes...)

	// A kill may repeat the last piece of work, so each round is counted before the next kill.
	for round := range 2 {
		names := []string{fmt.Sprint("good-", round), fmt.Sprint("bad-a-", round), fmt.Sprint("bad-b-", round)}
		path := filepath.Join(folder, fmt.Sprint(round))
		err := os.WriteFile(path, fmt.Appendf(nil, "{\"name\":%q}\n{\"name\":%q}\n{\"name\":%q}\n", names[0], names[1], names[2]), 0o600)
		if err = errors.Join(err, os.Rename(path, path+".ndjson")); err != nil {
			t.Fatal(err)
		}
		hubtest.Eventually(t, "the file has been delivered, published, traced and reported", func() bool {
			return mentions(sink, "/arrivals", names[2]) > 0 && len(exports(t, collector)) == 3*(round+1) && len(digests(sink)) > round &&
				mentions(erp, "/"+names[0], names[0]) > 0
		})
		ticks := len(ticksAt(t, sink))
		hubtest.Eventually(t, "two more ticks have come", func() bool { return len(ticksAt(t, sink)) >= ticks+2 })

		for _, name := range names {
			if calls, events := mentions(erp, "/"+name, name), mentions(sink, "/arrivals", name); calls != 1 || events != 1 {
				t.Errorf("%s was delivered %d times, and published %d times", name, calls, events)
			}
		}
		if counts := exports(t, collector)[3*round:]; !slices.Equal(counts, []int{1, 1, 1}) {
			t.Errorf("the spans of round %d came %v times", round, counts)
		}
		if counts := digests(sink)[round:]; !slices.Equal(counts, []int{1}) {
			t.Errorf("the digests of round %d came %v times", round, counts)
		}
		if round == 0 {
			leader := slices.IndexFunc(nodes, func(node *hubtest.Hub) bool { return node.Listed().Leads })
			nodes[leader].Kill()
			nodes = slices.Delete(nodes, leader, leader+1)
		}
	}
	ticks := ticksAt(t, sink)
	for i := 1; i < len(ticks); i++ {
		if ticks[i].Sub(ticks[i-1]) != time.Second {
			t.Fatalf("the ticks are not one a second: %v", ticks)
		}
	}
	if flow := hubtest.AwaitItem(nodes[0], "/v1/flows", func(f wire.Flow) bool { return f.Name == "orders" && f.Failed == 4 }); flow.Accepted != 6 {
		t.Errorf("two files of three records gave %+v", flow.Counts)
	}
	wantVerified(t, nodes[0])
}

// digests counts how often each notice has come.
func digests(sink *hubtest.Backend) []int {
	var keys []string
	for _, call := range sink.Calls() {
		if call.Path == "/" {
			keys = append(keys, call.Key())
		}
	}
	return tally(keys)
}

// ticksAt leaves out calls that are repeated under one key.
func ticksAt(t *testing.T, sink *hubtest.Backend) (ticks []time.Time) {
	calls := slices.DeleteFunc(sink.Calls(), func(call hubtest.Call) bool { return call.Path != "/ticks" })
	for _, call := range slices.CompactFunc(calls, func(a, b hubtest.Call) bool { return a.Key() == b.Key() }) {
		var body struct{ Tick time.Time }
		if err := json.Unmarshal([]byte(call.Body), &body); err != nil {
			t.Fatal(err)
		}
		ticks = append(ticks, body.Tick)
	}
	return ticks
}

// tally counts the copies of each value, in the order in which the values first came.
func tally(values []string) (counts []int) {
	places := map[string]int{}
	for _, value := range values {
		if _, seen := places[value]; !seen {
			places[value], counts = len(counts), append(counts, 0)
		}
		counts[places[value]]++
	}
	return counts
}
