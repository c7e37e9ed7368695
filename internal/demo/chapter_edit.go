package demo

import (
	"context"
	"errors"
	"os"

	"millrace/internal/client/show"
	"millrace/internal/wire"
)

func edit(ctx context.Context, s *story) error {
	const file = "corrected.json"
	entries, err := current(ctx, s, show.Inbox, nil)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return errors.New("the inbox has nothing to edit")
	}
	corrected, err := os.ReadFile(s.file(file))
	if err != nil {
		return err
	}
	number, why := entries[0].Number, wire.Action{Reason: "mistyped product"}
	s.say("operator", "millrace messages retry %d --body %s --reason %q", number, file, why.Reason)
	if _, err := s.hub.Edit(ctx, number, corrected, why); err != nil {
		return err
	}
	if err := s.untilAllCompleted(ctx); err != nil {
		return err
	}
	if err := s.expectEmptyInbox(ctx); err != nil {
		return err
	}
	if err := s.expectBooked(ctx, map[string]string{"Lucia": "1 2 3 4 5 6"}); err != nil {
		return err
	}
	s.conclude("The inbox is empty. For the whole history of that order: millrace explain %d", number)
	return nil
}
