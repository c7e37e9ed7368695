package demo

import (
	"context"
	"errors"
	"fmt"

	"millrace/internal/wire"
)

func outOfOrder(ctx context.Context, s *story) error {
	const file = "shuffled.ndjson"
	numbers, err := s.sendAll(ctx, file)
	if err != nil {
		return err
	}
	if err := s.untilAllCompleted(ctx); err != nil {
		return err
	}
	if s.seen["message.parked"] == 0 {
		return errors.New("no order was parked")
	}
	orders, err := s.samples(file)
	if err != nil {
		return err
	}
	again, err := s.send(ctx, orders[0])
	if err != nil {
		return err
	}
	if again != (wire.Receipt{Number: numbers[0], Status: wire.Duplicate}) {
		return fmt.Errorf("message %d, sent again, was answered with %+v", numbers[0], again)
	}
	return s.expectBooked(ctx, map[string]string{"Lucia": "1 2 3", "Phillip": "1 2 3"})
}
