// Package intake is the one way into the hub: it reads a request's documents,
// gives each its identity, and commits them.
package intake

import (
	"bytes"
	"errors"
	"fmt"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/internal/wire"
)

// ErrUnknownFlow refuses a request for a flow that is not configured.
var ErrUnknownFlow = errors.New("there is no such flow")

// CapacityError refuses a request that would take a flow past its capacity.
type CapacityError struct{ Capacity, Unfinished int }

func (e *CapacityError) Error() string {
	if e.Unfinished >= e.Capacity {
		return fmt.Sprintf("the flow is full, with %d unfinished messages: send again later, or raise its capacity", e.Unfinished)
	}
	return fmt.Sprintf("the flow has room for only %d more messages: send fewer at a time, or later, or raise its capacity of %d",
		e.Capacity-e.Unfinished, e.Capacity)
}

// Accept commits a request's messages, all or none, and answers for each in input order.
func Accept(hub *engine.Engine, flow string, request Request) ([]wire.Receipt, error) {
	events, err := hub.Admit(flow, func(opening engine.Opening) ([]domain.Event, error) {
		if opening.Flow == nil {
			return nil, ErrUnknownFlow
		}
		events := make([]domain.Event, 0, min(bytes.Count(request.Body, []byte("\n"))+1, len(request.Body)/256+1))
		for event, err := range Messages(opening.Flow, opening.Version, request) {
			if err != nil {
				return nil, err
			}
			if !hasRoom(hub, &event, opening.Unfinished+len(events), opening.Flow.Capacity) {
				return nil, &CapacityError{Capacity: opening.Flow.Capacity, Unfinished: opening.Unfinished}
			}
			events = append(events, event)
		}
		return events, nil
	})
	if request.Taken != nil {
		request.Taken()
	}
	if err != nil {
		return nil, err
	}
	receipts := make([]wire.Receipt, len(events))
	for i := range events {
		receipts[i] = wire.Receipt{Number: events[i].Message, Status: statusOf(events[i].Data)}
	}
	return receipts, nil
}

// hasRoom lets a missing number into a full flow, up to twice its capacity: a
// flow full of parked messages could otherwise never empty.
func hasRoom(hub *engine.Engine, e *domain.Event, unfinished, capacity int) bool {
	if unfinished < capacity {
		return true
	}
	return unfinished/2 < capacity && hub.FillsGap(domain.KeyOf(e), e.Data.(*domain.MessageAccepted).Sequence)
}

func statusOf(data domain.Data) wire.Status {
	switch data := data.(type) {
	case *domain.MessageAccepted:
		return wire.Accepted
	case *domain.MessageDuplicate:
		if !data.OfConflict {
			return wire.Duplicate
		}
	}
	return wire.Conflict
}
