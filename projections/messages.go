package projections

import (
	"context"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// MessageFilter narrows a list of messages. Empty fields match everything.
type MessageFilter struct {
	Flow, Group, ID string
	TraceID         string // as [domain.ParseTraceID] gives it
	State           domain.MessageState
	Within          []string // if not nil, the only flows that may be shown
	NewestFirst     bool
}

// Message is a row of the list of messages.
type Message struct {
	Number          domain.Number
	Flow, Group, ID string
	State           domain.MessageState
	AcceptedAt      time.Time
	TraceID         string
	Sequence        domain.Sequence
}

// Messages lists messages by number. One that the projections do not mention is completed.
func (v *Views) Messages(ctx context.Context, filter MessageFilter, paging Paging) (Page[Message], error) {
	after, err := paging.After()
	if err != nil {
		return Page[Message]{}, err
	}
	position, err := v.position(ctx)
	if err != nil {
		return Page[Message]{}, fmt.Errorf("list messages: %w", err)
	}
	c := new(conditions)
	after, upTo := filter.span(after, position)
	if !filter.NewestFirst && filter.hidesInBacklog() {
		if upTo, err = v.pastSomeBacklog(ctx, filter.Flow, after, upTo); err != nil {
			return Page[Message]{}, fmt.Errorf("list messages: %w", err)
		}
	}
	sql := filter.statement(c, after, upTo, paging.Limit+1)
	messages, err := collect(ctx, v.pool, c, sql, func(row pgx.CollectableRow) (Message, error) {
		var (
			m       Message
			arrival domain.Arrival
		)
		err := row.Scan(&m.Number, &m.Flow, &m.Group, &m.ID, &m.AcceptedAt, &arrival, &m.State)
		trace := arrival.TraceOf(m.Number)
		m.TraceID, m.Sequence = hex.EncodeToString(trace[:]), arrival.Sequence
		return m, err
	})
	if err != nil {
		return Page[Message]{}, fmt.Errorf("list messages: %w", err)
	}
	page := PageOf(messages, position, paging.Limit, func(m Message) string { return strconv.FormatInt(int64(m.Number), 10) })
	switch {
	case page.Next != "":
	case filter.NewestFirst && after > 0:
		page.Next = strconv.FormatInt(after+1, 10)
	case !filter.NewestFirst && upTo < position:
		page.Next = strconv.FormatInt(int64(upTo), 10)
	}
	return filter.withoutStrangers(page), nil
}

// completedWindow is how much of the log one page looks through for the newest completed
// messages, which no index tells from a backlog. Such a page may be short, and still have a next.
const completedWindow = 10_000

func (f MessageFilter) hidesInBacklog() bool {
	return f.State == domain.Completed && f.Group == "" && f.ID == "" && f.TraceID == ""
}

// pastSomeBacklog ends a page of the oldest completed messages once it has passed about completedWindow waiting ones.
func (v *Views) pastSomeBacklog(ctx context.Context, flow string, after int64, upTo domain.Position) (domain.Position, error) {
	err := v.pool.QueryRow(ctx, `
		SELECT least($3::bigint, (
			SELECT (block + 1) * $4::bigint FROM (
				SELECT block, sum(cardinality(numbers)) OVER (ORDER BY block) AS passed FROM millrace.waiting
				WHERE block >= $2 / $4::bigint AND $1 IN ('', flow)) blocks
			WHERE passed > $5 LIMIT 1))`, flow, after, upTo, domain.BlockSize, completedWindow).Scan(&upTo)
	return upTo, err
}

// span is the numbers that a page is taken from.
func (f MessageFilter) span(cursor int64, position domain.Position) (after int64, upTo domain.Position) {
	if !f.NewestFirst {
		return cursor, position
	}
	if upTo = position; cursor != 0 {
		upTo = min(position, domain.Position(cursor-1))
	}
	if f.hidesInBacklog() {
		after = max(0, int64(upTo)-completedWindow)
	}
	return after, upTo
}

// stateOf is the state of the message that event e brought in.
var stateOf = fmt.Sprintf(`coalesce(
	(SELECT state FROM millrace.messages WHERE number = e.position),
	(SELECT 'pending' FROM millrace.waiting WHERE block = e.position / %d AND flow = e.flow AND e.position = ANY (numbers)),
	'completed')`, domain.BlockSize)

// oldestIn is the condition that a message is no older than the oldest in a state other than completed.
func oldestIn(state string) string {
	return fmt.Sprintf(`position >= (SELECT least(
		(SELECT min(number) FROM millrace.messages WHERE state = %[1]s), (SELECT min(block) * %[2]d FROM millrace.waiting WHERE %[1]s = 'pending')))`,
		state, domain.BlockSize)
}

// statement starts from whichever is likely to be shortest: the log's indexes, or the messages in the state asked for.
func (f MessageFilter) statement(c *conditions, after int64, upTo domain.Position, limit int) string {
	const columns = `SELECT e.position, e.flow, coalesce(e."group", ''), coalesce(e.id, ''), e.time, e.data, `
	first, last, most, way := c.parameter(after), c.parameter(upTo), c.parameter(limit), ""
	if f.NewestFirst {
		way = " DESC"
	}
	c.equal("flow", f.Flow)
	if f.Within != nil {
		c.add("flow = ANY (" + c.parameter(f.Within) + ")")
	}
	if f.State == "" || f.State == domain.Completed || f.Group != "" || f.ID != "" || f.TraceID != "" {
		c.add("message = position AND position > " + first + " AND position <= " + last)
		c.equal(`"group"`, f.Group)
		c.equal("id", f.ID)
		c.equal(stateOf, string(f.State))
		if f.State != "" && f.State != domain.Completed { // a group's long history need not be walked
			c.add(oldestIn(c.parameter(string(f.State)) + "::text"))
		}
		selected, page := columns+stateOf+` FROM `, way+` LIMIT `+most
		switch {
		case f.TraceID != "":
			return f.inTrace(c, selected+`millrace.events e`+c.where(), page)
		case f.ID != "":
			return selected + arrivalsWithID(c, f.ID, f.Group, first, last, way) + c.where() + ` ORDER BY number` + page
		case f.Flow != "" && f.Group == "":
			c.indexOrdered = true
			return selected + arrivalsInFlow(c, f.Flow, first, last, way) + c.where() + ` ORDER BY leader` + way + `, position` + page
		default:
			c.indexOrdered = true
			return selected + `millrace.events e` + c.where() + ` ORDER BY position` + page
		}
	}
	c.add("number > (SELECT greatest(" + first + ", millrace.archived())) AND number <= " + last)
	state := c.parameter(string(f.State)) + "::text"
	numbers := `(SELECT number FROM millrace.messages` + c.where() + ` AND state = ` + state + ` ORDER BY number` + way + ` LIMIT ` + most + `)`
	if f.State == domain.Pending {
		numbers += fmt.Sprintf(` UNION ALL (SELECT number FROM millrace.waiting, unnest(numbers) AS number %s
			AND block BETWEEN %s / %[4]d AND %[3]s / %[4]d ORDER BY block%[5]s, number%[5]s LIMIT %[6]s)`,
			c.where(), first, last, domain.BlockSize, way, most)
	}
	return columns + state + ` FROM (SELECT number FROM (` + numbers + `) found ORDER BY number` + way + ` LIMIT ` + most + `) page
		CROSS JOIN LATERAL (SELECT * FROM millrace.events WHERE position = number LIMIT 1) e ORDER BY number` + way
}
