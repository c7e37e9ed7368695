package backends

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/internal/config"
)

// spareConnections serve what no gate counts, such as loading a lookup.
const spareConnections = 2

// database calls a PostgreSQL backend. It keeps nothing in a session, so a pooler in transaction mode will do.
type database struct {
	peer
	pool *pgxpool.Pool
}

func newDatabase(backend *config.Backend, p peer) (driver, error) {
	settings, err := pgxpool.ParseConfig(backend.URL.Reveal())
	if err != nil { // err would quote the URL
		return nil, errors.New("url is not a valid PostgreSQL address: check its parameters, and the files that they name")
	}
	settings.MaxConns = int32(min(backend.MaxCalls, math.MaxInt16) + spareConnections)
	settings.MaxConnIdleTime = idleLife
	conn := settings.ConnConfig
	conn.DefaultQueryExecMode, conn.MaxProtocolMessageBodyLen = pgx.QueryExecModeExec, MaxReply
	conn.RuntimeParams["client_encoding"], conn.RuntimeParams["DateStyle"] = "UTF8", "ISO"
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "millrace"
	}
	if conn.ConnectTimeout == 0 { // the pool goes on connecting after a call has given up
		conn.ConnectTimeout = backend.Timeout
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), settings)
	return &database{peer: p, pool: pool}, err
}

func (d *database) close() { d.pool.Close() }

func (d *database) check(ctx context.Context) *Failure {
	if err := d.pool.Ping(ctx); err != nil {
		return d.notConnected(err)
	}
	return nil
}

func (d *database) call(ctx context.Context, request *Request) Result {
	t := &transaction{request: request}
	if err := t.bind(); err != nil {
		return Result{Failure: badRequest("The parameters are not a JSON object.")}
	}
	result := d.try(ctx, t)
	if t.stale && ctx.Err() == nil { // the server has closed this idle connection, and so most likely the others
		d.pool.Reset()
		result = d.try(ctx, t)
	}
	return result
}

func (d *database) try(ctx context.Context, t *transaction) Result {
	conn, err := d.pool.Acquire(ctx)
	if err != nil {
		return Result{Failure: d.notConnected(err)}
	}
	defer conn.Release() // which closes one that is left in a transaction
	t.conn = conn.Conn()
	if err := t.begin(ctx); err != nil {
		t.stale = t.conn.IsClosed()
		return Result{Failure: d.notConnected(err)}
	}
	result, err := t.run(ctx)
	if err == nil {
		return result
	}
	if !t.conn.IsClosed() {
		// Above read committed, the copy that waited for another cannot see its key until it has a new snapshot.
		if first, found, again := t.rollBackAndRecall(ctx); again == nil && found {
			return first
		}
	}
	if sqlState(err) == stateReadOnly { // after a failover, new connections may reach the new primary
		d.pool.Reset()
	}
	return d.failed(ctx, err, t.stage)
}

// bind gives every parameter as text, for the server to read as the type that its place needs.
func (t *transaction) bind() error {
	var params map[string]json.RawMessage
	if len(t.request.Body) > 0 {
		if err := json.Unmarshal(t.request.Body, &params); err != nil {
			return err
		}
	}
	var names []string
	t.statement, names = config.BindNames(t.request.Fields.Get("statement"), slices.Collect(maps.Keys(params)))
	for _, name := range names {
		value := []byte(params[name])
		switch {
		case string(value) == "null":
			value = nil
		case bytes.HasPrefix(value, []byte(`"`)):
			var text string
			if err := json.Unmarshal(value, &text); err != nil {
				return err
			}
			value = append([]byte{}, text...) // never nil, which is NULL
		}
		t.values = append(t.values, value)
	}
	return nil
}
