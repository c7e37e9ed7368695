package audit

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

// holders names the tables that hold a text, as it is or in bytes.
func holders(t *testing.T, conn *pgx.Conn, text string) (found []string) {
	t.Helper()
	for _, table := range value[[]string](t, conn, `SELECT array_agg(tablename::text) FROM pg_tables WHERE schemaname = 'millrace'`) {
		if value[bool](t, conn, `SELECT EXISTS (SELECT FROM millrace.`+table+` r WHERE strpos(r::text, $1) + strpos(r::text, $2) > 0)`, text, hex.EncodeToString([]byte(text))) {
			found = append(found, table)
		}
	}
	return found
}

func (s *shop) erase(number domain.Number, args ...string) []string {
	return append([]string{"erase", fmt.Sprint(number), "--hub", s.URL()}, args...)
}

func TestEraseLeavesNoContentAnywhere(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	conn := s.connect()
	buyer := []string{"X-Buyer", `private "}, buyer`}
	completed, cancelled := s.complete(1, "private", buyer...), s.complete(2, "private", buyer...)
	s.Act(hubtest.MessagePath(cancelled, "/cancel"), "")
	s.AwaitState(cancelled, domain.Cancelled)
	edited := s.Send("orders", order(3, "private, refuse"), buyer...)
	s.AwaitState(edited, domain.Failed)
	s.Act(hubtest.MessagePath(edited, "/retry"), `{"body":`+order(3, "private edit, refuse")+`}`)
	s.AwaitState(edited, domain.Failed)
	conflict := hubtest.Decode[wire.Problem](t, s.Post("orders", order(1, "private too"), buyer...), http.StatusConflict).Messages[0].Number
	kept := s.complete(4, "public", "X-Buyer", "public buyer")
	before := s.verifies()

	run(t, 1, s.erase(completed), "nothing was erased")
	run(t, 1, s.erase(edited, "--yes"), "is in the inbox")
	run(t, 1, s.erase(999, "--yes"), "no message 999")
	s.Act(hubtest.MessagePath(edited, "/discard"), "")
	s.Act(hubtest.MessagePath(conflict, "/discard"), "")
	if len(holders(t, conn, "private")) == 0 {
		t.Fatal("the search finds nothing even before the erasure")
	}
	for _, number := range []domain.Number{completed, cancelled, edited, conflict, completed} {
		state := s.Message(number).State
		run(t, 0, s.erase(number, "--yes", "--reason", "asked"), "is erased")
		m := s.Message(number)
		erasures := slices.DeleteFunc(m.Events, func(e wire.Event) bool { return e.Type != "message.erased" })
		if !m.Erased || m.State != state || m.ID == "" || m.Group == "" || len(erasures) != 1 || string(erasures[0].Data) != `{"reason":"asked"}` {
			t.Errorf("message %d reads %+v", number, m)
		}
	}
	if found := holders(t, conn, "private"); found != nil {
		t.Errorf("content is left in %v", found)
	}
	if shown := string(s.Do(http.MethodGet, hubtest.MessagePath(kept, ""), "").Body); !strings.Contains(shown, "public buyer") || !strings.Contains(shown, `"note":"public"`) {
		t.Errorf("another message has lost content: %s", shown)
	}
	s.verifies("--expect", before)
	run(t, 0, []string{"explain", fmt.Sprint(completed), "--hub", s.URL()}, "completed, and erased")

	s.Kill()
	s.Start()
	calls := len(s.backend.Calls())
	if receipt := s.SendAll("orders", order(1, "private"))[0]; receipt.Status != wire.Duplicate || receipt.Number != completed {
		t.Errorf("a resend is %+v", receipt)
	}
	wantProblem(t, s.Post("orders", order(1, "private"), "Prefer", "wait=30"), http.StatusGone, "has been erased")
	wantProblem(t, s.Do(http.MethodPost, hubtest.MessagePath(completed, "/cancel"), ""), http.StatusConflict, "erased")
	if found := holders(t, conn, "private"); found != nil || len(s.backend.Calls()) != calls {
		t.Errorf("resending has stored content in %v, or made a call", found)
	}
	s.verifies("--expect", before)
}

