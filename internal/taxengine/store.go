package taxengine

import (
	"encoding/json"
	"net/http"
	"sync"
)

const (
	storeBytes = 128 << 20
	// entryBytes is a generous allowance for a document's fixed parts and index entries.
	entryBytes = 512
)

type status string

const (
	active    status = "active"
	cancelled status = "cancelled"
)

type summary struct {
	Document    name   `json:"document"`
	Status      status `json:"status"`
	Date        day    `json:"date"`
	Origin      state  `json:"origin"`
	Destination state  `json:"destination"`
	Total       money  `json:"total"`
}

// document keeps its figures as JSON, which is smaller than decimals and has a known size.
type document struct {
	summary
	Totals  json.RawMessage `json:"totals"`
	Items   json.RawMessage `json:"items"`
	request fingerprint
}

func (d *document) size() int { return entryBytes + len(d.Document) + len(d.Totals) + len(d.Items) }

// store keeps documents in memory, and forgets the oldest past its capacity.
type store struct {
	capacity int // bytes

	mu        sync.Mutex
	byKey     map[name]*document
	inOrder   []*document
	forgotten int // keeps cursors valid as inOrder loses its head
	used      int
}

func newStore(capacity int) *store { return &store{capacity: capacity, byKey: map[name]*document{}} }

func (s *store) get(key name) (document, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d, ok := s.byKey[key]; ok {
		return *d, true
	}
	return document{}, false
}

// add returns the document that holds the key: the first, where two race.
func (s *store) add(d document) document {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first, ok := s.byKey[d.Document]; ok {
		return *first
	}
	for s.used += d.size(); s.used > s.capacity && len(s.inOrder) > 0; s.forgotten++ {
		oldest := s.inOrder[0]
		s.inOrder[0], s.inOrder = nil, s.inOrder[1:]
		s.used -= oldest.size()
		delete(s.byKey, oldest.Document)
	}
	s.byKey[d.Document] = &d
	s.inOrder = append(s.inOrder, &d)
	return d
}

func (s *store) cancel(key name) (summary, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d, ok := s.byKey[key]
	if !ok {
		return summary{}, unknownDocument(key)
	}
	d.Status = cancelled
	return d.summary, nil
}

func unknownDocument(key name) error {
	return newProblem(http.StatusNotFound, "no document has the key %q; GET /documents lists them", key)
}

type page struct {
	Items []summary `json:"items"`
	Next  *int      `json:"next,string"`
}

// list is oldest first. A cursor counts the documents stored before the page.
func (s *store) list(cursor, limit int) page {
	s.mu.Lock()
	defer s.mu.Unlock()
	start := min(max(cursor-s.forgotten, 0), len(s.inOrder))
	end := min(start+limit, len(s.inOrder))
	p := page{Items: make([]summary, 0, end-start)}
	for _, d := range s.inOrder[start:end] {
		p.Items = append(p.Items, d.summary)
	}
	if end < len(s.inOrder) {
		p.Next = new(s.forgotten + end)
	}
	return p
}
