package projections

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/domain"
)

// Views answers lists from the projections, which are under a second behind the log.
type Views struct {
	pool *pgxpool.Pool
	asOf *domain.Position // nil for the present
}

// NewViews uses a pool on a migrated database.
func NewViews(pool *pgxpool.Pool) *Views { return &Views{pool: pool} }

// ErrCursor refuses a cursor that no list gave out.
var ErrCursor = errors.New("cursor is not one that this list gave out: pass the value of `next` unchanged")

// Paging asks for one page of a list.
type Paging struct {
	Limit  int
	Cursor string
}

// Page is part of a list.
type Page[T any] struct {
	Items    []T
	Position domain.Position // how far the view had got
	Next     string          // empty on the last page
}

// PageOf cuts a page from up to one more item than was asked for.
func PageOf[T any](items []T, position domain.Position, limit int, cursor func(T) string) Page[T] {
	page := Page[T]{Items: items, Position: position}
	if len(items) > limit {
		page.Items, page.Next = items[:limit], cursor(items[limit-1])
	}
	return page
}

// After reads a cursor that is a position or a number.
func (p Paging) After() (int64, error) {
	if p.Cursor == "" {
		return 0, nil
	}
	after, err := strconv.ParseInt(p.Cursor, 10, 64)
	if err != nil || after < 0 {
		return 0, ErrCursor
	}
	return after, nil
}

func groupCursor(flow, name string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(flow + "/" + name))
}

func (p Paging) afterGroup() (flow, name string, err error) {
	text, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	flow, name, found := strings.Cut(string(text), "/")
	if err != nil || !domain.Storable(string(text)) || (p.Cursor != "" && !found) {
		return "", "", ErrCursor
	}
	return flow, name, nil
}

// conditions collects the WHERE clause of a list. Values are always parameters.
type conditions struct {
	clauses []string
	values  []any
	// indexOrdered says that an index gives the rows in order, so that any plan which sorts is a mistake.
	indexOrdered bool
}

// parameter returns the placeholder of a value.
func (c *conditions) parameter(value any) string {
	c.values = append(c.values, value)
	return "$" + strconv.Itoa(len(c.values))
}

func (c *conditions) add(clause string) { c.clauses = append(c.clauses, clause) }

// equal adds nothing for an empty value.
func (c *conditions) equal(column, value string) {
	if value != "" {
		c.add(column + " = " + c.parameter(value))
	}
}

func (c *conditions) where() string { return " WHERE " + strings.Join(c.clauses, " AND ") }

// collect runs a list's statement, planned for its values: one filter may match
// a row and another a million. A page should walk an index and stop, but just
// after a burst the statistics say that reading and sorting everything is cheaper.
func collect[T any](ctx context.Context, pool *pgxpool.Pool, c *conditions, sql string, scan pgx.RowToFunc[T]) (items []T, err error) {
	batch := new(pgx.Batch) // one transaction, which the settings last for
	batch.Queue(`
		SELECT set_config('plan_cache_mode', 'force_custom_plan', true), set_config('jit', 'off', true),
		       set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true), set_config('enable_sort', $1, true)`,
		strconv.FormatBool(!c.indexOrdered))
	batch.Queue(sql, c.values...).Query(func(rows pgx.Rows) error {
		items, err = pgx.CollectRows(rows, scan)
		return err
	})
	err = pool.SendBatch(ctx, batch).Close()
	return items, err
}

func (v *Views) position(ctx context.Context) (position domain.Position, err error) {
	if v.asOf != nil {
		return *v.asOf, nil
	}
	err = v.pool.QueryRow(ctx, `SELECT position FROM millrace.snapshot`).Scan(&position)
	return position, err
}

// Flow is a configured flow and its counts.
type Flow struct {
	Name   string
	Paused bool
	domain.Counts
}

// Flows lists every configured flow, by name.
func (v *Views) Flows(ctx context.Context) ([]Flow, domain.Position, error) {
	h, err := live.head(ctx, v.pool)
	if err != nil {
		return nil, 0, fmt.Errorf("list flows: %w", err)
	}
	var flows []Flow
	if h.control != nil {
		for _, name := range slices.Sorted(maps.Keys(h.control.Flows)) {
			flows = append(flows, Flow{Name: name, Paused: h.control.Flows[name].Paused != 0, Counts: h.counts[name]})
		}
	}
	return flows, h.position, nil
}
