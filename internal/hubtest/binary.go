// Package hubtest runs the real millrace binary for tests, on real PostgreSQL,
// with backends on loopback.
package hubtest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"millrace/internal/pgtest"
)

var binaryFolder string

// Main runs a package's tests and cleans up after them:
//
//	func TestMain(m *testing.M) { hubtest.Main(m) }
func Main(m *testing.M) {
	defer func() { _ = os.RemoveAll(binaryFolder) }()
	pgtest.Main(m)
}

// Root is the repository's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// build compiles the binary once, with the race detector if the tests have it.
var build = sync.OnceValues(func() (path string, err error) {
	// Having looked at the sources makes go test run again when one changes.
	err = filepath.WalkDir(Root(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "millrace-data") {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		return "", err
	}
	if binaryFolder, err = os.MkdirTemp("", "millrace-test-"); err != nil {
		return "", err
	}
	path = filepath.Join(binaryFolder, "millrace")
	command := exec.Command("go", "build", fmt.Sprintf("-race=%t", raceDetector()), "-o", path, "./cmd/millrace")
	command.Dir = Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build millrace: %w\n%s", err, output)
	}
	return path, os.Chmod(binaryFolder, 0o755)
})

func raceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Command prepares a run of the binary, clear of any MILLRACE_* and OTEL_* variables of the person testing.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(path, args...)
	command.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "MILLRACE_") || strings.HasPrefix(setting, "OTEL_")
	})
	command.Env = append(command.Env, "GORACE=atexit_sleep_ms=0")
	return command
}

// Outcome is how a command ended.
type Outcome struct {
	Stdout, Stderr string
	ExitCode       int
}

// Run runs a command from [Command] to its end.
func Run(t testing.TB, command *exec.Cmd) Outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatalf("run %v: %v", command.Args, err)
	}
	return Outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}
