package sender

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/client"
)

func TestAMessageThatFailsBetweenTwoLooksIsNotCountedAsPending(t *testing.T) {
	var failed atomic.Bool
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/v1/groups" {
			failed.Store(true)
			fmt.Fprint(w, `{"items": [{"group": "a", "blocked_by": 1}]}`)
			return
		}
		first := domain.Pending
		if failed.Load() {
			first = domain.Failed
		}
		fmt.Fprintf(w, `{"items": [{"number": 1, "group": "a", "state": %q}, {"number": 2, "group": "a", "state": "pending"}]}`, first)
	}))
	defer hub.Close()
	c, err := client.New(hub.URL, "")
	if err != nil {
		t.Fatal(err)
	}
	ends, err := (&Sender{Client: c, Flow: "orders"}).Await(t.Context(), []domain.Number{1, 2}, time.Now().Add(time.Hour), func(int) {})
	if want := (Ends{domain.Failed: {1}, domain.Pending: {2}}); err != nil || !reflect.DeepEqual(ends, want) {
		t.Errorf("the ends are %v, %v; want %v", ends, err, want)
	}
}
