package audit

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
	"millrace/outbox"
)

// maxFindings bounds a report, since one shifted position can displace every event after it.
const maxFindings = 50

// Findings are what is wrong with a log, in plain words.
type Findings struct {
	Listed []string
	More   int
}

func (f *Findings) add(format string, args ...any) {
	if len(f.Listed) < maxFindings {
		f.Listed = append(f.Listed, fmt.Sprintf(format, args...))
	} else {
		f.More++
	}
}

// checker holds records against the seals.
type checker struct {
	Findings
	digester
	db     querier         // has the seals; not the connection that records come from
	sealed domain.Position // later events have no seal yet
	head   domain.Position
	expect *Link // nil once it has been compared

	link   Link
	runs   runs
	seals  []seal          // read ahead; the first is the one in hand
	bare   domain.Position // the end of the last stretch whose seals are missing
	broken bool            // the link is known to be wrong until the next seal
	// claims are the events that lack content, by the erasure that each of them names.
	claims map[domain.Position][]claim
}

type claim struct {
	position domain.Position
	message  domain.Number
}

func (c *checker) check(ctx context.Context, r *record) error {
	position := r.At()
	if position <= c.link.Position || position > c.head {
		c.add("the event at position %d was inserted: the hub did not append it", position)
		return nil
	}
	c.passMissing(position-1, "removed")
	c.checkErasure(r)
	digest := c.digest(r)
	s, err := c.sealAt(ctx, position)
	if err != nil {
		return err
	}
	if s != nil && !bytes.HasPrefix(s.marks[min(markBytes*int(position-s.first), len(s.marks)):], digest[:markBytes]) {
		c.add("the event at position %d was changed", position)
		c.broken = true
	}
	if !c.runs.cover(r) && !c.broken {
		c.add("the event at position %d is hidden from searches: the column run was changed, there or just before", position)
	}
	c.link.extend(&digest)
	c.compare()
	if s != nil && s.end.Position == position {
		if c.link != s.end && !c.broken {
			c.add("the seal of positions %d to %d does not follow from the events up to there: they or the seals were rewritten", s.first, position)
		}
		c.link, c.broken = s.end, false // so that one change is reported once
	}
	return nil
}

func (c *checker) compare() {
	if c.expect != nil && c.expect.Position <= c.link.Position {
		if *c.expect != c.link {
			c.add("the hash at position %d is not the one expected: the log up to there is not the one that it was taken from", c.expect.Position)
		}
		c.expect = nil
	}
}

// passMissing reports the events up to a position, if they have not come.
func (c *checker) passMissing(upTo domain.Position, how string) {
	switch first := c.link.Position + 1; {
	case first > upTo:
		return
	case first == upTo:
		c.add("the event at position %d was %s", first, how)
	default:
		c.add("the events at positions %d to %d were %s", first, upTo, how)
	}
	c.link.Position, c.broken = upTo, true
	c.compare()
}

// sealAt returns the seal that covers a position, or nil. Positions must not go back.
func (c *checker) sealAt(ctx context.Context, position domain.Position) (*seal, error) {
	if position > c.sealed || position <= c.bare {
		return nil, nil
	}
	for len(c.seals) > 0 && c.seals[0].end.Position < position {
		c.seals = c.seals[1:]
	}
	if len(c.seals) == 0 {
		if err := c.readSeals(ctx, position); err != nil {
			return nil, err
		}
	}
	if len(c.seals) == 0 || c.seals[0].first > position {
		if c.bare = c.sealed; len(c.seals) > 0 {
			c.bare = c.seals[0].first - 1
		}
		c.add("the seals of positions %d to %d were removed", position, c.bare)
		return nil, nil
	}
	return &c.seals[0], nil
}

func (c *checker) readSeals(ctx context.Context, from domain.Position) (err error) {
	rows, _ := c.db.Query(ctx, `
		SELECT first, last, hash, marks FROM millrace.seals
		WHERE first >= coalesce((SELECT max(first) FROM millrace.seals WHERE first <= $1), $1) AND last >= $1
		ORDER BY first LIMIT 128`, from)
	c.seals, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (s seal, err error) {
		var hash []byte
		err = row.Scan(&s.first, &s.end.Position, &hash, &s.marks)
		copy(s.end.Hash[:], hash)
		return s, err
	})
	if err != nil {
		return fmt.Errorf("read the seals from %d on: %w", from, err)
	}
	return nil
}

// checkErasure lets content be missing only where a later event calls for that.
func (c *checker) checkErasure(r *record) {
	message := domain.Number(outbox.Integer(r.Message))
	if r.erasure != nil {
		erasure := domain.Position(outbox.Integer(r.erasure))
		c.claims[erasure] = append(c.claims[erasure], claim{r.At(), message})
	}
	if !r.isErasure() {
		return
	}
	e, err := r.Event()
	if err != nil {
		return // it has been changed, and justifies nothing
	}
	c.claims[e.Position] = slices.DeleteFunc(c.claims[e.Position], func(erased claim) bool {
		return erased.message == message || slices.Contains(e.Data.(*domain.MessageErased).Copies, erased.position)
	})
	if len(c.claims[e.Position]) == 0 {
		delete(c.claims, e.Position)
	}
}

// finish reports what only the end of the whole log can show.
func (c *checker) finish() {
	c.passMissing(c.head, "cut off the end of the log")
	if c.expect != nil {
		c.add("the log ends at position %d, before the expected head at %d: its end was cut off, or this is an older copy", c.head, c.expect.Position)
	}
	for _, erasure := range slices.Sorted(maps.Keys(c.claims)) {
		for _, erased := range c.claims[erasure] {
			c.add("the event at position %d has lost its content, and no erasure on record calls for that", erased.position)
		}
	}
}
