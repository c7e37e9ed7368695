// Package order tests the resequencer and the actions on groups.
package order

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

// story is a hub with one flow, orders, whose calls go to /GROUP/ID.
type story struct {
	*hubtest.Hub
	t   *testing.T
	erp *hubtest.Backend
	// interrupt restarts the hub, or does nothing: no story may come out otherwise for it.
	interrupt func()
}

func start(t *testing.T, settings string, answer hubtest.Answer) *story {
	t.Helper()
	erp := hubtest.NewBackend(t, answer)
	return &story{t: t, erp: erp, interrupt: func() {}, Hub: hubtest.Start(t, fmt.Sprintf(`
backends: {erp: {url: %s}}
flows:
  orders:
    id: .id
    group: .customer
    %s
    steps: [{name: deliver, backend: erp, path: '/\($group)/\($id)'}]
`, erp.URL, settings))}
}

// tell runs a story undisturbed, and with the hub killed at each interrupt.
func tell(t *testing.T, settings string, run func(*story)) {
	t.Helper()
	t.Parallel()
	t.Run("undisturbed", func(t *testing.T) {
		t.Parallel()
		run(start(t, settings, nil))
	})
	t.Run("killed", func(t *testing.T) {
		t.Parallel()
		s := start(t, settings, nil)
		s.interrupt = func() {
			s.Kill()
			s.Start()
		}
		run(s)
	})
}

// send sends one request. Each order is its id, or ID=VALUE where its sequence value, in JSON, is another.
func (s *story) send(customer string, orders ...string) (numbers []domain.Number) {
	s.t.Helper()
	var documents []string
	for _, order := range orders {
		id, value, differs := strings.Cut(order, "=")
		if !differs {
			value = id
		}
		documents = append(documents, fmt.Sprintf(`{"customer": %q, "id": %q, "n": %s}`, customer, id, value))
	}
	for _, receipt := range s.SendAll("orders", documents...) {
		if numbers = append(numbers, receipt.Number); receipt.Status != wire.Accepted {
			s.t.Fatalf("of %v, message %d is a %s", orders, receipt.Number, receipt.Status)
		}
	}
	return numbers
}

// wantDelivered waits for a customer's calls. One that a kill repeats counts once.
func (s *story) wantDelivered(customer string, want ...string) {
	s.t.Helper()
	var got []string
	hubtest.Eventually(s.t, fmt.Sprintf("%s has had %v", customer, want), func() bool {
		got = nil
		for _, call := range s.erp.Calls() {
			parts := strings.Split(call.Path, "/")
			if group, _ := url.PathUnescape(parts[1]); group == customer {
				got = append(got, parts[2])
			}
		}
		got = slices.Compact(got)
		return len(got) >= len(want)
	})
	if !slices.Equal(got, want) {
		s.t.Fatalf("%s got %v, want %v", customer, got, want)
	}
}

func groupPath(customer, action string) string {
	return "/v1/flows/orders/groups/" + url.PathEscape(customer) + "/" + action
}

func (s *story) wantRefused(path, body string, status int) {
	s.t.Helper()
	if response := s.Do(http.MethodPost, path, body); response.Status != status {
		s.t.Errorf("%s %s answers %d, want %d: %s", path, body, response.Status, status, response.Body)
	}
}

// awaitGroup waits for a group's row, written as "STATE PENDING NEXT [MISSING]".
func (s *story) awaitGroup(customer, want string) {
	s.t.Helper()
	last := ""
	hubtest.AwaitItem(s.Hub, "/v1/groups?flow=orders", func(g wire.Group) bool {
		if g.Group != customer {
			return false
		}
		next := "-"
		if g.Next != nil {
			next = g.Next.String()
		}
		if row := fmt.Sprintf("%s %d %s %v", g.State, g.Pending, next, g.Missing); row != last {
			last = row
			s.t.Logf("group %s is %s", customer, row)
		}
		return last == want
	})
}

func (s *story) awaitEntry(kind domain.Kind, number domain.Number) wire.Entry {
	s.t.Helper()
	return hubtest.AwaitItem(s.Hub, "/v1/inbox?kind="+string(kind), func(e wire.Entry) bool { return e.Number == number })
}

func (s *story) awaitEmptyInbox() {
	s.t.Helper()
	hubtest.Eventually(s.t, "the inbox is empty", func() bool { return len(hubtest.List[wire.Entry](s.Hub, "/v1/inbox")) == 0 })
}

func (s *story) awaitReason(number domain.Number, want domain.WaitReason) {
	s.t.Helper()
	hubtest.Eventually(s.t, fmt.Sprintf("message %d waits for %s", number, want), func() bool {
		m := s.Message(number)
		if m.WaitingFor == nil {
			s.t.Fatalf("message %d is %s, but should wait for %s", number, m.State, want)
		}
		return m.WaitingFor.Reason == want
	})
}

// closeWindow lets everything parked fall due, so that no story depends on how fast the machine is.
func (s *story) closeWindow() {
	s.t.Helper()
	hubtest.Decode[wire.Acted](s.t, s.Do(http.MethodPatch, "/v1/flows/orders", `{"window": "1ms"}`), http.StatusOK)
}
