package remotefs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"millrace/internal/config"
)

const checkServer = "Check that the SFTP server is running, and that url has its host and port."

// hostKeyTypes are asked for in turn: a server shows one key to a connection, and a fingerprint does not say of which type it is.
var hostKeyTypes = [][]string{
	{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256},
	{ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256},
	{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256},
}

// strangeKey is a host key that the configuration does not list.
type strangeKey struct{ ssh.PublicKey }

func (k strangeKey) Error() string { return ssh.FingerprintSHA256(k.PublicKey) }

func dial(ctx context.Context, remote *config.Remote, timeout time.Duration) (FS, error) {
	var shown []string
	for _, types := range hostKeyTypes {
		folder, err := connect(ctx, remote, timeout, types)
		strange, isStrange := errors.AsType[strangeKey](err)
		_, noSuchType := errors.AsType[*ssh.AlgorithmNegotiationError](err)
		switch {
		case err == nil:
			return folder, nil
		case isStrange:
			shown = append(shown, strange.Error())
		case !noSuchType || shown == nil:
			return nil, explainConnect(err, timeout)
		}
	}
	return nil, &Error{
		Trouble: Refused, Cause: "the SFTP server's host key is not the configured one: it shows " + strings.Join(slices.Compact(shown), " and "),
		Fix: "Ask the server's owner whether its key has changed, and only then put the new one in host_key.",
	}
}

func explainConnect(err error, timeout time.Duration) error {
	network, isNetwork := errors.AsType[net.Error](err)
	switch {
	case strings.Contains(err.Error(), "unable to authenticate"): // the library has no type for it
		return &Error{Refused, "the SFTP server refuses the user, or its password or key", "Correct the user in url, and password or private_key."}
	case isNetwork && network.Timeout():
		return &Error{Unreachable, fmt.Sprintf("the SFTP server gave no answer in %s", timeout), checkServer}
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return &Error{Unreachable, "cannot connect to the SFTP server: " + strings.Replace(err.Error(), "EOF", "it closed the connection", 1), checkServer}
}

func connect(ctx context.Context, remote *config.Remote, timeout time.Duration, keyTypes []string) (_ *server, err error) {
	ways, err := signIns(remote)
	if err != nil {
		return nil, err
	}
	socket, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", remote.Host)
	if err != nil {
		return nil, err
	}
	s := &server{root: remote.Path, line: &line{Conn: socket, timeout: timeout}}
	s.release = context.AfterFunc(ctx, func() { socket.Close() })
	defer func() {
		if err != nil {
			s.release()
			socket.Close()
		}
	}()
	defer s.line.await()()
	conn, channels, requests, err := ssh.NewClientConn(s.line, remote.Host, &ssh.ClientConfig{
		User: remote.User.Reveal(), Auth: ways, HostKeyAlgorithms: keyTypes,
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if !slices.Contains(remote.HostKeys, ssh.FingerprintSHA256(key)) {
				return strangeKey{key}
			}
			return nil
		},
	})
	if err != nil {
		return nil, err
	}
	s.client, err = sftp.NewClient(ssh.NewClient(conn, channels, requests))
	return s, err
}

func signIns(remote *config.Remote) (ways []ssh.AuthMethod, err error) {
	if !remote.PrivateKey.IsZero() {
		signer, err := remote.Signer()
		if err != nil {
			return nil, err
		}
		ways = append(ways, ssh.PublicKeys(signer))
	}
	if password := remote.Password.Reveal(); password != "" {
		ways = append(ways, ssh.Password(password), ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{password}, len(questions)), nil
		}))
	}
	return ways, nil
}
