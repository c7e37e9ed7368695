package sources

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"
)

// bookmark keeps a source's place in the hub's database. It is moved after the commit, so
// it may lag; what is then read again is known by its key. T's JSON is a stored format.
type bookmark[T any] struct {
	setup   Setup
	reading string
}

func (b bookmark[T]) load(ctx context.Context) (place T, found bool, err error) {
	err = b.setup.Pool.QueryRow(ctx, `SELECT place FROM millrace.source_places WHERE source = $1 AND reading = $2`,
		b.setup.Source.Name, b.reading).Scan(&place)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return place, false, HubError{err}
	}
	return place, err == nil, nil
}

// save also forgets what the source read before, so that going back to that starts afresh too.
func (b bookmark[T]) save(ctx context.Context, place T) error {
	text, err := json.Marshal(place)
	if err == nil {
		_, err = b.setup.Pool.Exec(ctx, `
			WITH earlier AS (DELETE FROM millrace.source_places WHERE source = $1 AND reading <> $2)
			INSERT INTO millrace.source_places VALUES ($1, $2, $3::text::jsonb)
			ON CONFLICT (source, reading) DO UPDATE SET place = excluded.place`,
			b.setup.Source.Name, b.reading, string(text))
	}
	if err != nil {
		return HubError{err}
	}
	return nil
}
