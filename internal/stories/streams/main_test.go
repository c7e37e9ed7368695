package streams_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

const (
	quickSuspend = "suspend: {after: 2, wait: 50ms, max_wait: 200ms}"
	password     = "hunter2-hunter2"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sourceTo feeds the flow "orders" from the source "shop".
func sourceTo(erp *hubtest.Backend, source, flow string) string {
	return fmt.Sprintf(`
sources:
  shop: {flow: orders, %s, %s}
backends:
  erp: {url: %q}
flows:
  orders: {steps: [{name: erp, backend: erp}], %s}
`, quickSuspend, source, erp.URL, flow)
}

const customers = 8

// orders makes the documents numbered from first to last.
func orders(first, last int) (bodies []string) {
	for n := first; n <= last; n++ {
		bodies = append(bodies, fmt.Sprintf(`{"n": %d, "customer": "c%d"}`, n, n%customers))
	}
	return bodies
}

type order struct {
	N        int
	Customer string
}

func orderOf(body string) (o order) {
	_ = json.Unmarshal([]byte(body), &o) // some are unreadable on purpose
	return o
}

// wantOrders waits until orders 1 to count have been delivered: each under one key, and in its customer's order.
func wantOrders(t *testing.T, hub *hubtest.Hub, erp *hubtest.Backend, count int) {
	t.Helper()
	hub.AwaitCompleted("orders", int64(count))
	keys, last := map[int]string{}, map[string]int{}
	for _, call := range erp.Calls() {
		o := orderOf(call.Body)
		if key, again := keys[o.N]; again && key != call.Key() {
			t.Fatalf("order %d became two messages", o.N)
		}
		if o.N < last[o.Customer] {
			t.Fatalf("order %d came after %d", o.N, last[o.Customer])
		}
		keys[o.N], last[o.Customer] = call.Key(), o.N
	}
	if accepted := len(hub.EventsOf("message.accepted")); len(keys) != count || accepted != count {
		t.Fatalf("%d orders were delivered and %d accepted, want %d", len(keys), accepted, count)
	}
	hub.WantNoEvents("message.conflict")
}

func bodiesOf(calls []hubtest.Call) (bodies []string) {
	for _, call := range calls {
		bodies = append(bodies, call.Body)
	}
	return bodies
}

func want[T comparable](t *testing.T, what string, got []T, wanted ...T) {
	t.Helper()
	if !slices.Equal(got, wanted) {
		t.Fatalf("%s: %v, want %v", what, got, wanted)
	}
}

func awaitSource(t *testing.T, hub *hubtest.Hub, state wire.SourceState) wire.Source {
	t.Helper()
	source := hubtest.AwaitItem(hub, "/v1/sources", func(s wire.Source) bool {
		return s.State == state && (state != wire.SourceActive || s.LastPoll != nil)
	})
	t.Logf("%s: %s | %s", state, source.Cause, source.Fix)
	return source
}

func awaitUnreadable(hub *hubtest.Hub) wire.Entry {
	return hubtest.AwaitItem(hub, "/v1/inbox", func(e wire.Entry) bool { return e.Kind == domain.KindUnreadable })
}

// doctor examines a configuration in the hub's folder, and returns the report with its spacing made single.
func doctor(t *testing.T, hub *hubtest.Hub, config string) string {
	t.Helper()
	hub.WriteFile("examined.yaml", config)
	command := hubtest.Command(t, "doctor", "--config", "examined.yaml", "--database", hub.Database)
	command.Dir = hub.Folder
	outcome := hubtest.Run(t, command)
	report := strings.Join(strings.Fields(outcome.Stdout+outcome.Stderr), " ")
	t.Log(report)
	if strings.Contains(report, password) {
		t.Error("the report shows the password")
	}
	return report
}

func wantNoPassword(t *testing.T, hub *hubtest.Hub) {
	t.Helper()
	for _, path := range []string{"/v1/config", "/v1/events", "/v1/sources", "/v1/backends"} {
		if strings.Contains(string(hub.Do(http.MethodGet, path, "").Body)+hub.Output(), password) {
			t.Errorf("%s or the output shows the password", path)
		}
	}
}

// database is a test's own access to one.
type database struct {
	t *testing.T
	*pgxpool.Pool
}

func connect(t *testing.T, url string) database {
	t.Helper()
	pool, err := pgxpool.New(t.Context(), url)
	must(t, err)
	t.Cleanup(pool.Close)
	return database{t, pool}
}

func (d database) run(sql string, arguments ...any) {
	d.t.Helper()
	_, err := d.Exec(d.t.Context(), sql, arguments...)
	must(d.t, err)
}

// await returns once a query gives a text.
func (d database) await(sql, wanted string) {
	d.t.Helper()
	hubtest.Eventually(d.t, sql+" gives "+wanted, func() bool {
		var got string
		must(d.t, d.QueryRow(d.t.Context(), "SELECT coalesce(("+sql+")::text, '')").Scan(&got))
		return got == wanted
	})
}

// certificate is self-signed, for 127.0.0.1.
type certificate struct {
	server, client *tls.Config
	cert, key      string // PEM
}

func newCertificate(t *testing.T) certificate {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	pair, roots := lender.TLS.Certificates[0], x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	must(t, err)
	return certificate{
		server: &tls.Config{Certificates: []tls.Certificate{pair}}, client: &tls.Config{RootCAs: roots},
		cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})),
		key:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
}
