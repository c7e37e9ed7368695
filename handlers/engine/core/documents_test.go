package core_test

import (
	"slices"
	"testing"

	"millrace/domain"
	"millrace/handlers/engine/core"
)

// sendChunked sends documents of some sizes to a step of six chunks, two at once, and returns the first one's number.
func (r *rig) sendChunked(sizes ...int32) domain.Number {
	r.state.Current("orders").Steps[0].Parallel = 2
	first := domain.Number(r.state.Position + 1)
	for i, size := range sizes {
		r.commit(domain.Event{Message: first + domain.Number(i), Flow: "orders", Data: &domain.MessageAccepted{Arrival: domain.Arrival{Version: 1, Bytes: size}}})
	}
	for i := range sizes {
		r.commit(domain.Event{Message: first + domain.Number(i), Flow: "orders", Data: &domain.StepSplit{Chunks: 6, Parallel: 2}})
	}
	r.settle()
	return first
}

// calling lists the messages with a call out, counted from first.
func (r *rig) calling(first domain.Number) (places []int) {
	for _, job := range r.out {
		places = append(places, int(job.Lead().Message.Number-first))
	}
	slices.Sort(places)
	return slices.Compact(places)
}

func TestLargeDocumentsAreChunkedAFewAtATime(t *testing.T) {
	r := newRig(t, workers(64), core.BackendSettings{}, orders)
	first := r.sendChunked(8<<20, 8<<20, 100, 8<<20, 16<<20)
	for _, want := range [][]int{{0, 1, 2}, {3}, {4}} {
		for range 3 {
			if got := r.calling(first); !slices.Equal(got, want) {
				t.Fatalf("messages %v are being called, want %v", got, want)
			}
			r.answer(200)
		}
	}
	if done := r.state.Counts("orders").Completed; done != 5 {
		t.Errorf("%d are completed", done)
	}
}

func TestALargeDocumentThatWaitsForARetryHoldsUpNoOther(t *testing.T) {
	r := newRig(t, workers(64), core.BackendSettings{}, orders)
	first := r.sendChunked(16<<20, 16<<20)
	for _, job := range r.out {
		r.commit(domain.Event{Message: first, Flow: "orders", Data: &domain.StepFailed{Setback: domain.Setback{
			Exchange: domain.Exchange{StepRef: domain.StepRef{Chunk: job.Lead().Chunk}}, Class: domain.ClassRetry, Due: r.now + 1e9,
		}}})
		r.Postponed(job, "", 0, r.now)
	}
	r.out = nil
	if r.settle(); !slices.Equal(r.calling(first), []int{1}) {
		t.Errorf("messages %v are being called", r.calling(first))
	}
}

func TestDocumentsAreAnnouncedOnceAndBeforeTheirTurn(t *testing.T) {
	r := newRig(t, workers(1), core.BackendSettings{}, orders)
	r.Lookahead = 16
	r.send("orders", 100)
	for called := 0; len(r.out) > 0; called++ {
		number := r.out[0].Lead().Message.Number
		if times := len(r.upcoming) - len(slices.DeleteFunc(slices.Clone(r.upcoming), func(n domain.Number) bool { return n == number })); called > 3 && times != 1 {
			t.Fatalf("message %d was announced %d times before its call", number, times)
		}
		if last := len(r.upcoming) - 1; last >= 0 && r.upcoming[last] > number+17 {
			t.Fatalf("message %d was announced in the turn of %d", r.upcoming[last], number)
		}
		r.answer(200)
	}
}
