package commands_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"millrace/internal/hubtest"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

// shell runs the binary in a folder, as a person would.
type shell struct {
	t      *testing.T
	folder string
	env    []string
	stdin  string
}

func newShell(t *testing.T) shell { return shell{t: t, folder: t.TempDir()} }

func shellAt(t *testing.T, hub *hubtest.Hub) shell {
	return shell{t: t, folder: hub.Folder, env: []string{"MILLRACE_HUB=" + hub.URL()}}
}

func (s shell) piping(stdin string) shell {
	s.stdin = stdin
	return s
}

func (s shell) command(args ...string) *exec.Cmd {
	command := hubtest.Command(s.t, args...)
	command.Dir, command.Env, command.Stdin = s.folder, append(command.Env, s.env...), strings.NewReader(s.stdin)
	return command
}

type printed struct {
	hubtest.Outcome
	t *testing.T
}

// exits runs a command that must end with a code.
func (s shell) exits(code int, args ...string) printed {
	s.t.Helper()
	outcome := hubtest.Run(s.t, s.command(args...))
	if outcome.ExitCode != code {
		s.t.Fatalf("millrace %.300s exited %d, want %d:\n%s%s", strings.Join(args, " "), outcome.ExitCode, code, outcome.Stdout, outcome.Stderr)
	}
	return printed{outcome, s.t}
}

func (s shell) run(args ...string) printed {
	s.t.Helper()
	return s.exits(0, args...)
}

// says checks for phrases, however they are spaced.
func (p printed) says(phrases ...string) printed {
	p.t.Helper()
	text := strings.Join(strings.Fields(p.Stdout+p.Stderr), " ")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			p.t.Errorf("%q is not in:\n%s%s", phrase, p.Stdout, p.Stderr)
		}
	}
	return p
}

func (p printed) omits(phrases ...string) {
	p.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(p.Stdout+p.Stderr, phrase) {
			p.t.Errorf("%q is in:\n%s%s", phrase, p.Stdout, p.Stderr)
		}
	}
}

func jsonLines[T any](p printed) (values []T) {
	p.t.Helper()
	for line := range strings.Lines(p.Stdout) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			p.t.Fatalf("%v: %s", err, line)
		}
		values = append(values, value)
	}
	return values
}

func (s shell) write(name, content string) string {
	s.t.Helper()
	if err := os.WriteFile(filepath.Join(s.folder, name), []byte(content), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return name
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// process is a command that runs beside the test.
type process struct {
	t       *testing.T
	command *exec.Cmd
	log     string
}

func (s shell) start(args ...string) *process {
	s.t.Helper()
	return start(s.t, s.command(args...))
}

func start(t *testing.T, command *exec.Cmd) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	p := &process{t, command, log.Name()}
	t.Cleanup(func() {
		if p.interrupt(); t.Failed() {
			t.Logf("%v printed:\n%s", command.Args[1:], p.output())
		}
	})
	return p
}

func (p *process) output() string { return read(p.t, p.log) }

// await returns the last group of a pattern, once it has been printed.
func (p *process) await(pattern string) string {
	p.t.Helper()
	var match []string
	hubtest.Eventually(p.t, fmt.Sprintf("%q is printed", pattern), func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.output())
		return match != nil
	})
	return match[len(match)-1]
}

func (p *process) url() string { return p.await(`(http://\S+)\n`) }

func (p *process) wait() int {
	_ = p.command.Wait() // the exit code is read from ProcessState
	return p.command.ProcessState.ExitCode()
}

func (p *process) interrupt() int {
	_ = p.command.Process.Signal(syscall.SIGINT) // it may have ended already
	return p.wait()
}

// flowTo is a configuration with the flow "orders", whose one step calls the backend "erp".
func flowTo(url, settings string) string {
	return fmt.Sprintf("backends:\n  erp: {url: %q}\nflows:\n  orders: {steps: [{name: book, backend: erp}], %s}\n", url, settings)
}

func numbered(count int, format string) string {
	var lines strings.Builder
	for n := 1; n <= count; n++ {
		fmt.Fprintf(&lines, format+"\n", n)
	}
	return lines.String()
}

func bodies(calls []hubtest.Call) (texts []string) {
	for _, call := range calls {
		texts = append(texts, call.Body)
	}
	return texts
}
