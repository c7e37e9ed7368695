package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	databaseTimeout = 15 * time.Second
	oldestMajor     = 14
)

// Database examines a PostgreSQL without writing to it.
type Database struct {
	// Connect opens a pool as the hub does.
	Connect func(ctx context.Context, url string, size int32) (*pgxpool.Pool, error)
	// Schema is the newest version of the tables that this build knows.
	Schema int64
}

// At checks the database at a URL.
func (d Database) At(ctx context.Context, url string) []Finding {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	pool, err := d.Connect(ctx, url, 1)
	if err != nil {
		return []Finding{Fail("database", err.Error(), "Correct --database.")}
	}
	defer pool.Close()
	var s server
	if err := s.read(ctx, pool); err != nil {
		return []Finding{unreachable(err)}
	}
	reached := Pass("database", fmt.Sprintf("reached %s as %s, and it takes writes", s.database, s.user))
	findings := []Finding{reached, s.versionFinding(), s.encodingFinding(), s.rightsFinding()}
	if s.rightsFinding().OK {
		findings = append(findings, d.schemaFinding(ctx, pool, s))
	}
	return findings
}

func unreachable(err error) Finding {
	cause := strings.Join(strings.Fields(err.Error()), " ")
	fix := "Check that PostgreSQL is running, and the host, port and sslmode in --database."
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case errors.Is(err, pgconn.ErrReadOnlyConnection):
		cause, fix = "it is read-only", "Point --database at the primary, or turn off default_transaction_read_only for this user."
	case !refused:
	case strings.HasPrefix(refusal.Code, "28"):
		cause, fix = refusal.Message, "Check the user and password in --database, and the server's pg_hba.conf."
	case refusal.Code == "3D000":
		cause, fix = refusal.Message, "Create it with CREATE DATABASE … ENCODING 'UTF8', or correct its name in --database."
	case refusal.Code == "42501":
		cause, fix = refusal.Message, "Have the database's owner GRANT CONNECT on it to this user."
	case refusal.Code == "53300":
		cause, fix = refusal.Message, "Raise max_connections or the user's CONNECTION LIMIT, or close idle connections."
	}
	return Fail("database", cause, fix)
}

// server is what the catalogue says.
type server struct {
	database, user, encoding string
	major                    int
	hasSchema, mayCreate     bool
	migrated                 bool
	foreignTables            int
}

func (s *server) read(ctx context.Context, pool *pgxpool.Pool) error {
	return pool.QueryRow(ctx, `
		SELECT current_database(), current_user, current_setting('server_encoding'), current_setting('server_version_num')::int / 10000,
			n.oid IS NOT NULL,
			coalesce(has_schema_privilege(n.oid, 'CREATE') AND has_schema_privilege(n.oid, 'USAGE'), has_database_privilege(current_database(), 'CREATE')),
			EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'migrations'),
			(SELECT count(*) FROM pg_class WHERE relnamespace = n.oid AND relkind IN ('r', 'p') AND NOT pg_has_role(relowner, 'USAGE'))
		FROM (SELECT) one LEFT JOIN pg_namespace n ON nspname = 'millrace'`,
	).Scan(&s.database, &s.user, &s.encoding, &s.major, &s.hasSchema, &s.mayCreate, &s.migrated, &s.foreignTables)
}

func (s server) versionFinding() Finding {
	const subject = "database version"
	if s.major < oldestMajor {
		return Fail(subject, fmt.Sprintf("PostgreSQL %d is too old", s.major), fmt.Sprintf("Upgrade it to %d or later.", oldestMajor))
	}
	return Pass(subject, fmt.Sprint("PostgreSQL ", s.major))
}

func (s server) encodingFinding() Finding {
	const subject = "database encoding"
	if s.encoding != "UTF8" && s.encoding != "SQL_ASCII" {
		return Fail(subject, s.encoding+" cannot hold every id", "Create a database with ENCODING 'UTF8'.")
	}
	return Pass(subject, s.encoding)
}

func (s server) rightsFinding() Finding {
	const subject = "database rights"
	user := pgx.Identifier{s.user}.Sanitize()
	switch {
	case !s.mayCreate && s.hasSchema:
		return Fail(subject, s.user+" cannot create tables in the schema millrace", "As its owner, run: GRANT USAGE, CREATE ON SCHEMA millrace TO "+user)
	case !s.mayCreate:
		return Fail(subject, s.user+" cannot create the schema millrace", "As the database's owner, run: CREATE SCHEMA millrace AUTHORIZATION "+user)
	case s.foreignTables > 0:
		return Fail(subject, fmt.Sprintf("%d tables in the schema millrace belong to another user", s.foreignTables), "Connect as their owner, or GRANT that role TO "+user)
	default:
		return Pass(subject, s.user+" can create and change the hub's tables")
	}
}

func (d Database) schemaFinding(ctx context.Context, pool *pgxpool.Pool, s server) Finding {
	const subject = "database tables"
	if !s.migrated {
		return Pass(subject, "none yet; the hub creates them when it starts")
	}
	var stored int64
	switch err := pool.QueryRow(ctx, `SELECT coalesce(max(version_id), 0) FROM millrace.migrations`).Scan(&stored); {
	case err != nil:
		return Fail(subject, "cannot read their version: "+err.Error(), "Give the hub a database in which nothing else uses the schema millrace.")
	case stored > d.Schema:
		return Fail(subject, fmt.Sprintf("they are version %d, and this Millrace knows only %d", stored, d.Schema), "Upgrade Millrace.")
	case stored < d.Schema:
		return Pass(subject, fmt.Sprintf("version %d; the hub upgrades them to %d when it starts", stored, d.Schema))
	default:
		return Pass(subject, fmt.Sprintf("version %d, which is current", stored))
	}
}
