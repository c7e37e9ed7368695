package demo

import (
	"context"
	"errors"
)

func outage(ctx context.Context, s *story) error {
	s.erp.SetDown(true)
	s.say("ERP", "goes down, and answers 503")
	if _, err := s.sendAll(ctx, "outage.ndjson"); err != nil {
		return err
	}
	if err := s.untilSeen(ctx, "backend.probe_failed"); err != nil {
		return err
	}
	s.erp.SetDown(false)
	s.say("ERP", "comes back, and tells nobody")
	if err := s.untilAllCompleted(ctx); err != nil {
		return err
	}
	if s.seen["backend.resumed"] == 0 || s.seen["message.failed"] > 0 {
		return errors.New("the backend should have been resumed, with no message failing")
	}
	if err := s.expectEmptyInbox(ctx); err != nil {
		return err
	}
	if err := s.expectBooked(ctx, map[string]string{"Lucia": "1 2 3 4", "Phillip": "1 2 3 4"}); err != nil {
		return err
	}
	s.conclude("The inbox is empty: nobody had to do anything.")
	return nil
}