func TestAnErasureCutShortIsFinished(t *testing.T) {
	t.Parallel()
	for name, crash := range map[string]bool{"by the next hub": true, "by the same hub": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startShop(t)
			conn, number := s.connect(), s.complete(1, "private")
			execute(t, conn, `ALTER TABLE millrace.erased ADD CONSTRAINT broken CHECK (false)`)
			if response := s.Do(http.MethodPost, hubtest.MessagePath(number, "/erase"), ""); response.Status < 500 || holders(t, conn, "private") == nil {
				t.Fatalf("the erasure was not cut short: %s", response.Body)
			}
			if shown := s.Do(http.MethodGet, hubtest.MessagePath(number, ""), "").Body; strings.Contains(string(shown), "private") {
				t.Errorf("the message still shows its content: %s", shown)
			}
			run(t, 0, s.verify(), "yet to carry out: 1")
			if crash {
				s.Kill()
			}
			execute(t, conn, `ALTER TABLE millrace.erased DROP CONSTRAINT broken`)
			if crash {
				s.Start()
			}
			hubtest.Eventually(t, "the content is gone", func() bool { return holders(t, conn, "private") == nil })
			s.verifies()
		})
	}
}

func TestACancelThatRacesAnErasureNeverUndoesWithoutItsDocument(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	cancels := 0
	for i := range 20 {
		number := s.complete(i, "private")
		var (
			statuses [2]int
			racing   sync.WaitGroup
		)
		for place, action := range []string{"/cancel", "/erase"} {
			racing.Go(func() {
				response, _ := s.Try(http.MethodPost, hubtest.MessagePath(number, action), "")
				statuses[place] = response.Status
			})
		}
		racing.Wait()
		switch statuses {
		case [2]int{http.StatusConflict, http.StatusOK}:
			s.AwaitState(number, domain.Completed)
		case [2]int{http.StatusOK, http.StatusConflict}, [2]int{http.StatusOK, http.StatusOK}: // the undo may have ended first
			s.AwaitState(number, domain.Cancelled)
			cancels++
		default:
			t.Fatalf("cancel and erase gave %v", statuses)
		}
	}
	undos := slices.DeleteFunc(s.backend.Calls(), func(c hubtest.Call) bool { return c.Path != "/undo" })
	if len(undos) != cancels || slices.ContainsFunc(undos, func(c hubtest.Call) bool { return !strings.Contains(c.Body, "private") }) {
		t.Errorf("%d cancels made these calls: %+v", cancels, undos)
	}
	s.verifies()
}

func TestEraseFollowsTheRepliesOfABatch(t *testing.T) {
	t.Parallel()
	var refuseOnce sync.Once
	backend := hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		status, reply := http.StatusOK, `{"booked":true}`
		refuseOnce.Do(func() { status, reply = http.StatusBadRequest, `{"cannot_read":`+call.Body+`}` })
		hubtest.Reply(w, status, reply)
	})
	s := &shop{t: t, Hub: hubtest.Start(t, fmt.Sprintf(`
backends:
  erp: {url: %q, max_calls: 1, retry: {backoff: 1ms}}
flows:
  orders:
    id: .id
    steps:
      - {name: book, backend: erp, batch: {size: 4}}
`, backend.URL))}
	s.Act("/v1/flows/orders/pause", "")
	receipts := s.SendAll("orders", order(1, "private"), order(2, "private"), order(3, "private"), order(4, "private"))
	s.Act("/v1/flows/orders/resume", "")
	s.AwaitCompleted("orders", 4)
	conn, named := s.connect(), 0
	if copies := value[int](t, conn, `SELECT count(*) FROM millrace.events WHERE position('cannot_read' IN body) > 0`); copies != 4 {
		t.Fatalf("the refusal is stored %d times", copies)
	}
	for i, receipt := range receipts {
		if strings.Contains(s.Act(hubtest.MessagePath(receipt.Number, "/erase"), "").Detail, "erase them too") {
			named++
		}
		if found := holders(t, conn, "cannot_read"); found != nil {
			t.Fatalf("the refusal, which quotes every order, is left in %v", found)
		}
		if left := value[int](t, conn, `SELECT count(*) FROM millrace.events WHERE position('booked' IN body) > 0`); left != 3-i {
			t.Errorf("%d messages have their reply after %d erasures", left, i+1)
		}
	}
	if named == 0 {
		t.Error("no answer named the messages that share a reply")
	}
	s.verifies()
}

func TestOnlyAnOperatorErases(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.WriteFile("millrace.yaml", fmt.Sprintf(shopConfig, s.backend.URL)+`
tokens:
  shop: {secret: secret-of-the-shop-0123456789, role: send, flows: [orders]}
  ops: {secret: secret-of-the-operator-0123456789, role: operate}
`)
	s.Token = "secret-of-the-shop-0123456789"
	s.Start()
	number := s.complete(1, "private")
	hubtest.Decode[wire.Problem](t, s.Do(http.MethodPost, hubtest.MessagePath(number, "/erase"), ""), http.StatusForbidden)
	run(t, 0, s.erase(number, "--yes", "--token", "secret-of-the-operator-0123456789"))
	if events := s.Message(number).Events; !strings.Contains(events[len(events)-1].Actor, "ops") {
		t.Errorf("the last event is %+v", events[len(events)-1])
	}
}
