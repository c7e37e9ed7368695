package feed

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

const flows = `
flows:
  orders: {id: .id, group: .customer, steps: [{name: book, backend: erp}]}
  returns: {id: .id, steps: [{name: book, backend: erp}]}
`

func twoFlows(t *testing.T) string {
	return fmt.Sprintf("%sbackends:\n  erp: {url: %q}\n", flows, hubtest.NewBackend(t, nil).URL)
}

func order(id int) string { return fmt.Sprintf(`{"id": %d, "customer": "c%d"}`, id, id%3) }

// complete sends the orders from one id up to another, and waits for them and all before them.
func complete(hub *hubtest.Hub, from, to int) {
	var orders []string
	for id := from; id <= to; id++ {
		orders = append(orders, order(id))
	}
	hub.SendAll("orders", orders...)
	hub.AwaitCompleted("orders", int64(to))
}

func positions(events []wire.Event) (list []domain.Position) {
	for _, e := range events {
		list = append(list, e.Position)
	}
	return list
}

func wantEvents(t *testing.T, what string, got, want []wire.Event) {
	t.Helper()
	if len(want) == 0 || !slices.Equal(positions(got), positions(want)) {
		t.Errorf("%s: got the events %v, want %v, and at least one", what, positions(got), positions(want))
	}
}

// pad lengthens the log of a hub that is not running, with events that change nothing.
func pad(t *testing.T, hub *hubtest.Hub, count int, data string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), hub.Database)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `
		WITH head AS (SELECT max(last) AS last FROM millrace.heads),
		padding AS (
			INSERT INTO millrace.events (position, time, version, type, data)
			SELECT last + n, now(), 1, 'shards.taken', $2 FROM head, generate_series(1, $1::int) n)
		INSERT INTO millrace.heads SELECT last + $1::int, last + 1, now(), gen_random_uuid() FROM head`, count, data)
	if err != nil {
		t.Fatal(err)
	}
}

// follower reads server-sent events.
type follower struct {
	t     *testing.T
	lines *bufio.Scanner
}

func follow(t *testing.T, hub *hubtest.Hub, query string, headers ...string) *follower {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, hub.URL()+"/v1/events"+query, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Accept", "text/event-stream")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != "text/event-stream" {
		t.Fatalf("following gives %s, as %s", response.Status, response.Header.Get("Content-Type"))
	}
	return &follower{t, bufio.NewScanner(response.Body)}
}

// take reads so many events, or as many as come before a clean end.
func (f *follower) take(count int) (events []wire.Event) {
	f.t.Helper()
	for id := ""; len(events) < count && f.lines.Scan(); {
		switch field, value, _ := strings.Cut(f.lines.Text(), ": "); field {
		case "id":
			id = value
		case "data":
			var e wire.Event
			if err := json.Unmarshal([]byte(value), &e); err != nil || fmt.Sprint(e.Position) != id {
				f.t.Fatalf("the event with the id %s is %s: %v", id, value, err)
			}
			events = append(events, e)
		}
	}
	if err := f.lines.Err(); err != nil {
		f.t.Fatalf("the stream broke: %v", err)
	}
	return events
}
