package migrations

import (
	"io/fs"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func connect(t *testing.T, url string) *pgxpool.Pool {
	t.Helper()
	pool, err := pgxpool.New(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	return pool
}

func execute(t *testing.T, pool *pgxpool.Pool, sql string) {
	t.Helper()
	if _, err := pool.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
}

func TestNodesThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	for _, isolation := range []string{"read committed", "serializable"} {
		t.Run(isolation, func(t *testing.T) {
			url := pgtest.Database(t)
			pool := connect(t, url)
			execute(t, pool, `ALTER ROLE CURRENT_USER SET default_transaction_isolation = '`+isolation+`'`)
			var nodes sync.WaitGroup
			for range 4 {
				own := connect(t, url)
				nodes.Go(func() {
					if err := Apply(t.Context(), own); err != nil {
						t.Error(err)
					}
				})
			}
			nodes.Wait()
			var runs, elsewhere int
			err := pool.QueryRow(t.Context(), `
				SELECT (SELECT count(*) FROM millrace.migrations WHERE version_id > 0),
				       (SELECT count(*) FROM pg_tables WHERE tableowner = current_user AND schemaname <> 'millrace')`).Scan(&runs, &elsewhere)
			if known, _ := fs.Glob(files, "*.sql"); err != nil || runs != len(known) || elsewhere != 0 {
				t.Errorf("%d runs of %d migrations, %d tables outside the schema, error %v", runs, len(known), elsewhere, err)
			}
		})
	}
}

func TestASchemaMadeBeforehandNeedsNoRightToCreateOne(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.Database(t))
	execute(t, pool, `CREATE SCHEMA millrace; REVOKE CREATE ON DATABASE `+pool.Config().ConnConfig.Database+` FROM CURRENT_USER`)
	if err := Apply(t.Context(), pool); err != nil {
		t.Error(err)
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.Database(t))
	if err := Apply(t.Context(), pool); err != nil {
		t.Fatal(err)
	}
	execute(t, pool, `INSERT INTO millrace.migrations (version_id, is_applied) VALUES (9999, true)`)
	if err := Apply(t.Context(), pool); err == nil || !strings.Contains(err.Error(), "9999") || !strings.Contains(err.Error(), "upgrade Millrace") {
		t.Errorf("the error is %v", err)
	}
}
