package pgtest

import (
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestCutAndRestore(t *testing.T) {
	proxy := Proxy(t, Database(t))
	conn := connect(t, proxy.URL())
	proxy.Cut()
	if conn.Ping(t.Context()) == nil {
		t.Error("a connection survived the cut")
	}
	if _, err := pgx.Connect(t.Context(), proxy.URL()); err == nil {
		t.Error("a new connection got through the cut")
	}
	proxy.Restore()
	if got := value[int](t, connect(t, proxy.URL()), "SELECT length(repeat('x', 100000) || $1)", "y"); got != 100001 {
		t.Errorf("got %d", got)
	}
}

func TestLoseReplyLetsTheRequestCommit(t *testing.T) {
	const insert = "INSERT INTO notes SELECT $1::text FROM pg_sleep(0.05)"
	for name, test := range map[string]struct {
		match string
		mode  pgx.QueryExecMode
		warm  bool
	}{
		"argument":             {"needle", pgx.QueryExecModeCacheStatement, false},
		"statement to prepare": {"INSERT", pgx.QueryExecModeCacheStatement, false},
		"prepared statement":   {"INSERT", pgx.QueryExecModeCacheStatement, true},
		"unnamed statement":    {"INSERT", pgx.QueryExecModeExec, false},
		"simple query":         {"needle", pgx.QueryExecModeSimpleProtocol, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy := Proxy(t, Database(t))
			conn, bystander := connect(t, proxy.URL()), connect(t, proxy.URL())
			execute(t, conn, "CREATE TABLE notes (body text)")
			if test.warm {
				execute(t, conn, insert, "hay")
			}
			lost := proxy.LoseReply([]byte(test.match))
			execute(t, conn, "SELECT 1")
			if _, err := conn.Exec(t.Context(), insert, test.mode, "needle"); err == nil {
				t.Fatal("the reply arrived")
			}
			<-lost
			execute(t, bystander, insert, "needle") // only one reply is lost
			if got := value[int](t, bystander, "SELECT count(*) FROM notes WHERE body = 'needle'"); got != 2 {
				t.Errorf("%d rows, want 2", got)
			}
		})
	}
}

func TestProxyAdmitsOnlyItsRole(t *testing.T) {
	address, err := url.Parse(Proxy(t, Database(t)).URL())
	if err != nil {
		t.Fatal(err)
	}
	address.User = url.User("millrace")
	if _, err := pgx.Connect(t.Context(), address.String()); err == nil {
		t.Error("the superuser got in over TCP")
	}
}
