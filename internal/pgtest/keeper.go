package pgtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"millrace/internal/postgres"
)

const (
	keeperArgument = "-pgtest.keeper"
	readyPrefix    = "ready "
)

// keeper is a second run of the test binary that owns the server. It cleans up when its standard input closes, which
// the kernel sees to even if the tests panic, time out or are killed.
type keeper struct {
	url    string
	cmd    *exec.Cmd
	input  io.Closer
	output *bufio.Reader
}

// The keeper branches off here so that it skips whatever TestMain does before it calls Main.
func init() {
	if len(os.Args) != 2 || os.Args[1] != keeperArgument {
		return
	}
	if err := keep(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	os.Exit(0)
}

func keep() error {
	// Writing to a dead test binary must not end the keeper before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error ends the input too
		cancel()
	}()

	dir, err := os.MkdirTemp("", "millrace-pgtest-")
	if err != nil {
		return err
	}
	server, err := postgres.Start(ctx, postgres.Options{DataDir: dir, MaxConnections: 400, SharedBuffersMB: 64})
	if err == nil {
		fmt.Println(readyPrefix + server.URL())
		<-ctx.Done()
		err = server.Stop(ctx) // ctx has ended, which skips a checkpoint that nobody needs
	}
	return errors.Join(err, os.RemoveAll(dir))
}

func startKeeper() (*keeper, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	k := &keeper{cmd: exec.Command(self, keeperArgument)}
	k.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	k.cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	if k.input, err = k.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := k.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	k.output = bufio.NewReader(output)
	if err := k.cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the server's keeper: %w", err)
	}
	line, _ := k.output.ReadString('\n') // stop reports a keeper that died
	url, ready := strings.CutPrefix(strings.TrimSpace(line), readyPrefix)
	if !ready {
		return nil, errors.Join(errors.New(url), k.stop())
	}
	k.url = url
	return k, nil
}

func (k *keeper) stop() error {
	k.input.Close()
	complaint, readErr := io.ReadAll(k.output)
	if err := errors.Join(readErr, k.cmd.Wait()); err != nil {
		return fmt.Errorf("%sthe server's keeper ended with %w", complaint, err)
	}
	return nil
}
