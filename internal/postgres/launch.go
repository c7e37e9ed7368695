package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	logName         = "postgres.log"
	previousLogName = "postgres.previous.log"
	quotedLogBytes  = 2000
)

// launch starts the postmaster on s.socket and waits until it is ready, which includes any crash recovery.
func (s *Server) launch(ctx context.Context) error {
	exited, err := s.spawn(ctx)
	if err != nil {
		return err
	}
	return await(ctx, func() (bool, error) {
		select {
		case err := <-exited:
			return false, fmt.Errorf("the server ended (%w); %s says:\n%s", cmp.Or(err, errors.New("it was told to")), s.logPath(), s.logTail())
		default:
		}
		running := s.cluster.postmaster()
		if !running.ready || running.socket != s.socket {
			return false, nil
		}
		s.log.Info("PostgreSQL is ready", "version", s.binaries.major, "pid", running.pid, "socket", string(s.socket))
		return true, nil
	})
}

func (s *Server) spawn(ctx context.Context) (exited <-chan error, err error) {
	held, err := s.cluster.hold(ctx)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	if err := s.cluster.handTo(s.account); err != nil {
		return nil, err
	}
	if err := s.cluster.clearAfterCrash(); err != nil {
		return nil, err
	}
	if err := s.socket.prepare(s.account); err != nil {
		return nil, err
	}
	// A file, since a pipe would break when the hub is killed.
	output, err := s.newLog()
	if err != nil {
		return nil, err
	}
	defer output.Close()

	cmd, err := s.account.commandOn(context.WithoutCancel(ctx), held, s.binaries.postgres(), s.settings()...)
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	result := make(chan error, 1)
	go func() { result <- cmd.Wait() }()
	return result, nil
}

// settings go on the command line, where they beat whatever the folder's configuration files say.
func (s *Server) settings() []string {
	var args []string
	for _, setting := range []string{
		"listen_addresses=",
		"port=" + socketPort,
		"unix_socket_directories=" + string(s.socket),
		"unix_socket_permissions=0700",
		"cluster_name=millrace",
		"fsync=on",
		"max_wal_size=4GB",
		"max_connections=" + strconv.Itoa(cmp.Or(s.options.MaxConnections, 100)),
		"shared_buffers=" + strconv.Itoa(cmp.Or(s.options.SharedBuffersMB, sharedBuffersMB(memoryBytes()))) + "MB",
		"timezone=UTC",
		"log_timezone=UTC",
		"log_checkpoints=off",
		// Statements and the details of errors quote users' data.
		"log_error_verbosity=terse",
		"log_min_error_statement=panic",
	} {
		args = append(args, "-c", setting)
	}
	return args
}

func sharedBuffersMB(memoryBytes uint64) int {
	return int(min(max(memoryBytes/4>>20, 32), 1024))
}

func (s *Server) logPath() string { return filepath.Join(s.options.DataDir, logName) }

// newLog keeps the last run's log, which says why that run ended.
func (s *Server) newLog() (*os.File, error) {
	err := os.Rename(s.logPath(), filepath.Join(s.options.DataDir, previousLogName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return openOwnFile(s.logPath(), os.O_WRONLY|os.O_APPEND)
}

func (s *Server) logTail() string {
	file, err := os.Open(s.logPath())
	if err != nil {
		return err.Error()
	}
	defer file.Close()
	_, _ = file.Seek(-quotedLogBytes, io.SeekEnd) // fails on a shorter file, which is then read whole
	tail, err := io.ReadAll(file)
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(string(tail))
}
