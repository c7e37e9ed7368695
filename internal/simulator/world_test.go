package simulator

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"millrace/domain"
)

const (
	epoch       = domain.Time(1_800_000_000_000_000)
	stormLength = 20 * time.Second
	// patience is how long the hub may take to catch up once faults have stopped.
	patience = 10 * time.Minute
	maxSteps = 100_000
)

// What some seed must reach, beside every event type and inbox kind.
const (
	sightLostDecision    = "a crash that loses a decision"
	sightUnheardDecision = "a crash just after a commit"
	sightStaleSnapshot   = "a restart from a stale snapshot"
	sightGracefulStop    = "a graceful stop"
	sightLateLanding     = "a call that lands late"
	sightSplitBatch      = "a batch that fails as a whole"
	sightRefusedReload   = "a reload that would strand work"
)

// world is one run: the clock, the hub, and everything around it.
type world struct {
	*rand.Rand
	now    domain.Time
	agenda []appointment // soonest last
	steps  int

	hub      *hub // nil while it is down
	log      *eventLog
	snapshot *snapshot
	setups   map[string]*setup // by digest
	backends map[string]*backend
	witness  *witness

	documents []*document
	unsent    int     // documents that have had no answer yet
	flukes    float64 // the share of calls that meet bad luck

	sights  map[string]bool
	tracing bool
	trace   []string
}

type appointment struct {
	at domain.Time
	do func()
}

func newWorld(seed int, tracing bool) *world {
	w := &world{
		Rand: rand.New(rand.NewPCG(uint64(seed), 0)), now: epoch, tracing: tracing,
		setups: map[string]*setup{}, backends: map[string]*backend{}, sights: map[string]bool{},
	}
	w.log, w.snapshot, w.witness = newEventLog(w), newSnapshot(w), newWitness(w)
	for _, name := range backendNames {
		w.backends[name] = &backend{world: w, forgiving: w.chance(0.3)}
	}
	return w
}

// violation is a broken promise. It ends the run as a panic.
type violation struct{ error }

func (w *world) fail(format string, args ...any) { panic(violation{fmt.Errorf(format, args...)}) }

func (w *world) must(err error) {
	if err != nil {
		w.fail("%w", err)
	}
}

// caught gives the violation or panic that ends a run, if one does.
func caught(run func()) (err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case violation:
			err = failure.error
		default:
			err = fmt.Errorf("panic: %v\n%s", failure, debug.Stack())
		}
	}()
	run()
	return nil
}

func (w *world) run() {
	first := w.firstSetup()
	w.boot(first, false, nil)
	w.planSenders(first)
	w.planStorm()
	w.pass(stormLength)

	w.note("faults stop; bad messages stay bad, and the inbox is left alone")
	w.flukes = 0
	w.await("healthy groups go on", w.resumeEverything, w.heldUpWithoutCause)

	w.note("bad messages are mended, and the inbox is dealt with")
	for _, d := range w.documents {
		d.flaw = sound
	}
	w.await("everything ends", w.clearInbox, w.witness.unfinished)
	for len(w.agenda) > 0 {
		w.step()
	}
	w.hub.checkIdle()
	w.witness.checkCounts(w.hub.state)
	w.checkRecovery(w.hub.state)
}

// await lets an operator work until nothing is outstanding.
func (w *world) await(goal string, work func(), outstanding func() string) {
	for limit := w.now.Add(patience); ; w.pass(2 * time.Second) {
		left := "the hub is down, or senders have no answer"
		if w.hub.open() && w.unsent == 0 {
			work()
			if left = outstanding(); left == "" {
				return
			}
		}
		if w.now > limit {
			w.fail("expected that %s, but %s", goal, left)
		}
	}
}

func (w *world) pass(d time.Duration) {
	until := w.now.Add(d)
	for len(w.agenda) > 0 && w.agenda[len(w.agenda)-1].at <= until {
		w.step()
	}
	w.now = until
}

func (w *world) step() {
	if w.steps++; w.steps > maxSteps {
		w.fail("the hub never comes to rest")
	}
	next := w.agenda[len(w.agenda)-1]
	w.agenda, w.now = w.agenda[:len(w.agenda)-1], next.at
	next.do()
}

func (w *world) after(d time.Duration, do func()) {
	at := w.now.Add(max(d, 0))
	i, _ := slices.BinarySearchFunc(w.agenda, at, func(a appointment, at domain.Time) int { return cmp.Compare(at, a.at) })
	w.agenda = slices.Insert(w.agenda, i, appointment{at, do})
}

func (w *world) note(format string, args ...any) {
	if w.tracing {
		w.trace = append(w.trace, fmt.Sprintf("%10.4f ", w.now.Sub(epoch).Seconds())+fmt.Sprintf(format, args...))
	}
}

func (w *world) chance(p float64) bool { return w.Float64() < p }

// upTo is a random duration of at least a microsecond.
func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(1+w.Int64N(d.Microseconds())) * time.Microsecond
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

// planStorm schedules the faults. Each seed leaves some kinds out, so that the others get further.
func (w *world) planStorm() {
	w.flukes = pick(w, 0, 0.05, 0.2, 0.4)
	some := func(most int, do func()) {
		for range pick(w, 0, w.IntN(most+1), most) {
			w.after(w.upTo(stormLength), do)
		}
	}
	whenOpen := func(do func()) func() {
		return func() {
			if w.hub.open() {
				do()
			}
		}
	}
	some(3, func() { w.backends[pick(w, backendNames...)].goDown() })
	some(2, whenOpen(func() { w.hub.crashSoon() }))
	some(1, whenOpen(func() { w.hub.stopGracefully() }))
	some(2, whenOpen(func() { w.hub.reload(w.changed(w.hub.setup)) }))
	some(3, whenOpen(func() { w.hub.flush() }))
	some(3, whenOpen(w.steer))
	some(4, whenOpen(func() { w.actOnAny(domain.Cancel{}) }))
	some(1, whenOpen(func() { w.actOnAny(domain.Erase{}) }))
	some(12, whenOpen(w.visitInbox))
	some(2, whenOpen(func() { w.hub.checkExplanations() }))
}
