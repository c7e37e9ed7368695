package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"time"

	"millrace/internal/wire"
)

// silence is how long a stream may bring nothing, not even the hub's keep-alive, before it is taken for dead.
const silence = 45 * time.Second

// open starts a GET whose answer is too long to hold, and must be of one of some media types.
func (c *Client) open(ctx context.Context, r Request, mediaTypes ...string) (io.ReadCloser, error) {
	r.Method = http.MethodGet
	response, err := c.start(ctx, r)
	if err != nil {
		return nil, err
	}
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if response.StatusCode == http.StatusOK && slices.Contains(mediaTypes, mediaType) {
		return response.Body, nil
	}
	defer response.Body.Close()
	problem, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // without it, the status speaks
	return nil, c.refusal(response, problem)
}

// Export copies an export to out. It fails unless the whole has arrived.
func (c *Client) Export(ctx context.Context, query url.Values, out io.Writer) error {
	body, err := c.open(ctx, Request{Path: Path("export"), Query: query}, "application/x-ndjson", "text/csv")
	if err != nil {
		return err
	}
	defer body.Close()
	if _, err = io.Copy(out, body); errors.Is(err, io.ErrUnexpectedEOF) {
		err = c.noAnswer(errors.New("it broke off"))
	}
	if err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}
	return nil
}

// Follow hands over the log's events as the hub sends them, those that came together in one call. It returns nil if the hub ends the stream.
func (c *Client) Follow(ctx context.Context, query url.Values, take func([]Answer[wire.Event]) error) error {
	const eventStream = "text/event-stream"
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(silence, cancel)
	defer watchdog.Stop()
	body, err := c.open(ctx, Request{Path: Path("events"), Query: query, Header: http.Header{"Accept": {eventStream}}}, eventStream)
	if err != nil {
		return err
	}
	defer body.Close()
	var events []Answer[wire.Event]
	for lines := bufio.NewReaderSize(body, 64<<10); ; {
		watchdog.Reset(silence)
		line, err := lines.ReadBytes('\n')
		watchdog.Stop() // take may wait for a pager
		if errors.Is(err, io.EOF) {
			return take(events)
		} else if err != nil {
			return c.noAnswer(err)
		}
		// The hub writes each event's data on one line, and its position is in there too.
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			event := Answer[wire.Event]{JSON: bytes.TrimSpace(data)}
			if err := json.Unmarshal(data, &event.Value); err != nil {
				return fmt.Errorf("read an event from %s: %w", c.base.Redacted(), err)
			}
			events = append(events, event)
		}
		if lines.Buffered() == 0 || len(events) == MaxPage {
			if err := take(events); err != nil {
				return err
			}
			events = events[:0]
		}
	}
}
