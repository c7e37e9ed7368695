package projections

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

// journalPositions is how many positions share a page of the journal. It is part of the stored format.
const journalPositions = 1024

// markPositions is how far apart the marks are, and so the most of the journal that
// a list has to read. It is part of the stored format, and a whole number of pages.
var markPositions domain.Position = 512 * journalPositions

// journalPage is a run of changes, each led by its position's offset in the page.
// Later ones are appended, so a page's bytes do not depend on when it was written.
type journalPage struct {
	index            int64
	groups, backends []byte
}

func (p *journalPage) addGroup(position domain.Position, key domain.GroupKey, line []byte) {
	p.groups = packText(packText(packText(packNumber(p.groups, int64(position%journalPositions)), key.Flow), key.Name), line)
}

func (p *journalPage) addWaiting(position domain.Position, backend string, waiting int) {
	p.backends = packNumber(packText(packNumber(p.backends, int64(position%journalPositions)), backend), int64(waiting))
}

// groupLine is what the list of groups is made from.
type groupLine struct {
	state        domain.GroupState
	pending      int
	blockedBy    domain.Number
	next, before domain.Sequence
	spent        int // how many values; past_spent has them
}

func (l *groupLine) pack(to []byte) []byte {
	to = packNumber(packNumber(packText(to, l.state), int64(l.pending)), int64(l.blockedBy))
	return packNumber(packText(packText(to, l.next), l.before), int64(l.spent))
}

func unpackLine(packed []byte) (groupLine, error) {
	r := unpacker{rest: packed}
	line := groupLine{
		state: domain.GroupState(r.text()), pending: int(r.number()), blockedBy: domain.Number(r.number()),
		next: domain.Sequence(r.text()), before: domain.Sequence(r.text()), spent: int(r.number()),
	}
	return line, damaged(r.err)
}

// changedGroup is a group's packed line after its last change.
type changedGroup struct {
	flow, name string
	line       []byte
}

// groupsChanged reads the journal from a mark up to a position. Each group comes once, in no order.
func (t tables) groupsChanged(ctx context.Context, db querier, mark, upTo domain.Position) ([]changedGroup, error) {
	rows, _ := db.Query(ctx, t.sql(`SELECT page, groups FROM millrace.journal WHERE page BETWEEN $1 AND $2 ORDER BY page`),
		mark/journalPositions, upTo/journalPositions)
	var (
		changed []changedGroup
		places  = map[string]int{}
		index   int64
		page    []byte
	)
	_, err := pgx.ForEachRow(rows, []any{&index, &page}, func() error {
		r := unpacker{rest: page}
		for r.more() && domain.Position(index*journalPositions+r.number()) <= upTo {
			start := r.rest
			flow, name := r.text(), r.text()
			key := start[:len(start)-len(r.rest)]
			place, seen := places[string(key)]
			if !seen {
				place = len(changed)
				places[string(key)], changed = place, append(changed, changedGroup{flow: string(flow), name: string(name)})
			}
			changed[place].line = append(changed[place].line[:0], r.text()...)
		}
		return damaged(r.err)
	})
	return changed, err
}

// waitingAt says how many messages waited for each backend.
func waitingAt(ctx context.Context, db querier, position domain.Position) (map[string]int, error) {
	var r unpacker
	err := db.QueryRow(ctx, `SELECT backends FROM millrace.journal WHERE page = $1`, position/journalPositions).Scan(&r.rest)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return nil, err
	}
	waiting := map[string]int{}
	for r.more() && domain.Position(r.number()) <= position%journalPositions {
		backend := string(r.text())
		waiting[backend] = int(r.number())
	}
	return waiting, damaged(r.err)
}
