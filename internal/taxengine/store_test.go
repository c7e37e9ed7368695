package taxengine

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"
	"time"
)

func TestKeyGivesTheStoredAnswer(t *testing.T) {
	now := time.Date(2026, 12, 31, 12, 0, 0, 0, time.UTC)
	c := start(t, Options{Now: func() time.Time { now = now.AddDate(0, 0, 1); return now }})
	first := c.calculate(t, order("RJ", `"document": "a/1"`, `"amount": 19.90, "id": 1`)).expect(t, http.StatusOK, "status=active")
	for name, again := range map[string]reply{
		"spelled otherwise": c.calculate(t, "\ufeff"+order("RJ", `"document": "a/1"`, `"id": "1", "amount": "19.9"`)),
		"key in the header": c.callWithKey(t, http.MethodPost, "/calculate", order("RJ", "", `"amount": 19.90, "id": 1`), "a/1"),
		"read back":         c.get(t, "/documents/a%2F1"),
	} {
		if !bytes.Equal(again.body, first.body) {
			t.Errorf("%s: got %s, want %s", name, again.body, first.body)
		}
	}
	c.calculate(t, order("RJ", `"document": "a/1"`, `"amount": 19.91, "id": 1`)).expect(t, http.StatusConflict, "")
	c.calculate(t, order("RJ", `"document": "a/1"`, `"amount": 19.90, "id": 1, "rates": {"icms": 0}`)).expect(t, http.StatusConflict, "")
	c.callWithKey(t, http.MethodPost, "/calculate", order("RJ", "", `"amount": 1`), "").expect(t, http.StatusUnprocessableEntity, "field=document")
}

func TestCancel(t *testing.T) {
	c := start(t, Options{})
	body := order("RJ", `"document": "a"`, `"amount": 100`)
	c.call(t, http.MethodPost, "/cancel", `{"document": "a"}`).expect(t, http.StatusNotFound, "")
	c.get(t, "/documents/a").expect(t, http.StatusNotFound, "")
	c.calculate(t, body).expect(t, http.StatusOK, "status=active")
	for range 2 {
		c.call(t, http.MethodPost, "/cancel", `{"document": "a"}`).expect(t, http.StatusOK, "status=cancelled")
	}
	c.calculate(t, body).expect(t, http.StatusOK, "status=cancelled total=19.75")
	c.get(t, "/documents").expect(t, http.StatusOK, "items.0.status=cancelled items.1=<nil>")
}

func TestListPages(t *testing.T) {
	c := start(t, Options{})
	for i := range 3 {
		c.calculate(t, order("RJ", fmt.Sprintf(`"document": %d`, i), `"amount": 100`)).expect(t, http.StatusOK, "")
	}
	first := c.get(t, "/documents?limit=2").expect(t, http.StatusOK, "items.0.document=0 items.0.total=19.75 items.1.document=1 items.2=<nil>")
	c.get(t, "/documents?limit=2&cursor="+first.at(t, "next")).expect(t, http.StatusOK, "items.0.document=2 items.1=<nil> next=<nil>")
}

func TestStoreKeepsTheFirstOfTwoRacers(t *testing.T) {
	s := newStore(storeBytes)
	s.add(document{summary: summary{Document: "a"}, request: fingerprint{1}})
	if kept := s.add(document{summary: summary{Document: "a"}, request: fingerprint{2}}); kept.request != (fingerprint{1}) {
		t.Error("the second document replaced the first")
	}
}

func TestStoreForgetsTheOldest(t *testing.T) {
	s := newStore(3 * (entryBytes + 1))
	add := func(keys ...name) {
		for _, key := range keys {
			s.add(document{summary: summary{Document: key}})
		}
	}
	add("a", "b", "c")
	cursor := *s.list(0, 2).Next
	add("d")
	if _, ok := s.get("a"); ok {
		t.Error("the oldest document is still stored")
	}
	if rest := s.list(cursor, 10).Items; len(rest) != 2 || rest[0].Document != "c" || rest[1].Document != "d" {
		t.Errorf("the next page is %v, want c and d", rest)
	}
}
