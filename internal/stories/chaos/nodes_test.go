package chaos

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"millrace/internal/hubtest"
)

// node is a `millrace serve` at a fixed address, with its own links to both database servers.
type node struct {
	*run
	name, address string
	log           *os.File
	links         [2]*link
	ready         atomic.Bool // as a load balancer would have it
	process       atomic.Pointer[process]
}

type process struct {
	*exec.Cmd
	served atomic.Bool // it has been ready, and so handles signals
	doomed atomic.Bool
	exited chan struct{}
}

func startNodes(r *run) (nodes []*node) {
	r.must(r.writeConfig())
	var watchers sync.WaitGroup
	for i := range 3 {
		n := &node{run: r, name: fmt.Sprint("node", i), address: quietAddress()}
		n.log = r.logFile(n.name)
		for s, server := range r.database.servers {
			n.links[s] = newLink(r, server.address)
		}
		r.must(n.launch())
		r.t.Cleanup(func() {
			r.abort(nil)
			watchers.Wait()
			n.end(syscall.SIGQUIT) // which leaves its goroutines in its log
			n.inspectLog()
		})
		watchers.Go(n.watch)
		nodes = append(nodes, n)
	}
	for _, n := range nodes {
		hubtest.Eventually(r.t, n.name+" is ready", n.ready.Load)
	}
	return nodes
}

func (r *run) configFile() string { return filepath.Join(r.folder, "millrace.yaml") }

func (n *node) launch() error {
	url := n.database.url(n.links[0].listener.Addr().String(), n.links[1].listener.Addr().String())
	p := &process{Cmd: hubtest.Command(n.t, "serve", "--config", n.configFile(), "--listen", n.address), exited: make(chan struct{})}
	p.Dir, p.Env, p.Stdout, p.Stderr = n.folder, append(p.Env, "MILLRACE_DATABASE="+url), n.log, n.log
	if err := p.Start(); err != nil {
		return err
	}
	n.process.Store(p)
	go func() {
		err := p.Wait()
		if p.served.Load() && !p.doomed.Load() {
			n.abort(fmt.Errorf("%s has ended by itself: %w", n.name, err))
		}
		close(p.exited)
	}()
	return nil
}

// revive starts the node until it is ready, as a service manager would: one that finds no database exits.
func (n *node) revive() error {
	for {
		if err := n.launch(); err != nil {
			return err
		}
		p := n.process.Load()
		if !n.await(func() bool { return p.served.Load() || p.ended() }) || p.served.Load() {
			return nil
		}
		n.count("starts that failed")
		sleep(n.ctx, 500*time.Millisecond)
	}
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (n *node) signal(signal syscall.Signal) {
	_ = n.process.Load().Process.Signal(signal) // it may have ended
}

// end returns the exit code.
func (n *node) end(signal syscall.Signal) int {
	p := n.process.Load()
	p.doomed.Store(true)
	n.signal(signal)
	select {
	case <-p.exited:
	case <-time.After(*patience):
		n.signal(syscall.SIGQUIT)
		<-p.exited
	}
	return p.ProcessState.ExitCode()
}

func (n *node) stop() error {
	if code := n.end(syscall.SIGTERM); code != 0 {
		return fmt.Errorf("%s exited %d on SIGTERM", n.name, code)
	}
	return nil
}

func (n *node) watch() {
	for sleep(n.ctx, 200*time.Millisecond) {
		p := n.process.Load()
		ctx, cancel := context.WithTimeout(n.ctx, time.Second)
		ready := n.request(ctx, "/readyz", nil, nil).status == http.StatusOK
		cancel()
		if n.ready.Store(ready); ready {
			p.served.Store(true)
		}
	}
}

// anyNode is mostly a ready one.
func (r *run) anyNode() *node {
	for range 6 {
		if n := r.nodes[rand.IntN(len(r.nodes))]; n.ready.Load() {
			return n
		}
	}
	return r.nodes[rand.IntN(len(r.nodes))]
}

func (n *node) inspectLog() {
	text, err := os.ReadFile(n.log.Name())
	n.must(err)
	for _, alarm := range []string{"WARNING: DATA RACE", "panic: ", "panic serving", "fatal error: ", n.database.password} {
		if at := bytes.Index(text, []byte(alarm)); at >= 0 {
			n.t.Errorf("%s printed:\n%.4000s", n.name, text[at:])
		}
	}
}

func (r *run) stopAndVerify() {
	for _, n := range r.nodes {
		if err := n.stop(); err != nil {
			r.t.Error(err)
		}
	}
	d := r.database
	verdict := hubtest.Run(r.t, hubtest.Command(r.t, "verify", "--database", d.url(d.servers[d.primary].address)))
	if r.t.Log(verdict.Stdout, verdict.Stderr); verdict.ExitCode != 0 {
		r.t.Errorf("verify exited %d", verdict.ExitCode)
	}
}
