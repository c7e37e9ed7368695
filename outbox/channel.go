package outbox

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
)

const appendSQL = `CALL millrace.append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)`

// channel keeps one connection from append to append, whose server process has the log's pages at hand.
type channel struct {
	*Log
	conn *pgxpool.Conn // nil until it is needed
}

func (c *channel) release() {
	if c.conn != nil {
		c.conn.Release()
		c.conn = nil
	}
}

// call runs millrace.append on arguments that are in the binary wire format already.
func (c *channel) call(ctx context.Context, arguments [][]byte) (first domain.Position, at time.Time, altered bool, err error) {
	if c.conn == nil {
		if c.conn, err = c.pool.Acquire(ctx); err != nil {
			return first, at, altered, err
		}
	}
	result := execAppend(ctx, c.conn.Conn(), arguments)
	if err = result.Err; err == nil {
		err = pgx.ScanRow(c.conn.Conn().TypeMap(), result.FieldDescriptions, result.Rows[0], &first, &at, &altered)
	}
	if err != nil || altered { // reading the verdicts may need the pool's only connection
		c.release()
	}
	return first, at, altered, err
}

func execAppend(ctx context.Context, conn *pgx.Conn, arguments [][]byte) *pgconn.Result {
	allBinary := []int16{pgx.BinaryFormatCode}
	if behindPooler(conn) {
		makeRoom(conn.PgConn(), arguments)
		return conn.PgConn().ExecParams(ctx, appendSQL, arguments, nil, allBinary, allBinary).Read()
	}
	statement, err := conn.Prepare(ctx, appendSQL, appendSQL)
	if err != nil {
		return &pgconn.Result{Err: err}
	}
	makeRoom(conn.PgConn(), arguments)
	return conn.PgConn().ExecPrepared(ctx, statement.Name, arguments, allBinary, allBinary).Read()
}

// room is a message of no bytes, which moves pgx's write buffer into one that is large enough for what follows. pgx
// drops its own after every write of a kilobyte, and growing it again was a third of all that the hub allocated.
type room struct {
	pgproto3.FrontendMessage
	buffer []byte
}

func (r *room) Encode(pending []byte) ([]byte, error) { return append(r.buffer[:0], pending...), nil }

const (
	roomKey = "millrace.room"
	// keptRoom is the largest buffer that stays with its connection.
	keptRoom = 2 << 20
)

func makeRoom(conn *pgconn.PgConn, arguments [][]byte) {
	size := 1 << 10 // for all but the arguments
	for _, argument := range arguments {
		size += len(argument)
	}
	kept, _ := conn.CustomData()[roomKey].(*room)
	if kept == nil || size > keptRoom {
		kept = new(room)
	}
	if kept.buffer = slices.Grow(kept.buffer, size); size <= keptRoom {
		conn.CustomData()[roomKey] = kept
	}
	conn.Frontend().Send(kept)
}
