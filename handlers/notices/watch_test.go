package notices

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/config"
	"millrace/projections"
)

var defaults = config.Notify{MaxErrors: 50, Every: 15 * time.Minute}

// rig feeds a watch events, and keeps its notices.
type rig struct {
	*watch
	head    domain.Position
	now     domain.Time
	notices []notice
}

func newRig() *rig {
	return &rig{watch: newWatch(0), now: domain.At(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))}
}

func (r *rig) happen(data domain.Data) {
	r.head++
	event := domain.Event{Position: r.head, Time: r.now, Message: domain.Number(r.head), Flow: "orders", Group: "a", Actor: "ops", Data: data}
	r.notices = append(r.notices, r.see([]domain.Event{event, event}, defaults, r.now)...) // twice, as after a crash
}

func (r *rig) wait(d time.Duration) {
	r.now = r.now.Add(d)
	r.notices = append(r.notices, r.pass(defaults, r.now)...)
}

func (r *rig) want(t *testing.T, gists ...string) {
	t.Helper()
	var got []string
	for _, n := range r.notices {
		got = append(got, strings.TrimPrefix(n.gist(), "Millrace: "))
	}
	if r.notices = nil; !reflect.DeepEqual(got, gists) {
		t.Fatalf("the notices are %q, want %q", got, gists)
	}
}

func rejection(cause string) domain.Data {
	return &domain.MessageFailed{Failure: domain.Failure{Kind: domain.KindRejected, StepRef: domain.StepRef{Step: "deliver"}, Backend: "erp", Cause: cause, Fix: "Retry it."}}
}

var (
	down = &domain.BackendSuspended{Outage: domain.Outage{Backend: "erp", Cause: "no connection", Fix: "Start it."}}
	up   = &domain.BackendResumed{Backend: "erp"}
)

func TestAMillionFailuresAreTenSmallDigests(t *testing.T) {
	r := newRig()
	var failures []domain.Data
	for i := range 1000 {
		failures = append(failures, rejection(fmt.Sprint("cause ", i)))
	}
	for i := range 1_000_000 {
		r.happen(failures[i%len(failures)])
	}
	stored, _ := json.Marshal(r.watch)
	r.wait(defaults.Every)
	counted := 0
	for _, n := range r.notices {
		counted += n.Inbox.Count
	}
	if counted != 1_000_000 || len(r.notices) != 10 || len(stored) > 32<<10 {
		t.Fatalf("%d digests count %d, and the state had %d bytes", len(r.notices), counted, len(stored))
	}
	r.notices = nil
	r.wait(defaults.Every)
	for range defaults.MaxErrors + 1 {
		r.happen(failures[0])
	}
	r.wait(defaults.Every - time.Second)
	r.want(t, "50 new inbox entries for backend erp")
	r.wait(time.Second)
	r.want(t, "1 new inbox entry for backend erp")
}

func TestABackendThatFlapsIsSummedUpOnceAPeriod(t *testing.T) {
	const suspended, recovered = "backend erp is suspended", "backend erp has recovered"
	r := newRig()
	flap := func() {
		for range 100 {
			r.happen(down)
			r.happen(down) // a longer rest was asked for
			r.happen(up)
		}
	}
	flap()
	r.want(t, suspended, recovered, suspended, recovered, suspended, recovered)
	r.happen(down)
	if r.wait(defaults.Every); r.notices[0].Change.Untold != 194 {
		t.Errorf("the notice is %+v", r.notices[0].Change)
	}
	r.want(t, suspended)
	flap()
	r.happen(&domain.BackendHalted{Outage: down.Outage})
	r.want(t, "backend erp is halted")
	r.wait(defaults.Every)
	r.happen(up)
	r.want(t, recovered)
}

func TestABackendThatIsConfiguredAgainStartsAfresh(t *testing.T) {
	r := newRig()
	for _, data := range []domain.Data{down, &domain.ConfigApplied{Backends: []string{"erp"}}, down, &domain.ConfigApplied{}, down} {
		r.happen(data)
	}
	r.want(t, "backend erp is suspended", "backend erp is suspended")
}

func TestTheStoredFormat(t *testing.T) {
	r := newRig()
	for range 4 {
		r.happen(down)
		r.happen(up)
	}
	r.notices = nil
	r.happen(rejection("refused"))
	r.wait(defaults.Every)
	r.notices[1].Stuck, r.notices[1].StuckAfter = []projections.Overdue{{Flow: "orders", Count: 1, Oldest: []domain.Number{7}}}, time.Minute
	r.happen(rejection("refused"))
	r.happen(down)
	r.Checked, r.CheckedAt, r.Piles["backend erp"].Full = 7, r.now, 2
	type stored struct {
		Watch   *watch
		Notices []notice
	}
	var read stored
	text, err := os.ReadFile("testdata/stored.json")
	if err == nil {
		err = json.Unmarshal(text, &read)
	}
	if want := (stored{r.watch, r.notices}); err != nil || !reflect.DeepEqual(read, want) {
		written, _ := json.Marshal(want)
		t.Fatalf("what earlier releases stored no longer reads the same (%v); this one writes\n%s", err, written)
	}
}
