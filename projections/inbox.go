package projections

import (
	"cmp"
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

// gapCause is the one cause under which all gaps are counted.
const gapCause = "a sequence number has not arrived"

// inbox is every entry: failed messages, groups with an open gap and, in the past, the entries
// closed since. Its parts have like types and no conditions of their own, which lets the
// planner merge their indexes and not sort the whole inbox for each page.
func (v *Views) inbox(c *conditions) string {
	parts := `
		SELECT opened, evidence, number, flow, "group", kind, backend, step, cause, record, NULL::bigint AS until FROM millrace.messages
		UNION ALL
		SELECT gap_opened, 0::bigint, lowest, flow, name, 'gap'::text COLLATE "C", ''::text COLLATE "C", ''::text COLLATE "C",
		       '` + gapCause + `'::text COLLATE "C", record, NULL::bigint FROM millrace.groups`
	if v.asOf == nil {
		return `(` + parts + `) inbox`
	}
	then := c.parameter(*v.asOf)
	return `(
		SELECT opened, evidence, flow, "group", kind, backend, step, cause, record, coalesce(CASE kind WHEN 'gap' THEN (
			SELECT number FROM millrace.past_entries moved WHERE opened = entries.opened AND until > ` + then + ` ORDER BY until LIMIT 1) END, number) AS number
		FROM (` + parts + `
			UNION ALL
			SELECT opened, evidence, number, flow, "group", kind, backend, step, cause, record, CASE WHEN closed THEN until ELSE 0 END FROM millrace.past_entries
		) entries WHERE opened <= ` + then + ` AND (until IS NULL OR until > ` + then + `)) inbox`
}

const excerptBytes = 500

func (f InboxFilter) conditions(after int64) *conditions {
	c := new(conditions)
	c.add("opened > " + c.parameter(after))
	c.equal(`"group"`, f.Group)
	if f.UpTo != 0 {
		c.add("opened <= " + c.parameter(f.UpTo))
	}
	return f.ofCause(c)
}

// ofCause adds the conditions that hold for all entries of a cause, or for none.
func (f InboxFilter) ofCause(c *conditions) *conditions {
	c.equal("flow", f.Flow)
	c.equal("backend", f.Backend)
	c.equal("step", f.Step)
	if f.Cause != "" {
		c.add(sameCause(c.parameter(f.Cause) + "::text"))
	}
	if f.Kinds != nil {
		c.add("kind = ANY (" + c.parameter(f.Kinds) + "::text[])")
	}
	return c
}

// entryRecord reads the entry out of a message's record, a group's, or a past entry's.
type entryRecord struct {
	ID       string           `json:"id,omitempty"`
	Progress *domain.Progress `json:"progress,omitempty"`
	Gap      *domain.Entry    `json:"gap,omitempty"`
	Entry    *domain.Entry    `json:"entry,omitempty"`
}

func (r entryRecord) entry() domain.Entry {
	if entry := cmp.Or(r.Entry, r.Gap); entry != nil {
		return *entry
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
	inbox := v.inbox(c)
	sql := `
		SELECT number, flow, "group", record, (
			SELECT substring(body FOR ` + strconv.Itoa(excerptBytes) + `) FROM millrace.events
			WHERE position = evidence)
		FROM (SELECT * FROM ` + inbox + c.where() + ` ORDER BY opened LIMIT ` + c.parameter(paging.Limit+1) + `) page
		ORDER BY opened`
	entries, err := collect(ctx, v.pool, c, sql, func(row pgx.CollectableRow) (Entry, error) {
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
