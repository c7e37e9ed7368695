package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"
)

// target is a sort of thing that suffers one fault at a time.
type target struct {
	name  string
	count int
}

var (
	aNode       = target{"node", 3}
	aNetwork    = target{"network of node", 3}
	aBackend    = target{"backend", len(backendNames)}
	theDatabase = target{"database", 1}
	theConfig   = target{"configuration", 1}
)

// kind is a fault, which lasts for about d and then mends itself.
type kind struct {
	name   string
	target target
	cause  func(r *run, which int, d time.Duration) error
}

// lengths lie on both sides of a lease's.
var lengths = []time.Duration{200 * time.Millisecond, time.Second, 2 * time.Second, 4 * time.Second, 7 * time.Second, 10 * time.Second}

var kinds = []kind{
	{"node killed", aNode, func(r *run, i int, d time.Duration) error {
		r.nodes[i].end(syscall.SIGKILL)
		sleep(r.ctx, d)
		return r.nodes[i].revive()
	}},
	{"node stopped", aNode, func(r *run, i int, d time.Duration) error {
		err := r.nodes[i].stop()
		sleep(r.ctx, d/4)
		return errors.Join(err, r.nodes[i].revive())
	}},
	{"node frozen", aNode, func(r *run, i int, d time.Duration) error {
		r.nodes[i].signal(syscall.SIGSTOP)
		sleep(r.ctx, d)
		r.nodes[i].signal(syscall.SIGCONT)
		return nil
	}},
	{"connections cut", aNetwork, onLinks((*link).cut, (*link).mend)},
	{"connections delayed", aNetwork, onLinks((*link).hold, (*link).release)},
	{"connections black-holed", aNetwork, onLinks((*link).hold, func(l *link) {
		l.orphan()
		l.release()
	})},
	{"database restarted (fast)", theDatabase, restartPrimary(fast)},
	{"database restarted (immediate)", theDatabase, restartPrimary(immediate)},
	{"database standby restarted", theDatabase, func(r *run, _ int, d time.Duration) error {
		return r.database.restart(r.database.servers[1-r.database.primary], immediate, d/4)
	}},
	{"database standby promoted", theDatabase, func(r *run, _ int, d time.Duration) error {
		return r.database.failOver(d > 2*time.Second, d/4)
	}},
	{"configuration reloaded", theConfig, func(r *run, _ int, d time.Duration) error {
		err := r.writeConfig()
		for _, n := range r.nodes {
			if n.process.Load().served.Load() {
				n.signal(syscall.SIGHUP)
			}
			sleep(r.ctx, d/10)
		}
		return err
	}},
	{"backend refuses connections", aBackend, func(r *run, i int, d time.Duration) error { return r.backends[i].goAway(d / 3) }},
	{"backend answers 5xx", aBackend, ail(erring)},
	{"backend times out", aBackend, ail(hanging)},
	{"backend loses replies", aBackend, ail(mute)},
	{"backend refuses messages", aBackend, ail(refusing)},
}

func onLinks(begin, end func(*link)) func(*run, int, time.Duration) error {
	return func(r *run, i int, d time.Duration) error {
		for _, l := range r.nodes[i].links {
			begin(l)
			defer end(l)
		}
		sleep(r.ctx, d)
		return nil
	}
}

func restartPrimary(mode syscall.Signal) func(*run, int, time.Duration) error {
	return func(r *run, _ int, d time.Duration) error {
		return r.database.restart(r.database.servers[r.database.primary], mode, d/4)
	}
}

func ail(what ailment) func(*run, int, time.Duration) error {
	return func(r *run, i int, d time.Duration) error { return r.backends[i].suffer(what, d/3) }
}

// fault is a kind with its victim and length.
type fault struct {
	kind
	which  int
	length time.Duration
}

func (f fault) victim() string { return fmt.Sprint(f.target.name, " ", f.which) }

// plan deals the kinds like cards, so that each comes equally often.
func plan(random *rand.Rand) (planned []fault) {
	for len(planned) < *faults {
		for _, i := range random.Perm(len(kinds)) {
			planned = append(planned, fault{kinds[i], random.IntN(kinds[i].target.count), lengths[random.IntN(len(lengths))]})
		}
	}
	return planned[:*faults]
}

// causeFaults begins each fault without waiting for the last to end. One whose victim is still suffering lets the next go first.
func (r *run) causeFaults() {
	var (
		lasting   sync.WaitGroup
		suffering sync.Map
	)
	defer lasting.Wait()
	for planned := plan(random(0)); len(planned) > 0; {
		next := -1
		if !r.await(func() bool {
			next = slices.IndexFunc(planned, func(f fault) bool {
				_, busy := suffering.Load(f.victim())
				return !busy
			})
			return next >= 0 && r.pace.faultDue(r.history.Tally().Settled)
		}) {
			return
		}
		f := planned[next]
		planned = slices.Delete(planned, next, next+1)
		suffering.Store(f.victim(), nil)
		r.pace.beginFault()
		r.count("faults: " + f.name)
		lasting.Go(func() {
			defer suffering.Delete(f.victim())
			r.note("%s: %s, for %s", f.victim(), f.name, f.length)
			if err := f.cause(r, f.which, f.length); err != nil {
				r.abort(fmt.Errorf("%s: %w", f.name, err))
			}
			r.note("%s: mended", f.victim())
		})
	}
}
