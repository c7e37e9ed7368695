package metrics

import (
	"context"
	"time"

	"millrace/internal/wire"
)

// sourcesTimeout keeps a database that is away from holding up the other figures.
const sourcesTimeout = time.Second

var (
	sourceState = describe("source_state", "1 for the state that the source is in.", "source", "state")
	sourcePoll  = describe("source_last_poll_timestamp_seconds", "When the source was last read without a failure.", "source")
)

func (s scrape) sources(list func(context.Context) ([]wire.Source, error)) {
	ctx, cancel := context.WithTimeout(context.Background(), sourcesTimeout)
	defer cancel()
	sources, err := list(ctx)
	if err != nil {
		return
	}
	for _, source := range sources {
		for _, state := range wire.SourceStates() {
			s.gauge(sourceState, flag(source.State == state), source.Name, string(state))
		}
		if source.LastPoll != nil {
			s.gauge(sourcePoll, float64(source.LastPoll.Unix()), source.Name)
		}
	}
}
