// Package kinds tests the backends that are not HTTP, and lookups.
package kinds

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/pgtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

// quick are a backend's settings for short waits.
const quick = "retry: {attempts: 3, backoff: 10ms}, suspend: {after: 2, wait: 20ms, max_wait: 100ms}"

// shop is a database that steps call.
type shop struct {
	t    *testing.T
	url  string
	conn *pgx.Conn
}

func newShop(t *testing.T, schema string) *shop {
	s := (&shop{t: t, url: pgtest.Database(t)}).session()
	s.exec(schema)
	return s
}

// session is another connection to the same database.
func (s *shop) session() *shop {
	conn, err := pgx.Connect(s.t.Context(), s.url)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.PgConn().Conn().Close() })
	return &shop{t: s.t, url: s.url, conn: conn}
}

func (s *shop) exec(statements string) {
	s.t.Helper()
	if _, err := s.conn.Exec(s.t.Context(), statements); err != nil {
		s.t.Fatal(err)
	}
}

func (s *shop) value(query string) (text string) {
	s.t.Helper()
	if err := s.conn.QueryRow(s.t.Context(), "SELECT coalesce(("+query+")::text, '')").Scan(&text); err != nil {
		s.t.Fatal(err)
	}
	return text
}

func (s *shop) want(query, want string) {
	s.t.Helper()
	if got := s.value(query); got != want {
		s.t.Fatalf("%s gives %s, want %s", query, got, want)
	}
}

// awaitBlocked returns once so many of the hub's statements wait for a lock.
func (s *shop) awaitBlocked(count int) {
	s.t.Helper()
	hubtest.Eventually(s.t, fmt.Sprintf("%d statements wait for a lock", count), func() bool {
		return s.value(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) == fmt.Sprint(count)
	})
}

// replies lists the bodies of a message's events of one type.
func replies(m wire.MessageDetail, eventType domain.EventType) (bodies []string) {
	for _, event := range m.Events {
		if event.Type == eventType && event.Reply != nil {
			bodies = append(bodies, string(event.Reply.Body))
		}
	}
	return bodies
}

// refusing is a backend that refuses the documents that say "refuse".
func refusing(t *testing.T) *hubtest.Backend {
	return hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if strings.Contains(call.Body, "refuse") {
			hubtest.Reply(w, http.StatusUnprocessableEntity, "{}")
			return
		}
		hubtest.Reply(w, http.StatusOK, "{}")
	})
}

// command runs the binary in a hub's folder, and returns all that it printed.
func command(t *testing.T, hub *hubtest.Hub, wantCode int, args ...string) string {
	t.Helper()
	cmd := hubtest.Command(t, args...)
	cmd.Dir = hub.Folder
	outcome := hubtest.Run(t, cmd)
	if outcome.ExitCode != wantCode {
		t.Fatalf("%v gives %+v", args, outcome)
	}
	return outcome.Stdout + outcome.Stderr
}
