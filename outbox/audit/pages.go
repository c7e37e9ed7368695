package audit

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
	"millrace/outbox"
)

// Pages reads the whole log: the archive's files, and then the database. An
// empty folder stands for the one that each file was written to.
func Pages(pool *pgxpool.Pool, folder string) outbox.Pages {
	return func(ctx context.Context, after, upTo domain.Position, consume outbox.Consumer) error {
		files, err := listFiles(ctx, pool, folder)
		if err != nil {
			return err
		}
		for _, f := range files {
			if end := min(f.end.Position, upTo); after < end {
				if err := f.pages(ctx, after, end, consume); err != nil {
					return err
				}
				after = end
			}
		}
		return outbox.New(pool).Pages(ctx, after, upTo, consume)
	}
}

func (f file) pages(ctx context.Context, after, upTo domain.Position, consume outbox.Consumer) error {
	var page []domain.Event
	errHole := errors.New("hole")
	err := f.read(ctx, func(r *record) error {
		switch position := r.At(); {
		case position <= after || after == upTo: // the rest is read for the file's checksum
			return nil
		case position != after+1:
			return errHole
		}
		e, err := r.Event()
		if page, after = append(page, e), after+1; err == nil && (len(page) == pageEvents || after == upTo) {
			page, err = nil, consume(ctx, page)
		}
		return err
	})
	if errors.Is(err, errHole) || (err == nil && after < upTo) {
		return fmt.Errorf("event %d is not in the archive %s: run `millrace verify`", after+1, f.path())
	}
	return err
}
