package outbox

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/pgtest"
)

func TestAConnectionThatEndsInMidStatementIsAnOutage(t *testing.T) {
	conn := must(pgconn.Connect(t.Context(), pgtest.Database(t)))(t)
	results := conn.Exec(t.Context(), `SELECT`)
	conn.Close(t.Context())
	if _, err := results.ReadAll(); !errors.Is(err, pgconn.ErrConnClosed) || pgconn.SafeToRetry(err) || !IsOutage(err) {
		t.Errorf("got %v, which is an outage: %t", err, IsOutage(err))
	}
}

func TestASessionThatTheServerEndsForIdlingIsAnOutage(t *testing.T) {
	conn := must(pgconn.Connect(t.Context(), pgtest.Database(t)))(t)
	defer conn.Close(t.Context())
	must(conn.Exec(t.Context(), `SET idle_in_transaction_session_timeout = 1; BEGIN`).ReadAll())(t)
	if err := conn.WaitForNotification(t.Context()); sqlState(err) != idleTooLong || !IsOutage(err) {
		t.Errorf("got %v, which is an outage: %t", err, IsOutage(err))
	}
}
