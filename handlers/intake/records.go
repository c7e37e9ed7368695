package intake

import (
	"errors"

	"millrace/domain"
	"millrace/handlers/engine"
	"millrace/internal/config"
)

// ErrReloaded refuses events that were made for a configuration that is no longer in force.
var ErrReloaded = errors.New("the configuration has been loaded again")

// AcceptPrepared commits as many of some events as the flow has room for, from the first on, and completes
// them in place. They were made beforehand, without a version, so that reading can overlap appending.
func AcceptPrepared(hub *engine.Engine, flow *config.Flow, events []domain.Event) (int, error) {
	taken, err := hub.Admit(flow.Name, func(opening engine.Opening) ([]domain.Event, error) {
		if opening.Flow != flow {
			return nil, ErrReloaded
		}
		for i := range events {
			room := opening.Unfinished+i < flow.Capacity
			switch data := events[i].Data.(type) {
			case *domain.MessageAccepted:
				data.Version = opening.Version
				room = hasRoom(hub, &events[i], opening.Unfinished+i, flow.Capacity)
			case *domain.MessageUnreadable:
				data.Version = opening.Version
			}
			if !room {
				return events[:i], nil
			}
		}
		return events, nil
	})
	if err != nil {
		return 0, err
	}
	return len(taken), nil
}
