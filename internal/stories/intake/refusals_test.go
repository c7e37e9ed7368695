package intake

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const mebibyte = 1 << 20

func nested(depth int) string {
	return `{"id":1,"customer":"a","n":1,"x":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
}

// padded is a JSON document of exactly so many bytes.
func padded(size int) string { return "{}" + strings.Repeat(" ", size-2) }

func TestARefusedRequestNamesItsFaultAndStoresNothing(t *testing.T) {
	hub, _ := start(t, "  orders: {id: .id, group: .customer, order: {by: .n, mode: sequence}, steps: *deliver}\n")
	order := func(id, customer, n string) string {
		return fmt.Sprintf(`{"id":%s,"customer":%s,"n":%s}`, id, customer, n)
	}
	good := order("1", `"a"`, "1")
	third := func(line string) string { return lines(good, "", line, good) }
	text := func(size int) string { return `"` + strings.Repeat("é", size/2) + strings.Repeat("x", size%2) + `"` }
	for _, c := range []struct {
		name, contentType, body string
		status, line            int
		mentions                string
	}{
		{"no body", jsonType, "", 400, 1, "empty"},
		{"cut off", jsonType, "{\n\"id\": 1,", 400, 2, ""},
		{"two documents", jsonType, lines(good, good), 400, 2, "ndjson"},
		{"bad line", ndjsonType, third(`{"id": 2,}`), 400, 3, ""},
		{"not UTF-8", ndjsonType, third(order("2", "\"Jos\xe9\"", "1")), 400, 3, "UTF-8"},
		{"repeated key", ndjsonType, third(`{"id":2,"id":3,"customer":"a","n":2}`), 400, 3, "id"},
		{"mismatched tag", xmlType, "<a>\n<b>\n</a>", 400, 3, ""},
		{"two roots", xmlType, "<a/>\n<a/>", 400, 2, ""},
		{"entity", xmlType, `<!DOCTYPE a [<!ENTITY e "text">]><a>&e;</a>`, 400, 1, ""},
		{"no id", ndjsonType, third(`{"customer":"a","n":2}`), 422, 3, ".id"},
		{"null id", ndjsonType, third(order("null", `"a"`, "2")), 422, 3, "null"},
		{"empty id", ndjsonType, third(order(`""`, `"a"`, "2")), 422, 3, "empty"},
		{"boolean id", ndjsonType, third(order("true", `"a"`, "2")), 422, 3, "string or a number"},
		{"NUL in an id", ndjsonType, third(order(`"a\u0000"`, `"a"`, "2")), 422, 3, "NUL"},
		{"long id", ndjsonType, third(order(text(513), `"a"`, "2")), 422, 3, "512"},
		{"null group", ndjsonType, third(order("2", "null", "2")), 422, 3, ".customer"},
		{"object as group", ndjsonType, third(order("2", "{}", "2")), 422, 3, "string or a number"},
		{"long group", ndjsonType, third(order("2", text(513), "2")), 422, 3, "512"},
		{"null sequence", ndjsonType, third(order("2", `"a"`, "null")), 422, 3, ".n"},
		{"array as sequence", ndjsonType, third(order("2", `"a"`, "[2]")), 422, 3, "string or a number"},
		{"word as sequence", ndjsonType, third(order("2", `"a"`, `"two"`)), 422, 3, "integer"},
		{"decimal in a sequence", ndjsonType, third(order("2", `"a"`, "2.5")), 422, 3, "integers only"},
		{"time in a sequence", ndjsonType, third(order("2", `"a"`, `"2027-01-01T00:00:00Z"`)), 422, 3, "integers only"},
		{"vast exponent", ndjsonType, third(order("2", `"a"`, "1e999999999")), 422, 3, ""},
		{"not an object", ndjsonType, third("[1]"), 422, 3, ".id"},
		{"deep JSON", ndjsonType, third(nested(201)), 422, 3, "200"},
		{"very deep JSON", jsonType, nested(100_000), 422, 1, "200"},
		{"deep XML", xmlType, strings.Repeat("<a>", 201) + strings.Repeat("</a>", 201), 422, 1, "200"},
		{"large line", ndjsonType, third(padded(16*mebibyte + 1)), 413, 3, "16 MiB"},
		{"plain text", "text/plain", good, 415, 0, jsonType},
		{"curl's default type", "application/x-www-form-urlencoded", good, 415, 0, jsonType},
		{"no type", "", good, 415, 0, jsonType},
	} {
		t.Run(c.name, func(t *testing.T) {
			if problem := wantProblem(t, hub.Post("orders", c.body, contentType, c.contentType), c.status, c.mentions); problem.Line != c.line {
				t.Errorf("%q names line %d, want %d", problem.Detail, problem.Line, c.line)
			}
		})
	}
	wantProblem(t, hub.Post("order", good), http.StatusNotFound, "orders")
	wantProblem(t, hub.Post("orders", good, "Content-Encoding", "gzip"), http.StatusUnsupportedMediaType, "uncompressed")
	wantProblem(t, hub.Do(http.MethodPut, "/v1/flows/orders/messages", good), http.StatusMethodNotAllowed, "POST")
	wantProblem(t, hub.Do(http.MethodPost, "/v1/orders", good), http.StatusNotFound, "/v1/flows")
	wantAccepted(t, hub, 0)

	hub.AwaitState(hub.Send("orders", nested(200)), domain.Completed)
	hub.AwaitState(hub.Send("orders", order(text(512), text(512), "1")), domain.Completed)
}

// exchange writes a request to the flow notes by hand, and reads the answer however early it comes.
func exchange(t *testing.T, hub *hubtest.Hub, mediaType, framing string, write func(*net.TCPConn)) hubtest.Response {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(hub.URL(), "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "POST /v1/flows/notes/messages HTTP/1.1\r\nHost: localhost\r\nContent-Type: %s\r\n%s\r\n\r\n", mediaType, framing)
	go write(conn.(*net.TCPConn))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return hubtest.Response{Status: response.StatusCode, Header: response.Header, Body: body}
}

func TestSizeLimitsHoldToTheByte(t *testing.T) {
	hub, erp := start(t, "  notes: {group: '\"all\"', steps: *deliver}\n")
	const chunked = "Transfer-Encoding: chunked"
	// On a busy machine, the race detector can stall the hub over these sizes until its lease lapses. Senders then try again.
	post := func(body, mediaType string) hubtest.Response {
		return awaitOK(t, func() hubtest.Response {
			return exchange(t, hub, mediaType, fmt.Sprint("Content-Length: ", len(body)), func(conn *net.TCPConn) { fmt.Fprint(conn, body) })
		})
	}
	inChunks := func(body string) hubtest.Response {
		return awaitOK(t, func() hubtest.Response {
			return exchange(t, hub, ndjsonType, chunked, func(conn *net.TCPConn) { fmt.Fprintf(conn, "%x\r\n%s\r\n0\r\n\r\n", len(body), body) })
		})
	}
	cutOff := func(text string) func(*net.TCPConn) {
		return func(conn *net.TCPConn) {
			fmt.Fprint(conn, text)
			_ = conn.CloseWrite() // a failure shows in the answer
		}
	}
	// No body is sent: the answer must not wait for it.
	wantProblem(t, exchange(t, hub, ndjsonType, fmt.Sprint("Content-Length: ", 64*mebibyte+1), func(*net.TCPConn) {}), http.StatusRequestEntityTooLarge, "64 MiB")
	wantProblem(t, exchange(t, hub, ndjsonType, "Content-Length: 100", cutOff("{}\n")), http.StatusBadRequest, "cut off")
	wantProblem(t, exchange(t, hub, ndjsonType, chunked, cutOff("3\r\n{}\n\r\n")), http.StatusBadRequest, "cut off")
	wantProblem(t, post(padded(16*mebibyte+1), jsonType), http.StatusRequestEntityTooLarge, "16 MiB")
	wantProblem(t, post("<a/>"+strings.Repeat(" ", 16*mebibyte-3), xmlType), http.StatusRequestEntityTooLarge, "16 MiB")
	largest := "[1]\n" + strings.Repeat(" ", 64*mebibyte-4)
	wantProblem(t, inChunks(largest+" "), http.StatusRequestEntityTooLarge, "64 MiB")
	wantAccepted(t, hub, 0)

	receipts(t, inChunks(largest), wire.Accepted)
	receipts(t, inChunks("[2]"), wire.Accepted)
	receipts(t, post(padded(16*mebibyte), jsonType), wire.Accepted)
	wantBodies(t, erp, "[1]", "[2]", padded(16*mebibyte))
}

func TestAFullFlowAsksSendersToComeBack(t *testing.T) {
	hub, _ := start(t, "  notes: {capacity: 3, steps: *deliver}\n  others: {steps: *deliver}\n")
	hub.Act("/v1/flows/notes/pause", "")
	hub.SendAll("notes", "1", "2")
	wantProblem(t, hub.Post("notes", lines("3", "4"), contentType, ndjsonType), http.StatusTooManyRequests, "room for only 1")
	hub.Send("notes", "3")
	hub.Kill()
	hub.Start()
	full := hub.Post("notes", "4")
	wantProblem(t, full, http.StatusTooManyRequests, "capacity")
	if full.Header.Get("Retry-After") == "" {
		t.Error("the 429 has no Retry-After")
	}
	wantAccepted(t, hub, 3)
	hub.Send("others", "1")
	hub.Act("/v1/flows/notes/resume", "")
	hub.AwaitCompleted("notes", 3)
	hub.Send("notes", "4")
}
