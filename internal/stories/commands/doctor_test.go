package commands_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"millrace/internal/hubtest"
	"millrace/internal/pgtest"
)

func TestDoctorGivesCauseAndFix(t *testing.T) {
	t.Parallel()
	sh, database := newShell(t), pgtest.Database(t)
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if call.Header.Get("Authorization") != "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	sh.write("millrace.yaml", flowTo(erp.URL, ""))
	sh.run("doctor", "--database", database).says("ok database encoding UTF8", "none yet", "ok backend erp").omits("FAIL")
	conn, err := pgx.Connect(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	execute := func(sql string) {
		t.Helper()
		if _, err := conn.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}

	sh.write("token.yaml", "backends: {erp: {headers: {Authorization: Bearer hunter2}}}")
	sh.exits(1, "doctor", "--database", database, "--config", "millrace.yaml", "--config", "token.yaml").
		says("FAIL backend erp", "401", "fix:", "1 of 6 checks failed").omits("hunter2")

	absent, _ := url.Parse(database)
	absent.Path, absent.User = "/absent", url.UserPassword(absent.User.Username(), "hunter2")
	sh.exits(1, "doctor", "--database", absent.String()).says("FAIL database", "CREATE DATABASE").omits("hunter2")

	name := conn.Config().Database
	execute("REVOKE CREATE ON DATABASE " + name + " FROM CURRENT_USER")
	sh.exits(1, "doctor", "--database", database).says("FAIL database rights", "CREATE SCHEMA millrace")
	execute("GRANT CREATE ON DATABASE " + name + " TO CURRENT_USER")

	execute("CREATE SCHEMA millrace") // which fails if the doctor has migrated
	execute("CREATE TABLE millrace.migrations AS SELECT 9999 AS version_id")
	sh.exits(1, "doctor", "--database", database).says("version 9999", "Upgrade Millrace")

	execute("ALTER DATABASE " + name + " SET default_transaction_read_only = on")
	sh.exits(1, "doctor", "--database", database, "--json").says(`"ok":false,"detail":"it is read-only"`)
}

func TestDoctorOnThePrivateDatabase(t *testing.T) {
	t.Parallel()
	hub := hubtest.New(t, flowTo(hubtest.NewBackend(t, nil).URL, ""))
	sh := shell{t: t, folder: hub.Folder}
	sh.run("doctor").says("has no data yet", "ok database version")
	if _, err := os.Stat(filepath.Join(hub.Folder, "millrace-data")); err == nil {
		t.Error("the doctor made the data folder")
	}

	hub.Database = ""
	hub.Start()
	func() {
		defer hub.Stop() // a killed hub would leave its PostgreSQL running
		sh.run("doctor").says("whose PostgreSQL is running", "which is current")
		hub.Send("orders", "{}")
		hub.AwaitCompleted("orders", 1)
	}()
	sh.run("doctor").says("with no hub running", "which is current")
}
