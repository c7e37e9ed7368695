package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"
)

var client = &http.Client{Timeout: 8 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 32}}

// answer has the status zero if none came.
type answer struct {
	path   string
	status int
	body   []byte
}

// request is a GET, or with a body a POST.
func (n *node) request(ctx context.Context, path string, header http.Header, body []byte) answer {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://"+n.address+path, bytes.NewReader(body))
	if err != nil {
		n.abort(err)
		return answer{}
	}
	if request.Header.Set("Content-Type", "application/json"); header != nil {
		request.Header = header
	}
	response, err := client.Do(request)
	if err != nil {
		return answer{}
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return answer{}
	}
	return answer{path, response.StatusCode, body}
}

// insist repeats a request, through any node, until it gets an answer other than 503. The status is zero if ctx ends first.
func (r *run) insist(ctx context.Context, path string, header http.Header, body []byte) answer {
	for {
		got := r.anyNode().request(ctx, path, header, body)
		if got.status != 0 && got.status != http.StatusServiceUnavailable {
			return got
		}
		if r.count("requests repeated for want of an answer"); !sleep(ctx, 200*time.Millisecond) {
			return answer{}
		}
	}
}

// read reports whether an answer has one of the statuses expected, and decodes it. Any other fails the test.
func read[T any](r *run, got answer, expected ...int) (value T, ok bool) {
	for _, status := range expected {
		if got.status == status && json.Unmarshal(got.body, &value) == nil {
			return value, true
		}
	}
	if got.status != 0 && r.count("answers that should not be") <= 20 {
		r.t.Errorf("%s %s answered %d: %.500s", time.Now().Format(time.TimeOnly), got.path, got.status, got.body)
	}
	return value, false
}
