package demo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"millrace/internal/document"
	"millrace/internal/terminal"
)

// catalogue is what the ERP sells.
var catalogue = []string{"cocoa", "coffee", "tea"}

// remembered bounds the ERP's memory, which holds the latest bookings.
const remembered = 10_000

// Booking is an order that the ERP has taken, as the orders example sends it.
type Booking struct {
	Order struct {
		OrderNr  json.Number `json:"orderNr"`
		Customer string      `json:"customer"`
		Product  string      `json:"product"`
	} `json:"order"`
	Taxes struct {
		Document string      `json:"document"`
		Total    json.Number `json:"total"`
	} `json:"taxes"`

	key    string
	number int
}

// ERP stands in for a real one. It takes a POST to any path once for each key, and
// refuses an order for a product that it does not sell. The zero value is ready.
type ERP struct {
	// Out, if set, is told of everything that arrives.
	Out io.Writer

	mu       sync.Mutex
	down     bool
	count    int
	bookings []Booking
}

// SetDown begins or ends an outage.
func (e *ERP) SetDown(down bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.down = down
}

// Bookings are the latest, oldest first.
func (e *ERP) Bookings() []Booking {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.bookings)
}

type erpReply struct {
	Booking int    `json:"booking,omitempty"`
	Error   string `json:"error,omitempty"`
}

func (e *ERP) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, document.MaxRequestBytes))
	status, reply := http.StatusMethodNotAllowed, erpReply{Error: "this ERP takes a POST to any path"}
	switch {
	case err != nil:
		status, reply = http.StatusBadRequest, erpReply{Error: err.Error()}
	case r.Method == http.MethodPost:
		e.mu.Lock()
		status, reply = e.book(r.Header.Get("Idempotency-Key"), body)
		e.tell(r, body, status, reply)
		e.mu.Unlock()
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // a caller that has left cannot be told
}

func (e *ERP) book(key string, body []byte) (int, erpReply) {
	booking := Booking{key: key}
	_ = json.Unmarshal(body, &booking) // any other document is booked unread
	repeated := slices.IndexFunc(e.bookings, func(b Booking) bool { return key != "" && b.key == key })
	switch product := booking.Order.Product; {
	case e.down:
		return http.StatusServiceUnavailable, erpReply{Error: "down for maintenance"}
	case repeated >= 0:
		return http.StatusOK, erpReply{Booking: e.bookings[repeated].number}
	case product != "" && !slices.Contains(catalogue, product):
		return http.StatusUnprocessableEntity, erpReply{Error: fmt.Sprintf("no product %s; we sell %s", product, strings.Join(catalogue, ", "))}
	}
	e.count++
	booking.number = e.count
	e.bookings = append(e.bookings[max(len(e.bookings)+1-remembered, 0):], booking)
	return http.StatusCreated, erpReply{Booking: booking.number}
}

func (e *ERP) tell(r *http.Request, body []byte, status int, reply erpReply) {
	if e.Out == nil {
		return
	}
	outcome := map[int]string{http.StatusCreated: "booked as", http.StatusOK: "a repeat of booking"}[status] + fmt.Sprint(" ", reply.Booking)
	if reply.Error != "" {
		outcome = "refused: " + reply.Error
	}
	terminal.Say(e.Out, "POST %s, %d bytes: %s", r.URL.RequestURI(), len(body), outcome)
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if strings.HasPrefix(name, "X-Tax-") { // other headers may hold a secret
			terminal.Say(e.Out, "  %s: %s", name, r.Header.Get(name))
		}
	}
	const cells = 200
	terminal.Say(e.Out, "  %s", terminal.Abridge(string(bytes.Join(bytes.Fields(body[:min(len(body), 16*cells)]), []byte(" "))), cells))
}
