// Package postgres runs a private PostgreSQL server in a data folder, on Linux and macOS.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

const (
	pollInterval  = 20 * time.Millisecond
	watchInterval = time.Second
	// quitTimeout covers the five seconds after which PostgreSQL kills its own stragglers.
	quitTimeout = 15 * time.Second
)

// Options says where the server lives. Only DataDir is required.
type Options struct {
	// DataDir is created if it is missing.
	DataDir string
	// BinDir holds initdb and postgres. Without it they are searched for, and then downloaded.
	BinDir string
	Log    *slog.Logger

	// MaxConnections defaults to 100.
	MaxConnections int
	// SharedBuffersMB defaults to a quarter of the memory, and at most 1024.
	SharedBuffersMB int

	// DownloadURL is a mirror that serves VERSION/ARCHIVE. The archives' checksums are pinned.
	DownloadURL string
	// CacheDir keeps downloaded binaries, and is made readable to the server's account.
	CacheDir string

	// search replaces installedFolders in tests.
	search func(context.Context) []string
}

// Server is a running PostgreSQL and the hold on its data folder. It is started again if it dies, at the same URL.
type Server struct {
	options  Options
	log      *slog.Logger
	lock     *folderLock
	cluster  cluster
	account  account
	binaries binaries
	socket   socketFolder

	stopWatching context.CancelFunc
	watching     sync.WaitGroup
	stopOnce     sync.Once
	stopErr      error
}

// Start returns once the server accepts connections. It creates the database on first use, and adopts a server
// that outlived its hub. ctx bounds only the start: the server runs until Stop, whatever signals this process gets.
func Start(ctx context.Context, options Options) (*Server, error) {
	if options.DataDir == "" {
		return nil, errors.New("start PostgreSQL: no data folder: name one with --data")
	}
	dir, err := filepath.Abs(options.DataDir)
	if err != nil {
		return nil, fmt.Errorf("find the data folder %s: %w", options.DataDir, err)
	}
	options.DataDir = dir
	s := &Server{options: options, log: options.Log, cluster: cluster(filepath.Join(dir, clusterName))}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	if s.lock, err = lockFolder(ctx, dir); err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start PostgreSQL in %s: %w", dir, err), s.release())
	}
	watchCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s.stopWatching = cancel
	s.watching.Go(func() { s.watch(watchCtx) })
	return s, nil
}

// URL connects as the superuser. It holds no secret: the permissions of the socket's folder are the guard.
func (s *Server) URL() string { return s.socket.url() }

// Stop ends the server's sessions, waits for its checkpoint and frees the data folder. If ctx ends first, it skips
// the checkpoint: nothing committed is lost, but the next start takes longer. Later calls do nothing.
func (s *Server) Stop(ctx context.Context) error {
	s.stopOnce.Do(func() {
		s.stopWatching()
		s.watching.Wait()
		if err := errors.Join(s.shutDown(ctx), s.release()); err != nil {
			s.stopErr = fmt.Errorf("stop PostgreSQL in %s: %w", s.options.DataDir, err)
		}
	})
	return s.stopErr
}

func (s *Server) start(ctx context.Context) error {
	major, err := s.cluster.major()
	if err != nil {
		return err
	}
	if s.account, err = chooseAccount(s.cluster); err != nil {
		return err
	}
	if s.binaries, err = s.findBinaries(ctx, major); err != nil {
		return err
	}
	if major == noData {
		s.log.Info("creating the database", "folder", s.options.DataDir, "postgresql", s.binaries.major)
		if err := s.cluster.create(ctx, s.account, s.binaries); err != nil {
			return err
		}
	}
	if adopted, err := s.adopt(ctx); adopted || err != nil {
		return err
	}
	if s.socket, err = newSocketFolder(s.account); err != nil {
		return err
	}
	if err := s.launch(ctx); err != nil {
		return errors.Join(err, s.shutDown(ctx))
	}
	return nil
}

// adopt takes over a server that outlived its hub. If it reports false, no process is using the cluster.
func (s *Server) adopt(ctx context.Context) (adopted bool, err error) {
	began, told := time.Now(), false
	err = await(ctx, func() (bool, error) {
		if inUse, err := s.cluster.inUse(); err != nil || !inUse {
			return true, err
		}
		survivor := s.cluster.postmaster()
		switch {
		case survivor.ready && !survivor.socket.intact(s.account):
			// Something cleaned /tmp, so nobody can reach this server any more.
			return false, survivor.signal(syscall.SIGINT)
		case survivor.ready && survivor.socket.answers():
			s.socket, adopted = survivor.socket, true
			s.log.Info("adopted the running PostgreSQL", "pid", survivor.pid, "socket", string(s.socket))
			return true, nil
		case !told && time.Since(began) > watchInterval:
			told = true
			s.log.Info("waiting for the previous PostgreSQL to finish starting or stopping", "pid", survivor.pid)
		}
		return false, nil
	})
	return adopted, err
}

// watch starts the server again when it dies, as under the out-of-memory killer.
func (s *Server) watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchInterval):
		}
		inUse, err := s.cluster.inUse()
		if err == nil && !inUse {
			s.log.Warn("PostgreSQL has died; starting it again", "log", s.logPath())
			err = s.launch(ctx)
		}
		if err != nil && ctx.Err() == nil {
			s.log.Error("PostgreSQL is not running", "error", err)
		}
	}
}

func (s *Server) shutDown(ctx context.Context) error {
	if err := s.signalAndWait(ctx, syscall.SIGINT); err != nil {
		s.log.Warn("stopping PostgreSQL without a checkpoint; its next start will recover", "cause", err)
		quitCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), quitTimeout)
		defer cancel()
		if err := s.signalAndWait(quitCtx, syscall.SIGQUIT); err != nil {
			return fmt.Errorf("process %d is still running, and the next start will adopt it: %w", s.cluster.postmaster().pid, err)
		}
	}
	s.socket.remove()
	return nil
}

// signalAndWait returns once every process of the server has ended.
func (s *Server) signalAndWait(ctx context.Context, signal syscall.Signal) error {
	sent := false
	return await(ctx, func() (bool, error) {
		if inUse, err := s.cluster.inUse(); err != nil || !inUse {
			return true, err
		}
		// A server that has only just been launched has not written its pid yet.
		if running := s.cluster.postmaster(); !sent && running.pid > 0 {
			sent = true
			return false, running.signal(signal)
		}
		return false, nil
	})
}

func (s *Server) release() error {
	return errors.Join(s.binaries.release(), s.lock.release())
}

// await polls until done reports true or fails. It asks at least once.
func await(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}
