package outbox

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

var (
	// ErrDeposed means that another node has given this one up for dead.
	ErrDeposed = errors.New("this node's lease has ended")
	// ErrStale means that nothing was appended, because the hub had changed under the events.
	ErrStale = errors.New("the hub has changed meanwhile")
	// ErrRewound means that the database has lost events which this node has seen, as after a restore.
	ErrRewound = errors.New("the database has gone back in time")
)

// Fence names the lease under which decisions are appended. The zero Fence checks nothing.
type Fence [16]byte

// Seen is the last event that a node has applied. Its time tells it from one that has its position after a restore.
type Seen struct {
	Position domain.Position
	Time     domain.Time // zero if not known
}

// batch is one append. Sending the same batch again never appends it twice.
type batch struct {
	id     [16]byte
	known  Seen     // before the batch was decided
	quiet  []string // flows that must have had no event since
	fence  Fence
	events []domain.Event
}

func newBatch(known Seen, fence Fence, events []domain.Event) *batch {
	b := &batch{known: known, fence: fence, events: events}
	rand.Read(b.id[:])
	return b
}

// weight says which other batches an event rules out, and is ruled out by; see millrace.append_batch.
type weight uint16

const (
	ordinary weight = iota
	weighty
	configuring
)

func weightOf(e *domain.Event) weight {
	_, configures := e.Data.(*domain.ConfigApplied)
	switch _, arrives := e.Arrives(); {
	case configures:
		return configuring
	case !arrives && (e.Actor != "" || (e.Message == 0 && e.Group == "")):
		return weighty
	default:
		return ordinary
	}
}

// ownPosition asks the append to number a message after its event.
const ownPosition = -1

// arguments lays the batch out as the parameters of millrace.append.
func (b *batch) arguments(c *columns) ([][]byte, error) {
	c.reset()
	c.bodies.wire = slices.Grow(c.bodies.wire, bodyBytes(b.events)+4*len(b.events))
	encoder := json.NewEncoder(&c.datas)
	encoder.SetEscapeHTML(false)
	heaviest := ordinary
	for i := range b.events {
		e := &b.events[i]
		number := int64(e.Message)
		heaviest = max(heaviest, weightOf(e))
		if digest, arrives := e.Arrives(); arrives {
			number = ownPosition
			if e.ID != "" {
				key := domain.IdentityOf(e.Flow, e.Group, e.ID)
				c.places.addInteger(int32(i + 1))
				c.keys.addBytes(key[:])
				c.digests.addBytes(digest[:])
			}
		} else if e.FreesIdentity() {
			key := domain.IdentityOf(e.Flow, e.Group, e.ID)
			c.freed.addBytes(key[:])
		}
		c.messages.addBigint(number)
		c.types.addText(string(e.Data.Type()))
		c.flows.addText(e.Flow)
		c.groups.addText(e.Group)
		c.ids.addText(e.ID)
		c.actors.addText(e.Actor)
		c.bodies.addBytes(e.Body)
		if err := encoder.Encode(e.Data); err != nil {
			return nil, fmt.Errorf("encode %s: %w", e.Data.Type(), err)
		}
	}
	c.runs.addRuns(b.events)
	big := binary.BigEndian
	var knownAt, fence []byte
	if b.known.Time != 0 {
		knownAt = big.AppendUint64(nil, uint64(b.known.Time-postgresEpoch))
	}
	if b.fence != (Fence{}) {
		fence = b.fence[:]
	}
	for _, flow := range b.quiet {
		c.quiet.addText(flow)
	}
	return [][]byte{
		b.id[:], big.AppendUint64(nil, uint64(b.known.Position)), knownAt, fence,
		big.AppendUint16(nil, uint16(heaviest)), c.quiet.encoded(), big.AppendUint16(nil, domain.EventVersion),
		c.types.encoded(), c.messages.encoded(), c.flows.encoded(), c.groups.encoded(), c.ids.encoded(), c.actors.encoded(),
		c.datas.encoded(), c.runs.encoded(), c.places.encoded(), c.keys.encoded(), c.digests.encoded(), c.freed.encoded(),
		c.bodies.encoded(),
	}, nil
}

// send appends the batch and completes its events with what the log made of them.
func (c *channel) send(ctx context.Context, b *batch) error {
	columns := spareColumns.Get().(*columns)
	shown := false
	defer func() {
		if !shown {
			spareColumns.Put(columns)
		}
	}()
	arguments, err := b.arguments(columns)
	if err != nil {
		return err
	}
	first, at, altered, err := c.call(ctx, arguments)
	switch sqlState(err) {
	case "MR001":
		return ErrDeposed
	case "MR002":
		return fmt.Errorf("%w: %w", ErrRewound, err)
	case "MR003":
		return ErrStale
	case readOnlyServer:
		c.pool.Reset()
	}
	if err != nil {
		return err
	}
	var verdicts []Row
	if altered {
		if verdicts, err = c.verdicts(ctx, first, len(b.events)); err != nil {
			return committedError{err}
		}
	}
	decided := make([]domain.Event, len(verdicts))
	for i := range verdicts {
		if decided[i], err = verdicts[i].Event(); err != nil {
			return committedError{err}
		}
	}
	for i := range b.events {
		e := &b.events[i]
		e.Position, e.Time = first+domain.Position(i), domain.At(at)
		if _, arrives := e.Arrives(); arrives {
			e.Message = domain.Number(e.Position)
		}
	}
	for _, verdict := range decided {
		e := &b.events[verdict.Position-first]
		e.Message, e.Data = verdict.Message, verdict.Data
		if domain.Position(e.Message) != e.Position {
			e.Body = nil
		}
	}
	shown = c.show(Commit{first, domain.At(at), columns, verdicts})
	return nil
}

// committedError is a failure after the commit, which only sending the batch again can clear up.
type committedError struct{ error }

// verdicts reads which of count events from first on became duplicates or conflicts.
func (l *Log) verdicts(ctx context.Context, first domain.Position, count int) ([]Row, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT `+RowColumns+`, NULL::bytea FROM millrace.events
		WHERE position >= $1 AND position < $2 AND type IN ('message.duplicate', 'message.conflict') ORDER BY position`,
		pgx.QueryResultFormats{pgx.BinaryFormatCode}, first, first+domain.Position(count))
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (Row, error) {
		values := slices.Clone(row.RawValues())
		for i := range values {
			values[i] = slices.Clone(values[i])
		}
		return RowOf(values), nil
	})
}

// send is [channel.send] for a batch on its own.
func (l *Log) send(ctx context.Context, b *batch) error {
	c := channel{Log: l}
	defer c.release()
	return c.send(ctx, b)
}

// Append commits events at once, outside any group commit, and completes them.
func (l *Log) Append(ctx context.Context, fence Fence, events ...domain.Event) ([]domain.Event, error) {
	head, err := l.Head(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.send(ctx, newBatch(Seen{Position: head}, fence, events)); err != nil {
		return nil, fmt.Errorf("append to the log: %w", err)
	}
	return events, nil
}
