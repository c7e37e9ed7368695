package recovery

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/postgres"
)

// dataFolder is a place for a private PostgreSQL, which is stopped at the end even if its hub was killed.
func dataFolder(t *testing.T) string {
	t.Helper()
	data := filepath.Join(t.TempDir(), "my data")
	t.Cleanup(func() {
		if _, err := os.Stat(data); err != nil || !t.Failed() {
			return
		}
		server, err := postgres.Start(context.Background(), postgres.Options{DataDir: data, Log: slog.New(slog.DiscardHandler)})
		if err == nil {
			err = server.Stop(context.Background())
		}
		if err != nil {
			t.Log(err)
		}
	})
	return data
}

func TestThePrivateDatabaseOutlivesItsHub(t *testing.T) {
	t.Parallel()
	erp, data := hubtest.NewBackend(t, nil), dataFolder(t)
	hub := hubtest.New(t, ordersTo(erp))
	hub.Database, hub.Args = "", []string{"--data", data}
	hub.Start()
	done, parked := hub.Send("orders", `{"n":1}`), hub.Send("orders", `{"n":3}`)
	hub.AwaitState(done, domain.Completed)

	second := hubtest.Run(t, hubtest.Command(t, "serve", "--config", hub.ConfigFile, "--data", data, "--listen", "127.0.0.1:0"))
	if second.ExitCode != 1 || !strings.Contains(second.Stderr, data) || !strings.Contains(second.Stderr, "--data") || !isReady(hub) {
		t.Errorf("a second hub on the folder ended with %+v", second)
	}

	hub.Kill()
	hub.Start()
	if again := hub.Send("orders", `{"n":1}`); again != done {
		t.Errorf("after a crash a resend is message %d, want %d", again, done)
	}
	hub.Stop()
	hub.Start()
	hub.Send("orders", `{"n":2}`)
	hub.AwaitState(parked, domain.Completed)
	if calls := erp.Calls(); len(calls) != 3 {
		t.Errorf("the backend got %v", calls)
	}
	wholeLog(t, hub)
	hub.Stop()
}
