package projections

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// Cause is the entries that have one cause.
type Cause struct {
	domain.Failure
	Flow  string
	Count int
	First domain.Number
}

// sameCause compares an entry's cause in a way that its index can serve.
func sameCause(cause string) string {
	return `hashtext(cause) = hashtext(` + cause + `) AND cause = ` + cause
}

// countCauses adds the entries opened since a position, and takes off the older ones that have closed.
func (t tables) countCauses(ctx context.Context, tx pgx.Tx, from domain.Position, changes *domain.Changes, noted []pastEntry) error {
	var closed []int64
	for _, past := range noted {
		if past.closed && past.entry.Opened <= from {
			closed = append(closed, int64(past.entry.Opened))
		}
	}
	if len(closed) == 0 &&
		!slices.ContainsFunc(changes.Messages, func(m *domain.Message) bool { return m.Entry() != nil }) &&
		!slices.ContainsFunc(changes.Groups, func(g domain.GroupSummary) bool { return g.Record.Gap != nil }) {
		return nil
	}
	batch := new(pgx.Batch)
	batch.Queue(t.sql(`
		INSERT INTO millrace.causes AS c
		SELECT sha256(convert_to(concat_ws(E'\n', flow, kind, backend, step, cause), 'UTF8')), flow, kind, backend, step, cause, sum(change)
		FROM (SELECT flow, kind, backend, step, cause, 1 AS change FROM `+new(Views).inbox(nil)+` WHERE opened > $1
		      UNION ALL
		      SELECT flow, kind, backend, step, cause, -1 FROM millrace.past_entries WHERE opened = ANY ($2) AND closed) changes
		GROUP BY flow, kind, backend, step, cause
		ON CONFLICT (key) DO UPDATE SET count = c.count + excluded.count`), from, closed)
	if len(closed) > 0 {
		batch.Queue(t.sql(`DELETE FROM millrace.causes WHERE count = 0`))
	}
	return tx.SendBatch(ctx, batch).Close()
}

// Causes groups the open entries by cause, commonest first. It gives at most limit causes.
func (v *Views) Causes(ctx context.Context, filter InboxFilter, limit int) (Page[Cause], error) {
	position, err := v.position(ctx)
	if err != nil {
		return Page[Cause]{}, fmt.Errorf("group the inbox: %w", err)
	}
	c, sql := v.causesStatement(filter, limit)
	causes, err := collect(ctx, v.pool, c, sql, func(row pgx.CollectableRow) (Cause, error) {
		var (
			cause  Cause
			text   string
			record entryRecord
		)
		if err := row.Scan(&cause.Flow, &text, &cause.Count, &cause.First, &record); err != nil {
			return cause, err
		}
		cause.Failure = record.entry().Failure
		cause.Cause = text
		return cause, nil
	})
	if err != nil {
		return Page[Cause]{}, fmt.Errorf("group the inbox: %w", err)
	}
	return Page[Cause]{Items: causes, Position: position}, nil
}

// causesStatement reads the counts that are kept, unless the filter or the moment calls for counting afresh.
func (v *Views) causesStatement(filter InboxFilter, limit int) (*conditions, string) {
	const columns = `SELECT c.flow, c.cause, c.count, sample.number, sample.record FROM `
	if v.asOf == nil && filter.Group == "" && filter.UpTo == 0 {
		c := filter.ofCause(&conditions{clauses: []string{"count > 0"}})
		// Each side has its own LIMIT, so that only gaps are looked for among the groups.
		return c, columns + `(SELECT * FROM millrace.causes` + c.where() + ` ORDER BY count DESC, key LIMIT ` + c.parameter(limit) + `) c
			CROSS JOIN LATERAL (
				(SELECT opened, number, record FROM millrace.messages
				 WHERE c.kind <> 'gap' AND opened IS NOT NULL AND flow = c.flow AND ` + sameCause("c.cause") + `
				   AND (kind, backend, step) = (c.kind, c.backend, c.step) ORDER BY opened LIMIT 1)
				UNION ALL
				(SELECT gap_opened, lowest, record FROM millrace.groups
				 WHERE c.kind = 'gap' AND gap_opened IS NOT NULL AND flow = c.flow ORDER BY gap_opened LIMIT 1)) sample
			ORDER BY c.count DESC, sample.opened`
	}
	c := filter.conditions(0)
	inbox := v.inbox(c)
	return c, columns + `(SELECT flow, cause, count(*), min(opened) AS first FROM ` + inbox + c.where() + `
		      GROUP BY flow, kind, backend, step, cause ORDER BY 3 DESC, 4 LIMIT ` + c.parameter(limit) + `) c
		CROSS JOIN LATERAL (SELECT number, record FROM ` + inbox + ` WHERE opened = c.first LIMIT 1) sample
		ORDER BY c.count DESC, c.first`
}

// InboxSize counts the open entries.
func (v *Views) InboxSize(ctx context.Context) (size int, err error) {
	if err := v.pool.QueryRow(ctx, `SELECT coalesce(sum(count), 0)::bigint FROM millrace.causes`).Scan(&size); err != nil {
		return 0, fmt.Errorf("count the inbox: %w", err)
	}
	return size, nil
}
