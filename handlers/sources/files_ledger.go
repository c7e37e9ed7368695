package sources

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// sequelMark, in a lineage, follows that of the file which has the header.
const sequelMark = "+"

// version is one content of one name, as millrace.source_files has it.
type version struct {
	name, lineage, archived string
	digest                  []byte
	size                    int64
	records                 int64 // so many need not be read again
	finished                bool  // every record is known to have become a message
	watched                 bool
	resumed                 bool          // its reading began before an interruption
	age                     time.Duration // when it was read from the ledger
}

func (v *version) exists() bool { return v != nil && v.digest != nil }

// key names a record by its line, or in JSON and XML by its place; zero is the file as a whole. It is part of the stored format.
func (v *version) key(n int64) string {
	return v.name + "@" + v.lineage + ":" + strconv.FormatInt(n, 10)
}

// ledger is what one source has taken of each file. Names are bytes there, since a file's need not be UTF-8.
type ledger struct {
	pool   *pgxpool.Pool
	source string
}

const selectVersions = `
	SELECT name, lineage, archived, digest, size, records, finished, watched, now() - seen
	FROM millrace.source_files WHERE source = $1 AND `

func scanVersion(row pgx.CollectableRow) (*version, error) {
	var (
		v              version
		name, archived []byte
	)
	err := row.Scan(&name, &v.lineage, &archived, &v.digest, &v.size, &v.records, &v.finished, &v.watched, &v.age)
	v.name, v.archived = string(name), string(archived)
	return &v, err
}

// latest returns a version that does not exist if there is none.
func (l ledger) latest(ctx context.Context, name, condition string, args ...any) (*version, error) {
	rows, _ := l.pool.Query(ctx, selectVersions+`name = $2 AND `+condition+` ORDER BY seen DESC LIMIT 1`, append([]any{l.source, []byte(name)}, args...)...)
	v, err := pgx.CollectOneRow(rows, scanVersion)
	if errors.Is(err, pgx.ErrNoRows) {
		return new(version), nil
	}
	return v, l.failed("read", err)
}

func (l ledger) last(ctx context.Context, name string) (*version, error) {
	return l.latest(ctx, name, `true`)
}

func (l ledger) find(ctx context.Context, name string, digest []byte) (*version, error) {
	return l.latest(ctx, name, `digest = $3`, digest)
}

func (l ledger) archivedAs(ctx context.Context, name, lineage string) (*version, error) {
	return l.latest(ctx, name, `lineage = $3 AND archived <> ''`, lineage)
}

// watched has the longest version of each archived file that is still looked at.
func (l ledger) watched(ctx context.Context) (map[string]*watch, error) {
	rows, _ := l.pool.Query(ctx, selectVersions+`watched ORDER BY seen`, l.source)
	versions, err := pgx.CollectRows(rows, scanVersion)
	watched := map[string]*watch{}
	for _, v := range versions {
		watched[v.archived] = &watch{version: v, since: time.Now().Add(-v.age)}
	}
	return watched, l.failed("read", err)
}

func (l ledger) save(ctx context.Context, v *version) error {
	_, err := l.pool.Exec(ctx, `
		INSERT INTO millrace.source_files (source, name, digest, size, lineage, records, finished, archived, watched)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (source, name, digest) DO UPDATE
		SET records = $6, finished = $7, archived = $8, watched = $9, seen = now()`,
		l.source, []byte(v.name), v.digest, v.size, v.lineage, v.records, v.finished, []byte(v.archived), v.watched)
	return l.failed("write", err)
}

func (l ledger) unwatch(ctx context.Context, archived string) error {
	_, err := l.pool.Exec(ctx, `UPDATE millrace.source_files SET watched = false WHERE source = $1 AND watched AND archived = $2`, l.source, []byte(archived))
	return l.failed("write", err)
}

func (l ledger) failed(action string, err error) error {
	if err == nil {
		return nil
	}
	return HubError{fmt.Errorf("%s the files of source %s: %w", action, l.source, err)}
}
