package outbox

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// throughPooler marks a connection whose transactions may each run in another session of the server.
const throughPooler = "millrace.pooler"

// adaptToPooler has a pool stop naming its statements once it finds that it is behind a pooler such as PgBouncer,
// where a name outlives the transaction in somebody else's session. A pooler shows by making up its own process ids.
func adaptToPooler(config *pgxpool.Config) {
	var found atomic.Bool
	config.BeforeConnect = func(_ context.Context, next *pgx.ConnConfig) error {
		if found.Load() && next.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
			next.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		}
		return nil
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		var pid uint32
		if err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid); err != nil {
			return fmt.Errorf("look for a pooler: %w", err)
		}
		if pid == conn.PgConn().PID() {
			return nil
		}
		found.Store(true)
		conn.PgConn().CustomData()[throughPooler] = true
		if conn.Config().DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
			return conn.Close(ctx) // its mode is fixed, so the pool must make another
		}
		return nil
	}
	config.PrepareConn = func(_ context.Context, conn *pgx.Conn) (bool, error) { return !conn.IsClosed(), nil }
}

func behindPooler(conn *pgx.Conn) bool { return conn.PgConn().CustomData()[throughPooler] != nil }
