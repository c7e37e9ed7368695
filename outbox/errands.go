package outbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
)

const (
	errandPoll = 10 * time.Millisecond
	// errandLife bounds both the wait for an answer, and how late an errand may still be begun.
	errandLife = 20 * time.Second
)

var (
	// ErrNotBegun means that a node left without beginning an errand, so that another may be asked.
	ErrNotBegun = errors.New("the node has left")
	// ErrNoAnswer means that an errand may or may not have been done.
	ErrNoAnswer = errors.New("the node that runs this group did not answer: look whether the action took effect, and otherwise repeat it")
)

// Errand is something that one node asks of another. It is begun at most once.
type Errand struct {
	ID      [16]byte
	Request []byte
}

// Ask leaves an errand for a node, and waits for its answer.
func (l *Log) Ask(ctx context.Context, node domain.Epoch, request []byte) (answer []byte, err error) {
	var id [16]byte
	rand.Read(id[:])
	defer func() {
		tidying, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_, _ = l.pool.Exec(tidying, `DELETE FROM millrace.errands WHERE id = $1`, id) // or else [Log.Maintain] will
	}()
	if _, err := l.pool.Exec(ctx, `INSERT INTO millrace.errands (id, epoch, request) VALUES ($1, $2, $3)`, id, node, request); err != nil {
		return nil, fmt.Errorf("pass the action to another node: %w", err)
	}
	for end := time.Now().Add(errandLife); time.Now().Before(end); {
		if !sleep(ctx, errandPoll) {
			return nil, ctx.Err()
		}
		var taken, present bool
		err := l.pool.QueryRow(ctx, `
			SELECT answer, taken, EXISTS (SELECT FROM millrace.tenures t WHERE t.epoch = e.epoch) FROM millrace.errands e WHERE id = $1`,
			id).Scan(&answer, &taken, &present)
		switch {
		case err != nil && !IsOutage(err):
			return nil, fmt.Errorf("await the answer of another node: %w", err)
		case answer != nil:
			return answer, nil
		case err != nil || present:
		case taken:
			return nil, ErrNoAnswer
		default: // should it take the errand even now, the fence keeps it from acting
			return nil, ErrNotBegun
		}
	}
	return nil, ErrNoAnswer
}

// TakeErrands returns the errands that wait for this node, oldest first.
func (l *Lease) TakeErrands(ctx context.Context) ([]Errand, error) {
	rows, _ := l.log.pool.Query(ctx, `
		WITH taken AS (UPDATE millrace.errands SET taken = true WHERE epoch = $1 AND NOT taken RETURNING id, request, asked)
		SELECT id, request FROM taken WHERE asked > now() - $2::interval ORDER BY asked`, l.Epoch, errandLife)
	errands, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Errand])
	if err != nil {
		return nil, fmt.Errorf("take errands: %w", err)
	}
	return errands, nil
}

// DeclineErrands has those who wait for this node give up at once, with [ErrNotBegun].
func (l *Lease) DeclineErrands(ctx context.Context) error {
	if _, err := l.log.pool.Exec(ctx, `UPDATE millrace.errands SET epoch = 0 WHERE epoch = $1 AND NOT taken`, l.Epoch); err != nil {
		return fmt.Errorf("decline errands: %w", err)
	}
	return nil
}

// Answer completes an errand.
func (l *Log) Answer(ctx context.Context, errand Errand, answer []byte) error {
	if _, err := l.pool.Exec(ctx, `UPDATE millrace.errands SET answer = $2, request = '' WHERE id = $1`, errand.ID, answer); err != nil {
		return fmt.Errorf("answer another node: %w", err)
	}
	return nil
}
