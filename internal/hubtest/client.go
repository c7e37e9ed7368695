package hubtest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/wire"
)

// Response is an answer of the hub.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

var client = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// Try makes a request, with headers as names and values in turn. It is safe on any goroutine.
func (h *Hub) Try(method, path, body string, headers ...string) (Response, error) {
	request, err := http.NewRequest(method, h.URL()+path, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	if h.Token != "" {
		request.Header.Set("Authorization", "Bearer "+h.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, answer}, err
}

// Do is [Hub.Try] for a request that must get an answer.
func (h *Hub) Do(method, path, body string, headers ...string) Response {
	h.t.Helper()
	response, err := h.Try(method, path, body, headers...)
	if err != nil {
		h.t.Fatalf("%s %s: %v", method, path, err)
	}
	return response
}

// Decode reads a response's JSON, and fails the test unless it has the status given.
func Decode[T any](t testing.TB, response Response, status int) (value T) {
	t.Helper()
	if response.Status != status {
		t.Fatalf("the status is %d, want %d: %s", response.Status, status, response.Body)
	}
	if err := json.Unmarshal(response.Body, &value); err != nil {
		t.Fatalf("%v: %s", err, response.Body)
	}
	return value
}

// Post sends a body to a flow: as JSON, unless the headers name another Content-Type.
func (h *Hub) Post(flow, body string, headers ...string) Response {
	h.t.Helper()
	return h.Do(http.MethodPost, "/v1/flows/"+flow+"/messages", body, headers...)
}

// Send sends one JSON message that must be taken, and returns its number.
func (h *Hub) Send(flow, body string, headers ...string) domain.Number {
	h.t.Helper()
	return Decode[wire.Sent](h.t, h.Post(flow, body, headers...), http.StatusAccepted).Messages[0].Number
}

// SendAll sends JSON messages in one request, which must be taken.
func (h *Hub) SendAll(flow string, lines ...string) []wire.Receipt {
	h.t.Helper()
	response := h.Post(flow, strings.Join(lines, "\n"), "Content-Type", "application/x-ndjson")
	return Decode[wire.Sent](h.t, response, http.StatusAccepted).Messages
}

// Act posts an action that must succeed.
func (h *Hub) Act(path, body string) wire.Acted {
	h.t.Helper()
	return Decode[wire.Acted](h.t, h.Do(http.MethodPost, path, body), http.StatusOK)
}

// MessagePath is the path of a message, or of an action on it such as "/retry".
func MessagePath(number domain.Number, action string) string {
	return fmt.Sprintf("/v1/messages/%d%s", number, action)
}

// List reads every page of a list.
func List[T any](h *Hub, path string) (items []T) {
	h.t.Helper()
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	for cursor := new(""); cursor != nil; {
		page := Decode[wire.List[T]](h.t, h.Do(http.MethodGet, path+separator+"limit=1000&cursor="+*cursor, ""), http.StatusOK)
		items, cursor = append(items, page.Items...), page.Next
	}
	return items
}

// Message reads one message.
func (h *Hub) Message(number domain.Number) wire.MessageDetail {
	h.t.Helper()
	return Decode[wire.MessageDetail](h.t, h.Do(http.MethodGet, MessagePath(number, ""), ""), http.StatusOK)
}

// AwaitState returns a message once it is in a state.
func (h *Hub) AwaitState(number domain.Number, state domain.MessageState) (m wire.MessageDetail) {
	h.t.Helper()
	Eventually(h.t, fmt.Sprintf("message %d is %s", number, state), func() bool {
		m = h.Message(number)
		if m.State != state && m.State.Ended() {
			h.t.Fatalf("message %d is %s, want %s", number, m.State, state)
		}
		return m.State == state
	})
	return m
}

// AwaitItem returns the first item of a list that passes a test, once there is one.
func AwaitItem[T any](h *Hub, path string, passes func(T) bool) (found T) {
	h.t.Helper()
	Eventually(h.t, path+" has the item awaited", func() bool {
		for _, found = range List[T](h, path) {
			if passes(found) {
				return true
			}
		}
		return false
	})
	return found
}

// AwaitCompleted returns a flow's counts once at least so many of its messages are completed.
func (h *Hub) AwaitCompleted(flow string, count int64) wire.Flow {
	h.t.Helper()
	return AwaitItem(h, "/v1/flows", func(f wire.Flow) bool { return f.Name == flow && f.Completed >= count })
}
