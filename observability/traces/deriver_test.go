package traces

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"slices"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"millrace/domain"
	"millrace/internal/config"
)

// memoryLog has an event every 10 ms.
type memoryLog struct {
	events []domain.Event
	reads  int
}

func (l *memoryLog) now() domain.Time {
	return domain.Time(1_700_000_000_000_000 + 10_000*len(l.events))
}

func (l *memoryLog) add(number domain.Number, data domain.Data) {
	l.events = append(l.events, domain.Event{Position: domain.Position(len(l.events) + 1), Time: l.now(), Message: number, Flow: "orders", Group: "lucia", ID: "17", Data: data})
}

func (l *memoryLog) accept() domain.Number {
	number, accepted := domain.Number(len(l.events)+1), new(domain.MessageAccepted)
	binary.BigEndian.PutUint64(accepted.Seed[:], uint64(number))
	l.add(number, accepted)
	return number
}

func (l *memoryLog) exchange(status int) domain.Exchange {
	return domain.Exchange{StepRef: domain.StepRef{Step: "erp"}, Status: status, Started: l.now() - 1000, Micros: 500, Delay: domain.Delay{WaitedMicros: 9000}}
}

func (l *memoryLog) Histories(_ context.Context, numbers []domain.Number, before domain.Position) ([]domain.Event, error) {
	l.reads++
	return slices.DeleteFunc(slices.Clone(l.events[:before-1]), func(e domain.Event) bool { return !slices.Contains(numbers, e.Message) }), nil
}

func versions(key domain.PlanKey) (*config.Flow, error) {
	return config.ParseFlow(key.Flow, []byte(`{"steps": [{"name": "erp", "backend": "erp", "path": "/orders", "compensate": {"path": "/void"}}]}`))
}

func TestSpansDoNotDependOnPagesOrMemory(t *testing.T) {
	log := new(memoryLog)
	numbers := []domain.Number{log.accept(), log.accept(), log.accept()}
	for _, next := range []func() domain.Data{
		func() domain.Data { return new(domain.MessageParked) },
		func() domain.Data { return new(domain.MessageDuplicate) },
		func() domain.Data { return new(domain.MessageReleased) },
		func() domain.Data {
			return &domain.StepFailed{Setback: domain.Setback{Exchange: log.exchange(422), Cause: "n\xe3o"}}
		},
		func() domain.Data {
			return &domain.MessageFailed{Failure: domain.Failure{Kind: domain.KindRejected, Cause: "n\xe3o"}}
		},
		func() domain.Data { return new(domain.MessageRetried) },
		func() domain.Data { return &domain.StepSucceeded{Exchange: log.exchange(200)} },
		func() domain.Data { return new(domain.MessageCompleted) },
		func() domain.Data { return new(domain.MessageCancelling) },
		func() domain.Data { return new(domain.CompensationStarted) },
		func() domain.Data { return &domain.CompensationSucceeded{Exchange: log.exchange(200)} },
		func() domain.Data { return new(domain.MessageCancelled) },
	} {
		for _, number := range numbers {
			log.add(number, next())
		}
	}
	derive := func(pageSize, capacity int) *tracepb.ScopeSpans {
		d, all := newDeriver(log, versions, domain.Sampler{}, 0), new(tracepb.ScopeSpans)
		d.capacity = capacity
		for page := range slices.Chunk(log.events, pageSize) {
			log.reads = 0
			spans, err := d.derive(t.Context(), page)
			if err != nil || log.reads > 1 || len(d.stories) > capacity {
				t.Fatalf("a page took %d reads, and left %d messages in memory: %v", log.reads, len(d.stories), err)
			}
			all.Spans = append(all.Spans, spans...)
		}
		if len(d.stories) > 0 {
			t.Errorf("%d ended messages are still in memory", len(d.stories))
		}
		return all
	}
	whole := derive(len(log.events), storiesKept)
	if _, err := proto.Marshal(whole); err != nil || len(whole.Spans) < 12*len(numbers) {
		t.Fatalf("%d spans: %v", len(whole.Spans), err)
	}
	for pageSize := 1; pageSize < 10; pageSize++ {
		for capacity := range 4 {
			if !proto.Equal(derive(pageSize, capacity), whole) {
				t.Errorf("pages of %d with room for %d messages give other spans", pageSize, capacity)
			}
		}
	}
}

// BenchmarkPlainMessage decodes, derives and encodes the trace of a message that waited for its group and its pool, and made one call.
func BenchmarkPlainMessage(b *testing.B) {
	const messages = 1000
	log := new(memoryLog)
	for range messages {
		log.accept()
	}
	for i := range domain.Number(messages) {
		log.add(i+1, &domain.StepSucceeded{Exchange: log.exchange(200)})
		log.add(i+1, new(domain.MessageCompleted))
	}
	stored := make([][]byte, len(log.events))
	for i, e := range log.events {
		stored[i], _ = json.Marshal(e.Data)
	}
	d := newDeriver(log, versions, domain.Sampler{}, 0)
	for b.Loop() {
		for i := range log.events {
			log.events[i].Data, _ = domain.DecodeData(log.events[i].Data.Type(), domain.EventVersion, stored[i])
		}
		spans, err := d.derive(b.Context(), log.events)
		if err == nil {
			_, err = proto.Marshal(&tracepb.ScopeSpans{Spans: spans})
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*messages), "µs/message")
}
