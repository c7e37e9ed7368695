package audit

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

// shop is a hub whose backend echoes each order, and refuses those that say "refuse".
type shop struct {
	*hubtest.Hub
	t       *testing.T
	backend *hubtest.Backend
}

const shopConfig = `
backends:
  erp: {url: %q}
flows:
  orders:
    id: .id
    group: .customer
    keep_headers: [X-Buyer]
    steps:
      - name: book
        backend: erp
        compensate: {path: /undo}
`

func echo(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
	status := http.StatusOK
	if strings.Contains(call.Body, "refuse") {
		status = http.StatusUnprocessableEntity
	}
	hubtest.Reply(w, status, call.Body)
}

func newShop(t *testing.T) *shop {
	backend := hubtest.NewBackend(t, echo)
	return &shop{hubtest.New(t, fmt.Sprintf(shopConfig, backend.URL)), t, backend}
}

func startShop(t *testing.T) *shop {
	s := newShop(t)
	s.Start()
	return s
}

func order(id any, note string) string {
	return fmt.Sprintf(`{"id":"%v","customer":"c%[1]v","note":%q}`, id, note)
}

func (s *shop) complete(id any, note string, headers ...string) domain.Number {
	s.t.Helper()
	return s.AwaitState(s.Send("orders", order(id, note), headers...), domain.Completed).Number
}

// fill completes so many more orders, of three events each.
func (s *shop) fill(prefix string, count int) {
	s.t.Helper()
	var lines []string
	for i := range count {
		lines = append(lines, order(fmt.Sprint(prefix, i), "plain"))
	}
	for _, receipt := range s.SendAll("orders", lines...) {
		s.AwaitState(receipt.Number, domain.Completed)
	}
}

func (s *shop) connect() *pgx.Conn {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), s.Database)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func execute(t *testing.T, conn *pgx.Conn, sql string) {
	t.Helper()
	if _, err := conn.Exec(t.Context(), sql); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

func value[T any](t *testing.T, conn *pgx.Conn, sql string, args ...any) (v T) {
	t.Helper()
	if err := conn.QueryRow(t.Context(), sql, args...).Scan(&v); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return v
}

// run runs a command, which must end with an exit code and print each of some texts.
func run(t *testing.T, code int, args []string, texts ...string) string {
	t.Helper()
	outcome := hubtest.Run(t, hubtest.Command(t, args...))
	printed := outcome.Stdout + outcome.Stderr
	for _, text := range texts {
		if !strings.Contains(printed, text) {
			t.Fatalf("%s does not say %q:\n%s", args[0], text, printed)
		}
	}
	if outcome.ExitCode != code {
		t.Fatalf("%s exits %d, want %d:\n%s", args[0], outcome.ExitCode, code, printed)
	}
	return printed
}

func (s *shop) verify(args ...string) []string {
	return append([]string{"verify", "--database", s.Database}, args...)
}

var headLine = regexp.MustCompile(`Head: (\d+:[0-9a-f]{64})\n`)

// verifies returns the head.
func (s *shop) verifies(args ...string) string {
	s.t.Helper()
	return headLine.FindStringSubmatch(run(s.t, 0, s.verify(args...), "Head: ", "equal a replay"))[1]
}

func wantProblem(t *testing.T, response hubtest.Response, status int, text string) {
	t.Helper()
	if problem := hubtest.Decode[wire.Problem](t, response, status); !strings.Contains(problem.Detail, text) {
		t.Errorf("the problem does not say %q: %s", text, problem.Detail)
	}
}
