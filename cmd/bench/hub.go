package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// hub is a running Millrace or peer, on the database "bench".
type hub struct {
	*lab
	command []string
	env     []string
	address string
	client  *http.Client
	process *exec.Cmd
}

// configuration is for a hub with the backends "sink" and "away", and the flows given, in YAML's flow style.
func configuration(s *sink, workers int, flows ...string) string {
	return fmt.Sprintf("pools: {default: {workers: %d}}\nbackends: {sink: {url: %q}, away: {url: %[2]q}}\nflows:\n  %s\n",
		workers, s.url, strings.Join(flows, "\n  "))
}

// flow deduplicates by id and keeps each group in order, with any further settings.
func flow(name, settings string, steps ...string) string {
	return fmt.Sprintf("%s: {id: .id, group: .group, %s steps: [%s]}", name, settings, strings.Join(steps, ", "))
}

const (
	plainStep  = "{name: last, backend: sink, path: /last}"
	batchStep  = "{name: last, backend: sink, path: /batch, batch: {size: 200, wait: 5ms}}"
	inSequence = "order: {by: .seq, mode: sequence, start: 0},"
)

// millrace starts Millrace on a fresh database.
func (l *lab) millrace(config string, env ...string) *hub {
	file := filepath.Join(l.folder, "bench.yaml")
	check(os.WriteFile(file, []byte(config), 0o644))
	return l.launch(append(env, "MILLRACE_LOG_LEVEL=error"), l.binary, "serve", "--config", file, "--database", l.url("bench"), "--listen")
}

// launch starts a command, whose last word is the flag for its address, on a fresh database.
func (l *lab) launch(env []string, command ...string) *hub {
	l.freshDatabase()
	h := &hub{lab: l, env: env, address: "127.0.0.1:" + strconv.Itoa(freePort())}
	h.command = append(command, h.address)
	h.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}
	h.start()
	return h
}

// start returns how long the hub took to be ready.
func (h *hub) start() time.Duration {
	began := time.Now()
	h.process = exec.Command(h.command[0], h.command[1:]...)
	h.process.Env = slices.Concat(slices.DeleteFunc(os.Environ(), func(s string) bool { return strings.HasPrefix(s, "GOGC=") }), h.env)
	h.process.Stderr, h.process.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(h.process.Start())
	h.await("the hub is ready", 5*time.Minute, func() bool {
		_, err := h.request(http.MethodGet, "/readyz", nil, http.StatusOK)
		return err == nil
	})
	return time.Since(began)
}

func (h *hub) kill() {
	_ = h.process.Process.Kill()
	_ = h.process.Wait() // it was killed
	h.client.CloseIdleConnections()
}

func (h *hub) restart() time.Duration {
	h.kill()
	return h.start()
}

// request calls the hub, with headers as names and values in turn, and fails on any status but want.
func (h *hub) request(method, path string, body []byte, want int, headers ...string) ([]byte, error) {
	request, err := http.NewRequestWithContext(h.ctx, method, "http://"+h.address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := h.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode != want {
		return nil, fmt.Errorf("%s %s: %s: %.500s", method, path, response.Status, text)
	}
	return text, err
}

func (h *hub) act(path string) { must(h.request(http.MethodPost, path, nil, http.StatusOK)) }

// timeGet is the median of three reads.
func (h *hub) timeGet(path string) time.Duration {
	return medianOfThree(func() time.Duration {
		return timed(func() { must(h.request(http.MethodGet, path, nil, http.StatusOK)) })
	})
}

type counts struct {
	Name              string
	Completed, Failed int
}

// counts reads the hub's own view of a flow.
func (h *hub) counts(flow string) counts {
	var flows struct{ Items []counts }
	check(json.Unmarshal(must(h.request(http.MethodGet, "/v1/flows", nil, http.StatusOK)), &flows))
	if i := slices.IndexFunc(flows.Items, func(c counts) bool { return c.Name == flow }); i >= 0 {
		return flows.Items[i]
	}
	return counts{}
}

func (h *hub) awaitCompleted(flow string, count int, limit time.Duration) {
	h.await(fmt.Sprintf("/v1/flows shows %d completed", count), limit, func() bool { return h.counts(flow).Completed == count })
}

// run runs a command of the binary to its end.
func (l *lab) run(args ...string) {
	if output, err := exec.CommandContext(l.ctx, l.binary, args...).CombinedOutput(); err != nil {
		failf("millrace %s: %w\n%s", args[0], err, output)
	}
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func median[T ~int64 | ~float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func medianOfThree[T ~int64 | ~float64](measure func() T) T {
	return median([]T{measure(), measure(), measure()})
}
