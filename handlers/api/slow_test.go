package api

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	"millrace/internal/document"
)

// echoing serves bodies back through a room of so many pieces, in which nobody is hurried unless the test says so.
func echoing(t *testing.T, pieces int, hurriedTime time.Duration) (*httptest.Server, *room) {
	r := &room{shared: make(chan struct{}, pieces), reserve: make(chan struct{}, 1), pieceTime: time.Hour, hurriedTime: hurriedTime, reserveTime: time.Hour}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		c := &call{writer: w, request: request}
		body, release, err := r.read(c)
		if err != nil {
			c.fail(err)
			return
		}
		release()
		_, _ = w.Write(body)
	}))
	t.Cleanup(server.Close)
	return server, r
}

func dial(t *testing.T, server *httptest.Server, request string) net.Conn {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	if _, err := io.WriteString(conn, request); err != nil {
		t.Fatal(err)
	}
	return conn
}

// dawdle announces the largest body, sends one piece, and stops.
func dawdle(t *testing.T, server *httptest.Server) net.Conn {
	return dial(t, server, fmt.Sprintf("POST / HTTP/1.1\r\nHost: hub\r\nContent-Length: %d\r\n\r\n%s", document.MaxRequestBytes, make([]byte, bodyPiece)))
}

func wantEcho(t *testing.T, server *httptest.Server, size int, chunked bool) {
	sent := make([]byte, size)
	rand.Read(sent)
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, bytes.NewReader(sent))
	if chunked {
		request.ContentLength = -1
	}
	response, err := server.Client().Do(request)
	if err != nil {
		t.Error(err)
		return
	}
	defer response.Body.Close()
	if got, err := io.ReadAll(response.Body); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("%d bytes came back as %d, with %s and %v", size, len(got), response.Status, err)
	}
}

func TestLargeRequestsPassSlowOnesAndOneAnother(t *testing.T) {
	server, r := echoing(t, 6, time.Hour)
	for range 4 {
		dawdle(t, server)
	}
	for len(r.shared) < 4 {
		time.Sleep(time.Millisecond)
	}
	var senders sync.WaitGroup
	for i, size := range []int{bodyPiece, bodyPiece + 1, 4 * bodyPiece, 4 * bodyPiece, 5*bodyPiece - 1, 7} {
		senders.Go(func() { wantEcho(t, server, size, i%2 == 1) })
	}
	senders.Wait()
	if len(r.shared) != 4 || len(r.reserve) != 0 {
		t.Errorf("%d pieces and %d reserves are held, want only the slow senders' 4 pieces", len(r.shared), len(r.reserve))
	}
}

func TestASlowSenderLosesTheReserve(t *testing.T) {
	server, r := echoing(t, 0, time.Millisecond)
	response, err := http.ReadResponse(bufio.NewReader(dawdle(t, server)), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusRequestTimeout || len(r.reserve) != 0 {
		t.Errorf("it got %s, and %d reserves are held", response.Status, len(r.reserve))
	}
}

func TestOnlyTimeSpentWritingCountsAsAStall(t *testing.T) {
	const limit = 500 * time.Millisecond
	ended := make(chan error, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := http.NewResponseController(w).Flush()
		if r.URL.Path == "/late" {
			time.Sleep(2 * limit)
			_, _ = io.WriteString(w, "worth the wait")
			return
		}
		for piece := make([]byte, bodyPiece); err == nil; {
			_, err = w.Write(piece)
		}
		ended <- err
	}))
	server.Listener = DropStalled(server.Listener, limit)
	server.Start()
	t.Cleanup(server.Close)
	dial(t, server, "GET /endless HTTP/1.1\r\nHost: hub\r\n\r\n")
	answer, err := io.ReadAll(dial(t, server, "GET /late HTTP/1.0\r\n\r\n"))
	if err != nil || !bytes.HasSuffix(answer, []byte("worth the wait")) {
		t.Errorf("the waiting caller got %q and %v", answer, err)
	}
	if err := <-ended; !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the answer that nobody read ended with %v", err)
	}
}
