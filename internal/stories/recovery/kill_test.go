package recovery

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const twoFlows = `
backends: {erp: {url: %s}}
x-flow: &flow
  id: .n
  group: .group
  steps:
    - {name: tax, backend: erp, path: '/\($group)/\($id)/tax'}
    - {name: book, backend: erp, path: '/\($group)/\($id)/book', body: '{order: ., tax: $steps.tax, at: $accepted_at, key: $key}'}
flows:
  arrival: *flow
  sequence: {<<: *flow, order: {by: .n, mode: sequence}}
`

// sender is one group's client. It sends each request until it is acknowledged.
type sender struct {
	flow, group string
	random      *rand.Rand
	numbers     map[int]domain.Number // as acknowledged
	down        *atomic.Bool          // a dead hub's port may be given to someone else
}

// run sends runs of five, in requests of any size, and shuffled where the hub has to put them in order.
func (s *sender) run(t *testing.T, hub *hubtest.Hub, stop *atomic.Bool) {
	for next := 1; !stop.Load(); next += 5 {
		values := []int{next, next + 1, next + 2, next + 3, next + 4}
		if s.flow == "sequence" {
			s.random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		}
		for batch := range slices.Chunk(values, 1+s.random.IntN(5)) {
			s.send(t, hub, batch)
			if s.random.IntN(10) == 0 {
				s.send(t, hub, batch)
			}
		}
	}
}

func (s *sender) send(t *testing.T, hub *hubtest.Hub, values []int) {
	var body strings.Builder
	for _, n := range values {
		fmt.Fprintf(&body, "{\"group\": %q, \"n\": %d}\n", s.group, n)
	}
	for ; t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
		if s.down.Load() {
			continue
		}
		response, err := hub.Try(http.MethodPost, "/v1/flows/"+s.flow+"/messages", body.String(), "Content-Type", "application/x-ndjson")
		if err != nil || response.Status == http.StatusServiceUnavailable {
			continue
		}
		var sent wire.Sent
		if json.Unmarshal(response.Body, &sent) != nil || response.Status != http.StatusAccepted || len(sent.Messages) != len(values) {
			t.Errorf("%s %v: %d %s", s.group, values, response.Status, response.Body)
			return
		}
		for i, n := range values {
			if earlier, known := s.numbers[n]; known && earlier != sent.Messages[i].Number {
				t.Errorf("%s %d was message %d, and is now %d", s.group, n, earlier, sent.Messages[i].Number)
			}
			s.numbers[n] = sent.Messages[i].Number
		}
		return
	}
}

func TestTwentyKillsUnderLoadLoseNothingAndKeepOrder(t *testing.T) {
	t.Parallel()
	var replies atomic.Int64
	// Every reply differs, so a step that ran again after its success was recorded would change the next step's bytes.
	erp := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
		hubtest.Reply(w, http.StatusOK, fmt.Sprintf(`{"reply": %d}`, replies.Add(1)))
	})
	hub := hubtest.Start(t, fmt.Sprintf(twoFlows, erp.URL))
	var (
		senders    []*sender
		sending    sync.WaitGroup
		stop, down atomic.Bool
	)
	for i := range 8 {
		s := &sender{
			flow: []string{"arrival", "sequence"}[i%2], group: fmt.Sprint("g", i),
			random: rand.New(rand.NewPCG(1, uint64(i))), numbers: map[int]domain.Number{}, down: &down,
		}
		senders = append(senders, s)
		sending.Go(func() { s.run(t, hub, &stop) })
	}
	t.Cleanup(func() {
		stop.Store(true)
		sending.Wait()
	})
	random := rand.New(rand.NewPCG(2, 2))
	for kill := range 20 {
		target := replies.Load() + 1 + random.Int64N(60)
		hubtest.Eventually(t, "calls are flowing", func() bool { return replies.Load() >= target })
		if kill%4 == 0 { // an action writes the snapshot, so that the kill leaves part of the work there and part in the tail
			hub.Act(fmt.Sprintf("/v1/flows/arrival/groups/unused%d/pause", kill), "")
		}
		down.Store(true)
		hub.Kill()
		hub.Start()
		down.Store(false)
	}
	stop.Store(true)
	sending.Wait()

	acknowledged := map[string]int64{}
	for _, s := range senders {
		acknowledged[s.flow] += int64(len(s.numbers))
	}
	for flow, count := range acknowledged {
		if counts := hub.AwaitCompleted(flow, count); counts.Accepted != count || counts.Completed != count || counts.Pending+counts.Failed != 0 {
			t.Errorf("%d messages were acknowledged, and the hub counts %+v", count, counts)
		}
	}
	firsts := firstCalls(t, erp.Calls())
	completions := map[domain.Number]int{}
	for _, event := range wholeLog(t, hub) {
		if event.Type == "message.completed" {
			completions[*event.Message]++
		}
	}
	for _, s := range senders {
		var want []string
		for n := 1; n <= len(s.numbers); n++ {
			want = append(want, fmt.Sprintf("/%s/%d/tax", s.group, n), fmt.Sprintf("/%s/%d/book", s.group, n))
			if completions[s.numbers[n]] != 1 {
				t.Errorf("message %d was completed %d times", s.numbers[n], completions[s.numbers[n]])
			}
		}
		if !slices.Equal(firsts[s.group], want) {
			t.Errorf("group %s was called in the order %v", s.group, firsts[s.group])
		}
	}
	t.Logf("%v messages, %d calls", acknowledged, len(erp.Calls()))
}

// firstCalls lists each group's paths without repeats, and checks that a repeat is the very same call.
func firstCalls(t *testing.T, calls []hubtest.Call) map[string][]string {
	paths, byPath, byKey := map[string][]string{}, map[string]hubtest.Call{}, map[string]bool{}
	for _, call := range calls {
		switch first, repeated := byPath[call.Path]; {
		case repeated && (first.Key() != call.Key() || first.Body != call.Body):
			t.Errorf("%s was called as %s %s, and again as %s %s", call.Path, first.Key(), first.Body, call.Key(), call.Body)
		case repeated:
		case byKey[call.Key()]:
			t.Errorf("%s has the key of another call", call.Path)
		default:
			group := strings.Split(call.Path, "/")[1]
			paths[group], byPath[call.Path], byKey[call.Key()] = append(paths[group], call.Path), call, true
		}
	}
	return paths
}
