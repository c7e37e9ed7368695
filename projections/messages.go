package projections

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// MessageFilter narrows a list of messages. Empty fields match everything.
type MessageFilter struct {
	Flow, Group, ID string
	State           domain.MessageState
	Within          []string // if not nil, the only flows that may be shown
}

// Message is a row of the list of messages.
type Message struct {
	Number          domain.Number
	Flow, Group, ID string
	State           domain.MessageState
	AcceptedAt      time.Time
	TraceID         string
}

// Messages lists messages by number. It searches the log's own indexes: a message with no row of its own is completed.
func (v *Views) Messages(ctx context.Context, filter MessageFilter, paging Paging) (Page[Message], error) {
	after, err := paging.After()
	if err != nil {
		return Page[Message]{}, err
	}
	position, err := v.position(ctx)
	if err != nil {
		return Page[Message]{}, fmt.Errorf("list messages: %w", err)
	}
	var c conditions
	sql := filter.statement(&c, after, position) + ` LIMIT ` + c.parameter(paging.Limit+1)
	messages, err := pgx.CollectRows(c.query(ctx, v.pool, sql), func(row pgx.CollectableRow) (Message, error) {
		var (
			m       Message
			arrival domain.Arrival
		)
		err := row.Scan(&m.Number, &m.Flow, &m.Group, &m.ID, &m.State, &m.AcceptedAt, &arrival)
		m.TraceID = arrival.TraceID()
		return m, err
	})
	if err != nil {
		return Page[Message]{}, fmt.Errorf("list messages: %w", err)
	}
	return PageOf(messages, position, paging.Limit, func(m Message) string { return strconv.FormatInt(int64(m.Number), 10) }), nil
}

func (f MessageFilter) statement(c *conditions, after int64, upTo domain.Position) string {
	const columns = `SELECT e.position, e.flow, coalesce(e."group", ''), coalesce(e.id, ''), coalesce(m.state, 'completed'), e.time, e.data`
	from, number, flow := ` FROM millrace.events e LEFT JOIN millrace.messages m ON m.number = e.position`, "e.position", "e.flow"
	if f.State != "" && f.State != domain.Completed && f.Group == "" && f.ID == "" {
		from, number, flow = ` FROM millrace.messages m CROSS JOIN LATERAL (SELECT * FROM millrace.events WHERE position = m.number LIMIT 1) e`, "m.number", "m.flow"
	} else {
		c.add("e.message = e.position")
	}
	c.add(number + " > " + c.parameter(after))
	c.add(number + " <= " + c.parameter(upTo))
	c.equal(flow, f.Flow)
	c.equal(`e."group"`, f.Group)
	c.equal("e.id", f.ID)
	if f.Within != nil {
		c.add(flow + " = ANY (" + c.parameter(f.Within) + ")")
	}
	if f.State == domain.Completed {
		c.add("m.number IS NULL")
	} else {
		c.equal("m.state", string(f.State))
	}
	return columns + from + c.where() + " ORDER BY " + number
}
