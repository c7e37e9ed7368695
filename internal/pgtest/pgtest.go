// Package pgtest gives tests real PostgreSQL databases, on one private server for each test binary.
package pgtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const adminTimeout = 2 * time.Minute

var shared struct {
	inMain bool
	once   sync.Once
	server *keeper
	err    error
}

// Main runs the tests, then stops the server and removes its folder if any test used it:
//
//	func TestMain(m *testing.M) { pgtest.Main(m) }
//
// It returns, so that deferred calls run; the test binary exits with the tests' result when TestMain returns.
func Main(m *testing.M) {
	shared.inMain = true
	m.Run()
	if shared.server == nil {
		return
	}
	if err := shared.server.stop(); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		os.Exit(1)
	}
}

// Database returns the URL of a new, empty database, owned by a new role with no special rights. Both are dropped
// when the test ends, along with any connections left open. Parallel tests and child processes may use it.
func Database(t testing.TB) string {
	t.Helper()
	if !shared.inMain {
		t.Fatal("pgtest: add func TestMain(m *testing.M) { pgtest.Main(m) } to this package")
	}
	shared.once.Do(func() { shared.server, shared.err = startKeeper() })
	if shared.err != nil {
		t.Fatalf("pgtest: %v", shared.err)
	}
	name := "test_" + strings.ToLower(rand.Text())
	t.Cleanup(func() {
		if err := administer("DROP DATABASE IF EXISTS "+name+" WITH (FORCE)", "DROP ROLE IF EXISTS "+name); err != nil {
			t.Errorf("pgtest: %v", err)
		}
	})
	if err := administer("CREATE ROLE "+name+" LOGIN", "CREATE DATABASE "+name+" OWNER "+name); err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	address, err := url.Parse(shared.server.url)
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	address.User, address.Path = url.User(name), "/"+name
	return address.String()
}

// administer runs statements as the superuser.
func administer(statements ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, shared.server.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}
