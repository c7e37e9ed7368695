package projections

import (
	"context"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

func (p *past) queue(batch *pgx.Batch) {
	for _, page := range p.pages {
		batch.Queue(`
			INSERT INTO millrace.journal AS j VALUES ($1, $2, $3)
			ON CONFLICT (page) DO UPDATE SET groups = j.groups || excluded.groups, backends = j.backends || excluded.backends`,
			page.index, page.groups, page.backends)
	}
	for _, change := range p.backends {
		batch.Queue(`INSERT INTO millrace.past_backends VALUES ($1, $2)`, change.position, stored(&change.backends))
	}
	for _, spent := range p.spent {
		batch.Queue(`INSERT INTO millrace.past_spent VALUES ($1, $2, $3, nullif($4, ''))`, spent.key.Flow, spent.key.Name, spent.position, spent.value)
	}
}

func (t tables) insertPastEntries(ctx context.Context, tx pgx.Tx, entries []pastEntry) error {
	columns := []string{"opened", "until", "evidence", "number", "closed", "flow", "group", "kind", "backend", "step", "cause", "record"}
	return t.copy(ctx, tx, "past_entries", columns, len(entries), func(i int) ([]any, error) {
		past := &entries[i]
		entry, cause := &past.entry, domain.MakeStorable(past.entry.Cause)
		if entry.Kind == domain.KindGap {
			cause = gapCause
		}
		record, err := stored(&entryRecord{ID: past.id, Entry: entry}).MarshalJSON()
		return []any{
			int64(entry.Opened), int64(past.until), int64(entry.Evidence), int64(past.number), past.closed,
			past.key.Flow, past.key.Name, string(entry.Kind), entry.Backend, entry.Step, cause, record,
		}, err
	})
}

// insertMarks sums the journal up at each mark that a write passes.
func (t tables) insertMarks(ctx context.Context, tx pgx.Tx, from, to domain.Position) error {
	for mark := markBefore(from) + markPositions; mark <= to; mark += markPositions {
		changed, err := t.groupsChanged(ctx, tx, mark-markPositions, mark-1)
		if err != nil {
			return err
		}
		err = t.copy(ctx, tx, "past_groups", []string{"flow", "name", "mark", "state", "line"}, len(changed), func(i int) ([]any, error) {
			line, err := unpackLine(changed[i].line)
			return []any{changed[i].flow, changed[i].name, int64(mark), string(line.state), changed[i].line}, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// markBefore is the last mark at or before a position, or zero.
func markBefore(position domain.Position) domain.Position { return position - position%markPositions }
