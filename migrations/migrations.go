// Package migrations creates and upgrades the millrace schema.
package migrations

import (
	"context"
	"embed"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

//go:embed *.sql
var files embed.FS

// Apply brings the schema up to date. Nodes that start together take turns.
// The pool must allow two connections.
func Apply(ctx context.Context, pool *pgxpool.Pool) error {
	// A transaction's lock, unlike goose's session lock, also holds behind PgBouncer.
	err := pgx.BeginFunc(ctx, pool, func(lock pgx.Tx) error {
		if _, err := lock.Exec(ctx, `SELECT pg_advisory_xact_lock(1296649292, 0)`); err != nil {
			return err
		}
		if err := prepare(ctx, pool); err != nil {
			return err
		}
		return upgrade(ctx, pool)
	})
	if err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return nil
}

func prepare(ctx context.Context, pool *pgxpool.Pool) error {
	var (
		encoding  string
		hasSchema bool
	)
	err := pool.QueryRow(ctx, `SELECT current_setting('server_encoding'), to_regnamespace('millrace') IS NOT NULL`).Scan(&encoding, &hasSchema)
	switch {
	case err != nil:
		return err
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return fmt.Errorf("its encoding is %s, which cannot hold every id: create it with ENCODING 'UTF8'", encoding)
	case !hasSchema: // IF NOT EXISTS would need the right to create schemas even so
		_, err = pool.Exec(ctx, `CREATE SCHEMA millrace`)
	}
	return err
}

func upgrade(ctx context.Context, pool *pgxpool.Pool) error {
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files, goose.WithTableName("millrace.migrations"))
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("its schema is version %d, and this Millrace knows only %d: upgrade Millrace", stored, known)
	}
	_, err = provider.Up(ctx)
	return err
}
