package kinds

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"millrace/handlers/backends"
	"millrace/internal/config"
)

// These tests use the client itself, since a hub cannot be made to hold a call back until after its compensation.

func clientOf(t *testing.T, settings string) backends.Client {
	file := filepath.Join(t.TempDir(), "millrace.yaml")
	must(t, os.WriteFile(file, fmt.Appendf(nil, "backends: {it: {%s}}", settings), 0o600))
	cfg, err := config.Load([]string{file}, os.LookupEnv)
	must(t, err)
	client, err := backends.Open(cfg.Backends["it"])
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

func wantStatus(t *testing.T, got backends.Result, status int) {
	t.Helper()
	if got.Status != status {
		t.Errorf("the call gives %+v (%+v), want %d", got, got.Failure, status)
	}
}

func TestALateStatementCannotFollowItsCompensation(t *testing.T) {
	t.Parallel()
	db := newShop(t, accounts)
	client := clientOf(t, fmt.Sprintf("kind: sql, url: %q", db.url))
	debit := func(key string) backends.Result {
		return client.Call(t.Context(), &backends.Request{Key: key, Fields: backends.Fields{"statement": {"UPDATE accounts SET balance = balance - 1"}}})
	}
	undo := func(key, of string) backends.Result {
		return client.Call(t.Context(), &backends.Request{
			Key: key, Undoes: of, Doubted: true, Fields: backends.Fields{"statement": {"UPDATE accounts SET balance = balance + 1"}},
		})
	}
	var racing sync.WaitGroup // the first of them also race to create the table of keys
	for i := range 20 {
		key := fmt.Sprint("race-", i)
		racing.Go(func() { debit(key) })
		racing.Go(func() { wantStatus(t, undo("undo-"+key, key), http.StatusOK) })
		racing.Go(func() { wantStatus(t, undo("again-"+key, key), http.StatusOK) })
		racing.Go(func() { debit(key) })
	}
	racing.Wait()
	wantStatus(t, undo("undo", "late"), http.StatusOK)
	wantStatus(t, debit("late"), http.StatusUnprocessableEntity)
	db.want(balance, "100.00")
}

func TestALateFileCannotFollowItsCompensation(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, p place) {
		client := clientOf(t, p.settings)
		write := func(key string) backends.Result {
			return client.Call(t.Context(), &backends.Request{Key: key, Unknown: true, Body: []byte(key), Fields: backends.Fields{"file": {key}}})
		}
		undo := func(of string) backends.Result {
			return client.Call(t.Context(), &backends.Request{Key: "undo-" + of, Undoes: of, Doubted: true, Fields: backends.Fields{"action": {"remove"}}})
		}
		var racing sync.WaitGroup
		for i := range 20 {
			key := fmt.Sprint("race-", i)
			racing.Go(func() { write(key) })
			racing.Go(func() { wantStatus(t, undo(key), http.StatusOK) })
			racing.Go(func() { write(key) })
		}
		racing.Wait()
		wantStatus(t, undo("late"), http.StatusOK)
		wantStatus(t, write("late"), http.StatusUnprocessableEntity)
		p.wantNames()
	})
}
