package document_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"millrace/internal/document"
)

const eventStart = `{"specversion":"1.0","type":"t","source":"/s","id":"1"`

func readEvents(contentType string, header http.Header, body string) (results []string) {
	for event, err := range document.ReadEvents(contentType, header, []byte(body), nil) {
		if err != nil {
			return append(results, err.Error())
		}
		results = append(results, fmt.Sprintf("%s|%s|%s", event.Identity(), event.Data.ContentType, event.Data.Bytes))
	}
	return results
}

func TestStructuredEvents(t *testing.T) {
	for body, want := range map[string]string{
		eventStart + `,"data" : {"n": 1.10} }`:                               `/s 1|application/json|{"n": 1.10}`,
		eventStart + `,"subject":null}`:                                      `/s 1|application/json|null`,
		eventStart + `,"data":"<a>\u00e9</a>","datacontenttype":"text/xml"}`: `/s 1|text/xml; charset=utf-8|<a>é</a>`,
		eventStart + `,"data_base64":"eHl6"}`:                                `/s 1|application/octet-stream|xyz`,
		eventStart + `,"data_base64":"!"}`:                                   "line 1: data_base64 is not base64",
		eventStart + `,"data_base64":"","data":1}`:                           "line 1: the event has both",
		eventStart + `,"data":{},"datacontenttype":"text/xml"}`:              "line 1: data of the type",
		eventStart + `,"partitionKey":"a"}`:                                  `line 1: "partitionKey" cannot name`,
		eventStart + `,"id":"2"}`:                                            "line 1: duplicate key",
		eventStart + `,"x":"` + strings.Repeat("x", 17<<10) + `"}`:           "line 1: the event's attributes come to more",
		`{"specversion":"1.0","id":"1"}`:                                     "line 1: the event has no source",
		`[]`:                                                                 "line 1: an event is a JSON object",
		``:                                                                   "line 1: the JSON ends",
	} {
		if got := readEvents(document.EventType, nil, body); len(got) != 1 || !strings.HasPrefix(got[0], want) {
			t.Errorf("%.120s: got %q, want %q", body, got, want)
		}
	}
	got := readEvents(document.EventBatchType, nil, "[\n"+eventStart+"},\n\n{}]")
	if len(got) != 2 || !strings.HasPrefix(got[1], "line 4: the event has no specversion") {
		t.Errorf("a batch gives %q", got)
	}
}

// Identities are stored for ever.
func TestEventIdentityIsPinned(t *testing.T) {
	for _, c := range [][3]string{
		{"/shop", "caf%C3%A9%201", "/shop café 1"},
		{"/shop", `"a \"b\""`, `/shop a "b"`},
		{"/shop", "100%", "/shop 100%"},
		{"/caf%25C3%25A9%2520a", "b", "/café%20a b"},
		{"/caf%C3%A9%20a", "b", "/café%20a b"},
	} {
		header := http.Header{"Ce-Specversion": {"1.0"}, "Ce-Type": {"t"}, "Ce-Source": {c[0]}, "Ce-Id": {c[1]}}
		if got := readEvents("", header, "1"); !slices.Equal(got, []string{c[2] + "|application/json|1"}) {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

func FuzzEvents(f *testing.F) {
	f.Add([]byte(`[`+eventStart+`,"data":{"a":[1]}},`+eventStart+`,"data_base64":"eHl6"}]`), true)
	f.Add([]byte(eventStart+`,"data":"<a/>","datacontenttype":"text/xml"}`), false)
	f.Fuzz(func(t *testing.T, body []byte, batch bool) {
		contentType := map[bool]string{false: document.EventType, true: document.EventBatchType}[batch]
		for event, err := range document.ReadEvents(contentType, nil, body, nil) {
			if _, explained := errors.AsType[*document.Error](err); explained {
				return
			} else if err != nil {
				t.Fatalf("an error that names no cause: %v", err)
			}
			if stored := document.Stored(event.Data.ContentType, event.Data.Bytes, nil); stored.Digest() != event.Data.Digest() {
				t.Fatalf("the data %q reads differently once stored", event.Data.Bytes)
			}
		}
	})
}
