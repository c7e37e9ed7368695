package taxengine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// client calls an engine on loopback.
type client struct {
	engine *Engine
	server *httptest.Server
	keys   atomic.Int64
}

func start(t *testing.T, options Options) *client {
	t.Helper()
	if options.Now == nil {
		options.Now = func() time.Time { return time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC) }
	}
	engine, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(engine)
	t.Cleanup(server.Close)
	return &client{engine: engine, server: server}
}

type reply struct {
	status      int
	contentType string
	body        []byte
}

// call sends a fresh Idempotency-Key, unless the body names its document.
func (c *client) call(t *testing.T, method, path, body string) reply {
	t.Helper()
	return c.callWithKey(t, method, path, body, fmt.Sprint("key-", c.keys.Add(1)))
}

func (c *client) callWithKey(t *testing.T, method, path, body, key string) reply {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, c.server.URL+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Idempotency-Key", key)
	response, err := c.server.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return reply{response.StatusCode, response.Header.Get("Content-Type"), content}
}

func (c *client) calculate(t *testing.T, body string) reply {
	t.Helper()
	return c.call(t, http.MethodPost, "/calculate", body)
}

func (c *client) get(t *testing.T, path string) reply {
	t.Helper()
	return c.call(t, http.MethodGet, path, "")
}

// at gives the text of the value at a path such as items.0.icms.amount.
func (r reply) at(t *testing.T, path string) string {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(r.body))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("reply %q: %v", r.body, err)
	}
	for step := range strings.SplitSeq(path, ".") {
		switch node := value.(type) {
		case map[string]any:
			value = node[step]
		case []any:
			index, err := strconv.Atoi(step)
			if value = nil; err == nil && index < len(node) {
				value = node[index]
			}
		default:
			value = nil
		}
	}
	return fmt.Sprint(value)
}

// expect checks the status, and values given as "path=value path=value".
func (r reply) expect(t *testing.T, status int, values string) reply {
	t.Helper()
	if r.status != status {
		t.Fatalf("status %d, want %d: %s", r.status, status, r.body)
	}
	if status != http.StatusOK && r.contentType != "application/problem+json" {
		t.Errorf("a %d has the content type %q", status, r.contentType)
	}
	for pair := range strings.FieldsSeq(values) {
		path, want, _ := strings.Cut(pair, "=")
		if got := r.at(t, path); got != want {
			t.Errorf("%s = %s, want %s", path, got, want)
		}
	}
	return r
}

// order is a request for one item that leaves São Paulo. Extra holds more top-level fields.
func order(destination, extra, item string) string {
	if extra != "" {
		extra += ","
	}
	return fmt.Sprintf(`{%s "origin": "SP", "destination": %q, "items": [{%s}]}`, extra, destination, item)
}
