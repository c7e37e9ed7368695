package hubtest

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// SFTPPassword signs any user in to an [SFTP] server.
const SFTPPassword = "open-sesame-1001"

// SFTP is a server on loopback, which ends with its test.
type SFTP struct {
	Folder     string // what URL leads to
	URL        string
	HostKey    string // as in a .pub file
	PrivateKey string // PEM; it signs in too

	drops, stallIn, open atomic.Int64
	down                 atomic.Bool
	sockets              sync.Map
}

// NewSFTP serves a new, empty folder.
func NewSFTP(t testing.TB) *SFTP {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	host, _ := newKey(t)
	user, private := newKey(t)
	s := &SFTP{Folder: t.TempDir(), HostKey: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(host.PublicKey()))), PrivateKey: private}
	s.URL = fmt.Sprintf("sftp://hub@%s%s", listener.Addr(), s.Folder)
	admit := func(right bool) (*ssh.Permissions, error) {
		if !right {
			return nil, errors.New("wrong credentials")
		}
		return nil, nil
	}
	settings := &ssh.ServerConfig{
		PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return admit(string(password) == SFTPPassword)
		},
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			return admit(ssh.FingerprintSHA256(key) == ssh.FingerprintSHA256(user.PublicKey()))
		},
	}
	settings.AddHostKey(host)
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go s.serve(socket, settings)
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		s.SetDown(true)
	})
	return s
}

func newKey(t testing.TB) (signer ssh.Signer, asPEM string) {
	_, key, keyErr := ed25519.GenerateKey(rand.Reader)
	signer, signerErr := ssh.NewSignerFromKey(key)
	block, blockErr := ssh.MarshalPrivateKey(key, "")
	if err := errors.Join(keyErr, signerErr, blockErr); err != nil {
		t.Fatal(err)
	}
	return signer, string(pem.EncodeToMemory(block))
}

// Settings are the keys of a source or backend that uses the server, to go inside { }.
func (s *SFTP) Settings() string {
	return fmt.Sprintf("kind: sftp, url: %q, password: %s, host_key: %q", s.URL, SFTPPassword, s.HostKey)
}

// SetDown cuts every connection and drops new ones, until it is called with false.
func (s *SFTP) SetDown(down bool) {
	if s.down.Store(down); down {
		for socket := range s.sockets.Range {
			socket.(net.Conn).Close()
		}
	}
}

// Drop closes the next connections as soon as they are made.
func (s *SFTP) Drop(connections int) { s.drops.Store(int64(connections)) }

// StallAfter makes one session fall silent, and stay open, once so many more bytes have been sent.
func (s *SFTP) StallAfter(bytes int) { s.stallIn.Store(int64(bytes)) }

// FaultsLeft reports whether a drop or a stall is still to come.
func (s *SFTP) FaultsLeft() bool { return s.drops.Load() > 0 || s.stallIn.Load() > 0 }

// Connections counts those that are open.
func (s *SFTP) Connections() int { return int(s.open.Load()) }

func (s *SFTP) serve(socket net.Conn, settings *ssh.ServerConfig) {
	s.open.Add(1)
	s.sockets.Store(socket, true)
	defer s.open.Add(-1)
	defer s.sockets.Delete(socket)
	defer socket.Close()
	if s.down.Load() || s.drops.Add(-1) >= 0 {
		return
	}
	_, channels, requests, err := ssh.NewServerConn(socket, settings)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for asked := range channels {
		channel, requests, err := asked.Accept()
		if err != nil {
			return
		}
		go func() {
			for request := range requests {
				_ = request.Reply(request.Type == "subsystem", nil) // the client may have left
			}
		}()
		go func() {
			defer channel.Close()
			if server, err := sftp.NewServer(&stallable{ReadWriteCloser: channel, left: &s.stallIn}, sftp.WithServerWorkingDirectory(s.Folder)); err == nil {
				_ = server.Serve() // it ends with the connection
			}
		}()
	}
}

// stallable swallows all that is written once it has used up what is left.
type stallable struct {
	io.ReadWriteCloser
	left    *atomic.Int64
	stalled bool
}

func (s *stallable) Write(p []byte) (int, error) {
	if s.stalled = s.stalled || (s.left.Load() > 0 && s.left.Add(-int64(len(p))) <= 0); s.stalled {
		return len(p), nil
	}
	return s.ReadWriteCloser.Write(p)
}
