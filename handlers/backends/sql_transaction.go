package backends

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
)

// createCalls is a stored format: it lives in users' databases, and docs/backends.md gives it to their owners.
const createCalls = `CREATE TABLE IF NOT EXISTS millrace_calls (
	key     text PRIMARY KEY,
	at      timestamptz NOT NULL DEFAULT now(),
	reply   bytea,
	changed text[],
	undone  boolean NOT NULL DEFAULT false
)`

// stage is how far a transaction has got, which decides what an error means.
type stage int

const (
	stageKeys stage = iota // the hub's own statements on millrace_calls
	stageStatement
	stageCommit
)

// transaction is one call to a database. A statement that writes commits together with its key and its reply.
type transaction struct {
	request   *Request
	statement string
	values    [][]byte

	conn    *pgx.Conn
	stage   stage
	stale   bool // the connection was dead before anything was asked of it
	hasKeys bool // millrace_calls is there, and this account can use it
}

// keysUsable reads pg_class itself: to_regclass could answer from a cache that predates the wait for the lock.
const keysUsable = `SELECT current_setting('transaction_read_only') = 'off' AND EXISTS (
	SELECT FROM pg_class WHERE relname = 'millrace_calls' AND pg_table_is_visible(oid)
		AND has_table_privilege(oid, 'SELECT') AND has_table_privilege(oid, 'INSERT') AND has_table_privilege(oid, 'UPDATE'))`

// begin has the server give up just before the hub would, so that a slow statement ends with a known outcome, and a
// frozen hub holds no lock for long.
func (t *transaction) begin(ctx context.Context) error {
	deadline, _ := ctx.Deadline()
	limit := strconv.FormatInt(min(max(time.Until(deadline)*9/10, time.Millisecond), 24*time.Hour).Milliseconds(), 10)
	begin := "BEGIN"
	if t.request.Key == "" {
		begin += " READ ONLY"
	}
	_, err := t.conn.PgConn().Exec(ctx, begin+"; SET LOCAL statement_timeout = "+limit+"; SET LOCAL idle_in_transaction_session_timeout = "+limit).ReadAll()
	return err
}

func (t *transaction) run(ctx context.Context) (Result, error) {
	if err := t.takeTurn(ctx); err != nil {
		return Result{}, err
	}
	result, found, err := t.recall(ctx)
	if err == nil && !found {
		result, err = t.perform(ctx)
	}
	if err != nil {
		return result, err
	}
	t.stage = stageCommit
	_, err = t.conn.Exec(ctx, "COMMIT")
	return result, err
}

// takeTurn waits for any other copy of the call, and keeps a call and its compensation apart.
func (t *transaction) takeTurn(ctx context.Context) error {
	if t.request.Key == "" {
		return nil
	}
	var batch pgx.Batch
	batch.Queue(`SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, cmp.Or(t.request.Undoes, t.request.Key))
	batch.Queue(keysUsable).QueryRow(func(row pgx.Row) error { return row.Scan(&t.hasKeys) })
	return t.conn.SendBatch(ctx, &batch).Close()
}

// recall finds the answer to a call that has been made, or undone, already.
func (t *transaction) recall(ctx context.Context) (result Result, found bool, err error) {
	if !t.hasKeys {
		return result, false, nil
	}
	result = done(nil)
	var undone bool
	err = t.conn.QueryRow(ctx, `SELECT reply, changed, undone FROM millrace_calls WHERE key = $1`, t.request.Key).Scan(&result.Body, &result.Changed, &undone)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return Result{}, false, nil
	case undone:
		return overtaken(), true, err
	default:
		return result, true, err
	}
}

func (t *transaction) rollBackAndRecall(ctx context.Context) (result Result, found bool, err error) {
	if _, err := t.conn.Exec(ctx, "ROLLBACK"); err != nil {
		return result, false, err
	}
	return t.recall(ctx)
}

func (t *transaction) perform(ctx context.Context) (Result, error) {
	result, keep := done([]byte("[]")), t.request.Undoes != ""
	wanted, err := t.inEffect(ctx)
	if err == nil && wanted {
		var wrote bool
		result, wrote, err = t.execute(ctx)
		// Where it has changed nothing this time, a copy that is still on its way might.
		keep = keep || wrote || (t.hasKeys && t.request.Unknown)
	}
	if err != nil || !keep || t.request.Key == "" {
		return result, err
	}
	return result, t.keep(ctx, result)
}

// inEffect is false for a compensation whose call never committed, or is undone already. An undo such as
// "add the amount back" would then do harm.
func (t *transaction) inEffect(ctx context.Context) (bool, error) {
	if t.request.Undoes == "" {
		return true, nil
	}
	undone, err := false, pgx.ErrNoRows
	if t.hasKeys {
		err = t.conn.QueryRow(ctx, `SELECT undone FROM millrace_calls WHERE key = $1`, t.request.Undoes).Scan(&undone)
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return !t.request.Doubted, nil
	}
	return !undone, err
}

// touched lists the tables that this transaction has locked in one way or another, through triggers and views too.
const touched = `SELECT pg_current_xact_id_if_assigned() IS NOT NULL, CASE WHEN $1::boolean THEN ARRAY(
	SELECT DISTINCT n.nspname || '.' || c.relname
	FROM pg_locks l JOIN pg_class c ON c.oid = l.relation JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE l.pid = pg_backend_pid() AND c.relkind IN ('r', 'p', 'm', 'f') AND n.nspname <> 'pg_catalog' AND c.relname <> 'millrace_calls'
		AND ($2::boolean OR l.mode NOT IN ('AccessShareLock', 'RowShareLock'))
	ORDER BY 1) END`

func (t *transaction) execute(ctx context.Context) (result Result, wrote bool, err error) {
	t.stage = stageStatement
	rows, tag, err := readRows(ctx, t.conn.PgConn(), t.statement, t.values)
	if err != nil {
		return result, false, err
	}
	t.stage, result = stageKeys, done(rows)
	reading := t.request.Key == ""
	err = t.conn.QueryRow(ctx, touched, reading || t.request.Fields.Get("refresh") == "changed", reading).Scan(&wrote, &result.Changed)
	return result, wrote || tag.Insert() || tag.Update() || tag.Delete(), err
}

func (t *transaction) keep(ctx context.Context, result Result) error {
	if !t.hasKeys {
		const create = `SELECT pg_advisory_xact_lock(hashtextextended('millrace_calls', 0)); ` + createCalls
		if _, err := t.conn.PgConn().Exec(ctx, create).ReadAll(); err != nil {
			return err
		}
		var usable bool
		if err := t.conn.QueryRow(ctx, `SELECT has_table_privilege('millrace_calls', 'SELECT') AND has_table_privilege('millrace_calls', 'UPDATE')`).Scan(&usable); err != nil || !usable {
			return cmp.Or(err, errNoKeys)
		}
	}
	var batch pgx.Batch
	batch.Queue(`INSERT INTO millrace_calls (key, reply, changed) VALUES ($1, $2, $3)`, t.request.Key, result.Body, result.Changed)
	if t.request.Undoes != "" {
		batch.Queue(`INSERT INTO millrace_calls (key, undone) VALUES ($1, true) ON CONFLICT (key) DO UPDATE SET undone = true`, t.request.Undoes)
	}
	return t.conn.SendBatch(ctx, &batch).Close()
}
