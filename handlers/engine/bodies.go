package engine

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"millrace/domain"
	"millrace/handlers/engine/core"
	"millrace/handlers/steps"
	"millrace/outbox"
)

const (
	// generationBytes is half the cache's budget.
	generationBytes = 16 << 20
	bodyOverhead    = 64
	loadsAhead      = 8 // no document is fetched ahead while so many loads wait
	loadRetryPause  = 200 * time.Millisecond
)

// bodyStore gives workers the documents and replies of unfinished messages:
// from memory while they are recent, otherwise from the log, many to a query.
type bodyStore struct {
	log   *outbox.Log
	loads chan *bodyLoad

	mu sync.Mutex
	// When the young generation is full it becomes the old, and the old is
	// dropped. A backlog that is not moving thus gives way to work that is.
	young, old generation
}

type generation struct {
	byMessage map[domain.Number][]storedBody
	bytes     int
}

type storedBody struct {
	position domain.Position
	body     []byte
}

type bodyLoad struct {
	positions []domain.Position
	loaded    chan steps.Bodies // nil when fetching ahead
}

func newBodyStore(log *outbox.Log) *bodyStore {
	return &bodyStore{log: log, loads: make(chan *bodyLoad, 1024), young: generation{byMessage: map[domain.Number][]storedBody{}}}
}

// remember keeps the bodies that later calls will need.
func (s *bodyStore) remember(events []domain.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range events {
		switch e := &events[i]; e.Data.(type) {
		case *domain.MessageAccepted, *domain.MessageRetried, *domain.StepStarted, *domain.StepSucceeded:
			if len(e.Body) > 0 { // a copy, or one small message would pin its whole request
				s.keep(e.Message, e.Position, bytes.Clone(e.Body))
			}
		}
	}
}

// forget drops the bodies of messages that will make no more calls.
func (s *bodyStore) forget(events []domain.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range events {
		switch e := &events[i]; e.Data.(type) {
		case *domain.MessageCompleted, *domain.MessageFailed, *domain.MessageCancelled, *domain.MessageReturned:
			s.young.drop(e.Message)
			s.old.drop(e.Message)
		}
	}
}

func (s *bodyStore) keep(number domain.Number, position domain.Position, body []byte) {
	if slices.ContainsFunc(s.young.byMessage[number], func(stored storedBody) bool { return stored.position == position }) {
		return
	}
	if s.young.bytes >= generationBytes {
		s.old, s.young = s.young, generation{byMessage: map[domain.Number][]storedBody{}}
	}
	s.young.byMessage[number] = append(s.young.byMessage[number], storedBody{position, body})
	s.young.bytes += cap(body) + bodyOverhead
}

func (g *generation) drop(number domain.Number) {
	for _, stored := range g.byMessage[number] {
		g.bytes -= cap(stored.body) + bodyOverhead
	}
	delete(g.byMessage, number)
}

func (s *bodyStore) collect(into steps.Bodies, number domain.Number) {
	for _, cached := range [...][]storedBody{s.old.byMessage[number], s.young.byMessage[number]} {
		for _, stored := range cached {
			into[stored.position] = stored.body
		}
	}
}

// cached returns those of a message's bodies that are in memory.
func (s *bodyStore) cached(number domain.Number) steps.Bodies {
	s.mu.Lock()
	defer s.mu.Unlock()
	bodies := steps.Bodies{}
	s.collect(bodies, number)
	return bodies
}

// fetchAhead brings documents into the cache, so that no worker stands idle while one is read.
func (s *bodyStore) fetchAhead(numbers []domain.Number) {
	if len(numbers) == 0 || len(s.loads) >= loadsAhead {
		return
	}
	var missing []domain.Position
	s.mu.Lock()
	for _, number := range numbers {
		if s.young.byMessage[number] == nil && s.old.byMessage[number] == nil {
			missing = append(missing, domain.Position(number))
		}
	}
	s.mu.Unlock()
	if len(missing) > 0 {
		select {
		case s.loads <- &bodyLoad{positions: missing}:
		default:
		}
	}
}

// deliver hands over what a load asked for, or caches it if nobody waits.
func (s *bodyStore) deliver(load *bodyLoad, bodies steps.Bodies) {
	if load.loaded != nil {
		load.loaded <- bodies
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, position := range load.positions {
		s.keep(domain.Number(position), position, bodies[position])
	}
}

// get returns the bodies that some items' expressions can see. It waits out an absent database.
func (s *bodyStore) get(ctx context.Context, items []*core.Item) (steps.Bodies, error) {
	bodies := make(steps.Bodies, len(items))
	var missing []domain.Position
	s.mu.Lock()
	for _, item := range items {
		s.collect(bodies, item.Message.Number)
		missing = steps.Needs(missing, item.Message, item.Target)
	}
	s.mu.Unlock()
	missing = bodies.Missing(missing)
	if len(missing) == 0 {
		return bodies, nil
	}
	loaded, err := s.load(ctx, missing)
	for _, position := range missing {
		bodies[position] = loaded[position]
	}
	if err == nil && len(items) == 1 { // its next chunk or step needs the same
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, position := range missing {
			s.keep(items[0].Message.Number, position, loaded[position])
		}
	}
	return bodies, err
}

func (s *bodyStore) load(ctx context.Context, positions []domain.Position) (steps.Bodies, error) {
	load := &bodyLoad{positions: positions, loaded: make(chan steps.Bodies, 1)}
	select {
	case s.loads <- load:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case loaded := <-load.loaded:
		return loaded, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// run serves loads, taking all that are waiting into one query.
func (s *bodyStore) run(ctx context.Context) error {
	for {
		var loads []*bodyLoad
		select {
		case load := <-s.loads:
			loads = append(loads, load)
		case <-ctx.Done():
			return ctx.Err()
		}
		for range len(s.loads) {
			loads = append(loads, <-s.loads)
		}
		var positions []domain.Position
		for _, load := range loads {
			positions = append(positions, load.positions...)
		}
		bodies, err := s.log.Bodies(ctx, positions)
		for ; err != nil && ctx.Err() == nil; bodies, err = s.log.Bodies(ctx, positions) {
			slog.Debug("calls are waiting for the database", "error", err)
			time.Sleep(loadRetryPause)
		}
		if err != nil {
			return err
		}
		for _, load := range loads {
			s.deliver(load, bodies)
		}
	}
}
