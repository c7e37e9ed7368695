package projections

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
	"millrace/outbox"
)

// The flags of a packed standing, above its place.
const (
	placeMask   = 0x0f
	countedFlag = 0x10
	activeFlag  = 0x20
)

// pack writes, for each standing, a byte of place and flags and then its turn,
// ready position and ready time as unsigned varints. The numbers go apart, where SQL can read them.
func pack(standings []domain.Standing) (numbers []int64, packed []byte) {
	for _, s := range standings {
		flags := byte(s.Place)
		if s.Counted {
			flags |= countedFlag
		}
		if s.Active {
			flags |= activeFlag
		}
		numbers, packed = append(numbers, int64(s.Number)), append(packed, flags)
		for _, value := range [...]uint64{uint64(s.Turn) - uint64(s.Number), uint64(s.Ready), uint64(s.ReadyAt)} {
			packed = binary.AppendUvarint(packed, value)
		}
	}
	return numbers, packed
}

func unpack(numbers []int64, packed []byte, into map[domain.Number]domain.Standing) error {
	r := unpacker{rest: packed}
	for _, number := range numbers {
		flags := r.number()
		into[domain.Number(number)] = domain.Standing{
			Number: domain.Number(number), Place: domain.Place(flags & placeMask), Counted: flags&countedFlag != 0, Active: flags&activeFlag != 0,
			Turn: domain.Position(number + r.number()), Ready: domain.Position(r.number()), ReadyAt: domain.Time(r.number()),
		}
	}
	return r.err
}

func queueBlocks(batch *pgx.Batch, blocks []domain.Block) {
	for _, block := range blocks {
		if len(block.Standings) == 0 {
			batch.Queue(`DELETE FROM millrace.waiting WHERE block = $1 AND flow = $2`, block.Index, block.Flow)
			continue
		}
		numbers, packed := pack(block.Standings)
		batch.Queue(`
			INSERT INTO millrace.waiting VALUES ($1, $2, $3, $4)
			ON CONFLICT (block, flow) DO UPDATE SET numbers = excluded.numbers, standings = excluded.standings`,
			block.Index, block.Flow, numbers, packed)
	}
}

// loadUntouched reads the blocks a few at a time, each time with their messages' first events.
func (t tables) loadUntouched(ctx context.Context, tx pgx.Tx, restorer *domain.Restorer) error {
	var (
		last    = domain.BlockKey{Index: -1}
		numbers []int64
		packed  []byte
	)
	for standings := (map[domain.Number]domain.Standing{}); ; clear(standings) {
		var wanted []int64
		rows, _ := tx.Query(ctx, t.sql(`
			SELECT block, flow, numbers, standings FROM millrace.waiting
			WHERE (block, flow) > ($1, $2) ORDER BY block, flow LIMIT 64`), last.Index, last.Flow)
		_, err := pgx.ForEachRow(rows, []any{&last.Index, &last.Flow, &numbers, &packed}, func() error {
			wanted = append(wanted, numbers...)
			return unpack(numbers, packed, standings)
		})
		if err != nil || len(wanted) == 0 {
			return err
		}
		events, err := outbox.EventsAt(ctx, tx, wanted)
		if err != nil {
			return err
		}
		if len(events) != len(wanted) {
			return fmt.Errorf("the log lacks %d of the waiting messages from %d on", len(wanted)-len(events), wanted[0])
		}
		for i := range events {
			if err := restorer.Untouched(&events[i], standings[events[i].Message]); err != nil {
				return err
			}
		}
	}
}
