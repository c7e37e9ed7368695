package pgtest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const victimVariable = "PGTEST_VICTIM"

func TestMain(m *testing.M) { Main(m) }

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func execute(t *testing.T, conn *pgx.Conn, sql string, args ...any) {
	t.Helper()
	if _, err := conn.Exec(t.Context(), sql, args...); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

func value[T any](t *testing.T, conn *pgx.Conn, sql string, args ...any) (result T) {
	t.Helper()
	if err := conn.QueryRow(t.Context(), sql, args...).Scan(&result); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return result
}

func TestDatabasesAreSeparateAndUnprivileged(t *testing.T) {
	for i := range 4 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			conn := connect(t, Database(t))
			execute(t, conn, "CREATE SCHEMA millrace") // fails in a database that is shared
			if value[bool](t, conn, "SELECT rolsuper OR rolcreatedb OR rolcreaterole FROM pg_roles WHERE rolname = current_user") {
				t.Error("the role has special rights")
			}
			if got := value[string](t, conn, "SHOW max_connections"); got != "400" {
				t.Errorf("max_connections is %s", got)
			}
		})
	}
}

func TestDatabaseIsDroppedDespiteOpenConnections(t *testing.T) {
	var name string
	t.Run("user", func(user *testing.T) {
		name = value[string](t, connect(t, Database(user)), "SELECT current_database()")
	})
	if value[bool](t, connect(t, Database(t)), "SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)", name) {
		t.Errorf("%s outlived its test", name)
	}
}

func TestServerEndsWithAKilledTestBinary(t *testing.T) {
	if os.Getenv(victimVariable) != "" {
		fmt.Println(Database(t))
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	temp := t.TempDir()
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), victimVariable+"=1", "TMPDIR="+temp)
	input, err := victim.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	output, err := victim.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	url, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	conn := connect(t, strings.TrimSpace(url))
	if err := victim.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = victim.Wait() // it reports the kill

	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		left, err := os.ReadDir(temp)
		if err == nil && len(left) == 0 {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("left behind: %v, %v", left, err)
		}
	}
	if conn.Ping(t.Context()) == nil {
		t.Error("the server still answers")
	}
}
