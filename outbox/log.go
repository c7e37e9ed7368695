// Package outbox is the event log: it appends to it, publishes it and reads it,
// and leases out the right to decide.
package outbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
)

const (
	connectTimeout       = 3 * time.Second
	headSQL              = `(SELECT coalesce(max(last), 0) FROM millrace.heads)`
	serializationFailure = "40001"
	// readOnlyServer is what a write gets, after a failover, on a connection to the old primary.
	readOnlyServer = "25006"
	// idleTooLong ends the session of a node that froze in a transaction.
	idleTooLong = "25P03"
)

// Log is the event log of one database.
type Log struct {
	pool    *pgxpool.Pool
	witness atomic.Pointer[chan<- Commit]
}

// New uses a pool on a migrated database.
func New(pool *pgxpool.Pool) *Log { return &Log{pool: pool} }

// Pool is the log's connections.
func (l *Log) Pool() *pgxpool.Pool { return l.pool }

// Connect opens a pool of at most size connections to a writable server. It
// connects on first use.
func Connect(ctx context.Context, url string, size int32) (*pgxpool.Pool, error) {
	config, err := poolConfig(url, size)
	if err != nil {
		return nil, err
	}
	return pgxpool.NewWithConfig(ctx, config)
}

func poolConfig(url string, size int32) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's own text quotes the URL, and cannot always find the password in a malformed one.
		return nil, errors.New("the database URL is not valid: write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, with special characters percent-encoded")
	}
	config.MaxConns = size
	adaptToPooler(config)
	config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "millrace"
	}
	return config, nil
}

// Head is the position of the last event.
func (l *Log) Head(ctx context.Context) (domain.Position, error) {
	var head domain.Position
	if err := l.pool.QueryRow(ctx, `SELECT `+headSQL).Scan(&head); err != nil {
		return 0, fmt.Errorf("read the log's head: %w", err)
	}
	return head, nil
}

// Maintain adds partitions ahead of the head, and forgets appends too old to be sent again and errands that nobody waits for.
func (l *Log) Maintain(ctx context.Context) error {
	if _, err := l.pool.Exec(ctx, `SELECT millrace.add_partitions()`); err != nil {
		return fmt.Errorf("add partitions to the log: %w", err)
	}
	_, err := l.pool.Exec(ctx, `
		DELETE FROM millrace.heads WHERE last < (
			SELECT min(last) FROM millrace.heads
			WHERE time > (SELECT time FROM millrace.heads ORDER BY last DESC LIMIT 1) - interval '1 hour')`)
	if err != nil {
		return fmt.Errorf("prune the log's heads: %w", err)
	}
	if _, err := l.pool.Exec(ctx, `DELETE FROM millrace.errands WHERE asked < now() - $1::interval`, 2*errandLife); err != nil {
		return fmt.Errorf("prune errands: %w", err)
	}
	return nil
}

// IsOutage reports whether an error says that the database is away, rather than that it refused a statement.
func IsOutage(err error) bool {
	if state := sqlState(err); state != "" {
		return state == readOnlyServer || state == idleTooLong || slices.Contains([]string{"08", "53", "57"}, state[:2])
	}
	_, unreachable := errors.AsType[*pgconn.ConnectError](err)
	_, broken := errors.AsType[net.Error](err)
	ended := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, pgconn.ErrConnClosed)
	return unreachable || broken || ended || errors.Is(err, ErrUnavailable) || pgconn.SafeToRetry(err)
}

// sqlState is the code of an error that the server reported, or empty.
func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// sleep waits, and reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
