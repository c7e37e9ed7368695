package observability

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/prometheus/common/model"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

// scrape gives each series, with its labels as Prometheus writes them.
func scrape(t *testing.T, hub *hubtest.Hub) map[string]float64 {
	t.Helper()
	response := hub.Do(http.MethodGet, "/metrics", "")
	if response.Status != http.StatusOK {
		t.Fatalf("/metrics answers %d: %s", response.Status, response.Body)
	}
	figures := map[string]float64{}
	for line := range strings.Lines(string(response.Body)) {
		if space := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			if err != nil {
				t.Fatal(err)
			}
			figures[line[:space]] = value
		}
	}
	return figures
}

func TestMetricsShowTheHubsState(t *testing.T) {
	t.Parallel()
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if strings.Contains(call.Body, "bad") {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
	})
	hub := hubtest.New(t, fmt.Sprintf(`
tokens:
  ops: {secret: operator-0123456789abcdef, role: operate}
  prometheus: {secret: reader-0123456789abcdef, role: read}
  shop: {secret: sender-0123456789abcdef, role: send, flows: [orders]}
backends: {erp: {url: %s}}
flows:
  orders:
    id: .nr
    group: .customer
    order: {by: .nr, mode: sequence, gap_timeout: 10ms}
    steps: [{name: erp, backend: erp}]
`, erp.URL))
	hub.Token = "operator-0123456789abcdef"
	hub.Start()
	for range 2 {
		hub.AwaitState(hub.Send("orders", `{"nr": 1, "customer": "lucia"}`), domain.Completed)
	}
	hub.AwaitState(hub.Send("orders", `{"nr": 1, "customer": "bad"}`), domain.Failed)
	hub.Act("/v1/backends/erp/suspend", "")
	hub.SendAll("orders", `{"nr": 2, "customer": "lucia"}`, `{"nr": 5, "customer": "phillip"}`, `{"nr": 6, "customer": "phillip"}`)

	var figures map[string]float64
	hub.Token = "reader-0123456789abcdef"
	hubtest.Eventually(t, "the gap is open, and the lists have caught up", func() bool {
		figures = scrape(t, hub)
		return figures[`millrace_inbox_entries{flow="orders",kind="gap"}`] == 1 && figures["millrace_projection_lag_events"] == 0
	})
	const step = `{flow="orders",pool="default",step="erp"`
	for series, want := range map[string]float64{
		`node_active`: 1,
		`messages_received_total{flow="orders",status="accepted"}`:  5,
		`messages_received_total{flow="orders",status="duplicate"}`: 1,
		`messages_completed{flow="orders"}`:                         1,
		`messages_pending{flow="orders"}`:                           3,
		`inbox_entries{flow="orders",kind="rejected"}`:              1,
		`backend_state{backend="erp",state="suspended"}`:            1,
		`backend_state{backend="erp",state="active"}`:               0,
		`backend_waiting_messages{backend="erp"}`:                   1,
		`pool_workers{pool="default"}`:                              64,
		`step_wait_seconds_count` + step + `}`:                      2,
		`step_work_seconds_bucket` + step + `,le="1073.741824"}`:    2,
	} {
		if got, found := figures["millrace_"+series]; !found || got != want {
			t.Errorf("%s is %v (found: %t), want %v", series, got, found, want)
		}
	}
	if age := figures[`millrace_oldest_pending_seconds{flow="orders"}`]; age < 0.01 || age > 3600 {
		t.Errorf("the oldest pending message is %v s old", age)
	}
	if strings.Contains(fmt.Sprint(figures), "lucia") {
		t.Error("a label names a group")
	}
	for token, want := range map[string]int{"": http.StatusUnauthorized, "sender-0123456789abcdef": http.StatusForbidden} {
		if hub.Token = token; hub.Do(http.MethodGet, "/metrics", "").Status != want {
			t.Errorf("token %q does not get %d", token, want)
		}
	}
}

var (
	alertRules = filepath.Join(hubtest.Root(), "examples", "monitoring", "alerts.yaml")
	dashboard  = filepath.Join(hubtest.Root(), "examples", "monitoring", "dashboard.json")
)

func TestEveryMetricThatIsNamedExists(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, "grpc")
	source := fmt.Sprintf("sources: {drop: {kind: folder, url: %q, flow: notes}}", t.TempDir())
	hub := start(t, notes(hubtest.NewBackend(t, nil))+source, r.env...)
	hubtest.AwaitItem(hub, "/v1/sources", func(s wire.Source) bool { return s.LastPoll != nil })
	hub.SendAll("notes", numbered(1)...)
	r.await("", "process notes", 1)
	exists := map[string]bool{}
	for series := range scrape(t, hub) {
		name, _, _ := strings.Cut(series, "{")
		exists[name], exists[strings.TrimSuffix(name, "_bucket")] = true, true
	}
	for _, file := range []string{alertRules, dashboard, filepath.Join(hubtest.Root(), "docs", "observability.md")} {
		text, err := os.ReadFile(file)
		names := regexp.MustCompile(`\b(millrace|process|go)_[a-z_]+`).FindAllString(string(text), -1)
		if err != nil || len(names) == 0 || (file == dashboard && !json.Valid(text)) {
			t.Fatalf("%s cannot be read, or names no metric: %v", file, err)
		}
		for _, name := range names {
			if !exists[name] {
				t.Errorf("%s names %s, which the hub does not have", file, name)
			}
		}
	}
}

func TestTheAlertRulesHaveTheFormOfARuleFile(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(alertRules)
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Groups []struct {
			Name  string
			Rules []struct {
				Alert, Expr, For    string
				Labels, Annotations map[string]string
			}
		}
	}
	if err := yaml.UnmarshalWithOptions(text, &file, yaml.Strict()); err != nil || len(file.Groups) == 0 {
		t.Fatalf("no group of rules can be read: %v", err)
	}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			_, err := model.ParseDuration(cmp.Or(rule.For, "0"))
			if err != nil || rule.Alert == "" || rule.Expr == "" || rule.Labels["severity"] == "" || rule.Annotations["summary"] == "" {
				t.Errorf("a rule of %s is incomplete (%v): %+v", group.Name, err, rule)
			}
		}
	}
}
