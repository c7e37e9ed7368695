package chaos

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"millrace/internal/witness"
)

// ailment is how a backend treats its calls.
type ailment int32

const (
	healthy ailment = iota
	erring
	hanging
	mute
	refusing
)

// backend honours idempotency keys, and tells the witness of every call. A call's path is its step's place in its flow.
type backend struct {
	*run
	name, address string
	server        *http.Server
	ailment       atomic.Int32
}

func startBackends(r *run) (backends []*backend) {
	for _, name := range backendNames {
		b := &backend{run: r, name: name, address: quietAddress()}
		r.must(b.listen())
		r.t.Cleanup(func() { b.server.Close() })
		backends = append(backends, b)
	}
	return backends
}

func (b *backend) listen() error {
	listener, err := net.Listen("tcp", b.address)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: b}
	b.server = server
	go func() { _ = server.Serve(listener) }() // until it is closed
	return nil
}

func (b *backend) goAway(d time.Duration) error {
	b.server.Close()
	sleep(b.ctx, d)
	return b.listen()
}

func (b *backend) suffer(what ailment, d time.Duration) error {
	b.ailment.Store(int32(what))
	sleep(b.ctx, d)
	b.ailment.Store(int32(healthy))
	return nil
}

func (b *backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // its node has died in mid-request
	}
	var document struct {
		ID     witness.ID
		Undoes string
	}
	step, err := strconv.Atoi(r.URL.Path[1:])
	if err != nil || json.Unmarshal(body, &document) != nil {
		b.abort(fmt.Errorf("backend %s got %s at %s", b.name, body, r.URL))
		return
	}
	call := witness.Call{Message: document.ID, Step: step, Key: r.Header.Get("Idempotency-Key"), Undoes: document.Undoes, Body: body}
	ailing, luck := ailment(b.ailment.Load()), rand.IntN(1000)
	perhaps := []witness.Effect{witness.Applied, witness.Dropped}[luck%2]
	switch refusable := call.Undoes == "" && b.name != "bank"; {
	case ailing == erring && luck < 300:
		b.history.Called(call, witness.Declined)
		w.WriteHeader(http.StatusServiceUnavailable)
	case ailing == erring && luck < 700:
		b.history.Called(call, perhaps)
		w.WriteHeader([]int{http.StatusInternalServerError, http.StatusBadGateway, http.StatusGatewayTimeout}[luck%3])
	case ailing == hanging && luck < 100: // it lands after the hub has given up on it
		<-r.Context().Done()
		sleep(b.ctx, time.Duration(luck)*20*time.Millisecond)
		b.history.Called(call, witness.Applied)
	case ailing == hanging && luck < 300:
		b.history.Called(call, perhaps)
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	case ailing == mute && luck < 500:
		b.history.Called(call, witness.Applied)
		panic(http.ErrAbortHandler)
	case refusable && ((ailing == refusing && luck < 50) || (step > 0 && luck < 5)):
		b.answer(w, call, witness.Refused)
	default:
		b.answer(w, call, witness.Applied)
	}
}

// answer quotes the key, so that the later steps of two runs have different bytes.
func (b *backend) answer(w http.ResponseWriter, call witness.Call, meant witness.Effect) {
	w.Header().Set("Content-Type", "application/json")
	if b.history.Called(call, meant) == witness.Refused {
		w.WriteHeader(http.StatusUnprocessableEntity)
	}
	fmt.Fprintf(w, `{"id":%d,"receipt":%q}`, call.Message, call.Key)
}
