package pgtest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// The types of the protocol's messages that the proxy follows.
const (
	typeParse         = 'P'
	typeBind          = 'B'
	typeQuery         = 'Q'
	typeSync          = 'S'
	typeCopyData      = 'd'
	typeReadyForQuery = 'Z'
)

const (
	cancelRequestCode = 80877102
	maxStartupBytes   = 10000
	maxMessageBytes   = 1 << 30
)

// session relays one connection. The server ends its answer to the start-up, and to each Query and Sync, with one
// ReadyForQuery, so counting both sides tells which answer belongs to which request.
type session struct {
	proxy          *DatabaseProxy
	client, server net.Conn
	silent         atomic.Bool // answers are thrown away

	mu sync.Mutex
	// doomed is the number of the answer to lose, from 1; lost is nil until there is one.
	doomed int
	lost   chan struct{}
}

func (s *session) close() {
	s.client.Close()
	s.server.Close()
}

func (s *session) relay() {
	var requests sync.WaitGroup
	requests.Go(func() {
		s.relayRequests()
		// Closing only this direction lets an answer that is on its way finish.
		if half, ok := s.server.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil {
			s.close()
		}
	})
	s.relayAnswers()
	s.close()
	requests.Wait()
	if s.lost != nil {
		close(s.lost)
	}
}

func (s *session) relayRequests() {
	in, out := bufio.NewReader(s.client), bufio.NewWriter(s.server)
	startup, err := readMessage(in, 0, maxStartupBytes)
	if err != nil || !s.admits(startup) || forward(out, startup, in) != nil {
		return
	}
	prepared := map[string][]byte{}
	for number := 2; ; {
		message, err := readMessage(in, 1, maxMessageBytes)
		if err != nil {
			return
		}
		body := message[5:]
		switch message[0] {
		case typeParse:
			name, sql := twoStrings(body)
			prepared[string(name)] = sql
		case typeBind:
			_, name := twoStrings(body)
			s.inspect(number, body, prepared[string(name)])
		case typeCopyData:
			s.inspect(number-1, body, nil) // the data follows the Query that it belongs to
		case typeQuery:
			s.inspect(number, body, nil)
			number++
		case typeSync:
			number++
		}
		if forward(out, message, in) != nil {
			return
		}
	}
}

// admits keeps other local users out: the server trusts whoever reaches it, but the role's name is random.
func (s *session) admits(startup []byte) bool {
	isCancel := len(startup) >= 8 && binary.BigEndian.Uint32(startup[4:]) == cancelRequestCode
	return isCancel || bytes.Contains(startup, []byte("user\x00"+s.proxy.user+"\x00"))
}

func (s *session) inspect(number int, request, sql []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lost == nil {
		s.doomed, s.lost = number, s.proxy.spring(request, sql)
	}
}

func (s *session) loses(number int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lost != nil && number >= s.doomed
}

func (s *session) relayAnswers() {
	in, out := bufio.NewReader(s.server), bufio.NewWriter(s.client)
	defer out.Flush()
	for number := 1; ; {
		message, err := readMessage(in, 1, maxMessageBytes)
		if err != nil {
			return
		}
		if s.silent.Load() {
			continue
		}
		last := message[0] == typeReadyForQuery
		if s.loses(number) {
			if last {
				return
			}
			continue
		}
		if forward(out, message, in) != nil {
			return
		}
		if last {
			number++
		}
	}
}

// readMessage reads typeBytes (none at start-up), then a length that counts itself, then the body.
func readMessage(in *bufio.Reader, typeBytes, limit int) ([]byte, error) {
	header, err := in.Peek(typeBytes + 4)
	if err != nil {
		return nil, err
	}
	length := int(binary.BigEndian.Uint32(header[typeBytes:]))
	if length < 4 || length > limit {
		return nil, errors.New("not the PostgreSQL protocol")
	}
	message := make([]byte, typeBytes+length)
	_, err = io.ReadFull(in, message)
	return message, err
}

// forward sends together the messages that arrived together.
func forward(out *bufio.Writer, message []byte, in *bufio.Reader) error {
	if _, err := out.Write(message); err != nil || in.Buffered() > 0 {
		return err
	}
	return out.Flush()
}

func twoStrings(body []byte) (first, second []byte) {
	first, rest, _ := bytes.Cut(body, []byte{0})
	second, _, _ = bytes.Cut(rest, []byte{0})
	return first, second
}
