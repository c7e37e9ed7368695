package projections

import (
	"context"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// InboxFilter narrows the inbox. Empty fields match everything.
type InboxFilter struct {
	Flow, Group, Backend, Step, Cause string
	Kinds                             []domain.Kind
	UpTo                              domain.Position // only entries opened by then
}

// Entry is an open inbox entry. A gap's Number is the lowest message parked behind it.
type Entry struct {
	domain.Entry
	Number          domain.Number
	Flow, Group, ID string
	// Excerpt is the start of the reply or error behind the entry.
	Excerpt []byte
}

// Cause is the entries that have one cause.
type Cause struct {
	domain.Failure
	Flow  string
	Count int
	First domain.Number
}

// inbox is every entry: failed messages, and groups with an open gap.
const inbox = `(
	SELECT opened, evidence, number, flow, "group", kind, backend, step, cause, record FROM millrace.messages WHERE opened IS NOT NULL
	UNION ALL
	SELECT gap_opened, 0, lowest, flow, name, 'gap', '', '', 'a sequence number has not arrived', record FROM millrace.groups WHERE gap_opened IS NOT NULL
) inbox`

const excerptBytes = 500

func (f InboxFilter) conditions(after int64) *conditions {
	c := new(conditions)
	c.add("opened > " + c.parameter(after))
	c.equal("flow", f.Flow)
	c.equal(`"group"`, f.Group)
	c.equal("backend", f.Backend)
	c.equal("step", f.Step)
	c.equal("cause", f.Cause)
	if f.UpTo != 0 {
		c.add("opened <= " + c.parameter(f.UpTo))
	}
	if f.Kinds != nil {
		c.add("kind = ANY (" + c.parameter(f.Kinds) + "::text[])")
	}
	return c
}

// entryRecord reads the entry out of a message's record or a group's.
type entryRecord struct {
	ID       string           `json:"id"`
	Progress *domain.Progress `json:"progress"`
	Gap      *domain.Entry    `json:"gap"`
}

func (r entryRecord) entry() domain.Entry {
	if r.Gap != nil {
		return *r.Gap
	}
	return *r.Progress.Entry
}

// Inbox lists open entries, oldest first.
func (v *Views) Inbox(ctx context.Context, filter InboxFilter, paging Paging) (Page[Entry], error) {
	after, err := paging.After()
	if err != nil {
		return Page[Entry]{}, err
	}
	position, err := v.position(ctx)
	if err != nil {
		return Page[Entry]{}, fmt.Errorf("list the inbox: %w", err)
	}
	c := filter.conditions(after)
	sql := `
		SELECT number, flow, "group", record, (
			SELECT substring(body FOR ` + strconv.Itoa(excerptBytes) + `) FROM millrace.events
			WHERE position = evidence)
		FROM (SELECT * FROM ` + inbox + c.where() + ` ORDER BY opened LIMIT ` + c.parameter(paging.Limit+1) + `) page
		ORDER BY opened`
	entries, err := pgx.CollectRows(c.query(ctx, v.pool, sql), func(row pgx.CollectableRow) (Entry, error) {
		var (
			e      Entry
			record entryRecord
		)
		if err := row.Scan(&e.Number, &e.Flow, &e.Group, &record, &e.Excerpt); err != nil {
			return e, err
		}
		e.Entry, e.ID = record.entry(), record.ID
		return e, nil
	})
	if err != nil {
		return Page[Entry]{}, fmt.Errorf("list the inbox: %w", err)
	}
	return PageOf(entries, position, paging.Limit, func(e Entry) string { return strconv.FormatInt(int64(e.Opened), 10) }), nil
}

// Causes groups the open entries by cause, commonest first. It gives at most limit causes.
func (v *Views) Causes(ctx context.Context, filter InboxFilter, limit int) (Page[Cause], error) {
	position, err := v.position(ctx)
	if err != nil {
		return Page[Cause]{}, fmt.Errorf("group the inbox: %w", err)
	}
	c := filter.conditions(0)
	sql := `
		SELECT c.flow, c.cause, c.count, sample.number, sample.record
		FROM (SELECT flow, cause, count(*), min(opened) AS first FROM ` + inbox + c.where() + `
		      GROUP BY flow, kind, backend, step, cause ORDER BY 3 DESC, 4 LIMIT ` + c.parameter(limit) + `) c
		CROSS JOIN LATERAL (SELECT number, record FROM ` + inbox + ` WHERE opened = c.first LIMIT 1) sample
		ORDER BY c.count DESC, c.first`
	causes, err := pgx.CollectRows(c.query(ctx, v.pool, sql), func(row pgx.CollectableRow) (Cause, error) {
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
