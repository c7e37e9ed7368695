package export

import (
	"bytes"
	"testing"

	"millrace/domain"
)

// Receivers find repeats by source and id, and the Idempotency-Key is a hash of these bytes.
func TestDeliveryIsPinned(t *testing.T) {
	record := domain.Record{
		Position: 17, Time: 1_700_000_000_000_001, Message: 15, Type: "step.succeeded", Flow: "orders", Group: "<a>", ID: "007",
		Data: []byte(`{"step":"tax"}`), Body: []byte("{\n\"total\": 1.10}"),
	}
	const event = `{"specversion":"1.0","id":"17-1700000000000001","source":"urn:uuid:hub","type":"millrace.step.succeeded","subject":"15",` +
		`"time":"2023-11-14T22:13:20.000001Z","sequence":"0000000000000000017","datacontenttype":"application/json",` +
		`"data":{"position":17,"type":"step.succeeded","time":"2023-11-14T22:13:20.000001Z","message":15,"flow":"orders","group":"<a>",` +
		`"id":"007","actor":"","data":{"step":"tax"},"body":"{\n\"total\": 1.10}"}}`
	if _, body, err := Delivery("hub", []domain.Record{record}, false); err != nil || string(body) != event {
		t.Errorf("one event is %s, %v", body, err)
	}
	if _, body, err := Delivery("hub", []domain.Record{record, record}, true); err != nil || string(body) != "["+event+","+event+"]" {
		t.Errorf("a batch is %s, %v", body, err)
	}
}

func TestCellsStayText(t *testing.T) {
	for _, cell := range []string{
		"=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "\n=1", " =1", "＝1", "007", "35240112345678000199550010000001011000001010",
		"1E5", "1-2", "1,5", ".5", "(5)", "$5", "R$ 5", "TRUE", "false", "MAR1", "Sept 2", "#N/A", "'quoted",
	} {
		if got := asText(cell); got != "'"+cell {
			t.Errorf("%q became %q", cell, got)
		}
	}
	for _, cell := range []string{"", "orders", "São Paulo", "marketing", "A-17", `{"a":1}`, "<a/>"} {
		if got := asText(cell); got != cell {
			t.Errorf("%q became %q", cell, got)
		}
	}
}

func TestBytesThatAreNotTextGoInBase64(t *testing.T) {
	var out bytes.Buffer
	records := []domain.Record{{Position: 1, Data: []byte("{}"), Body: []byte("\xfb\xe7")}, {Position: 2, Data: []byte("{}"), Body: []byte("a\x00")}}
	if err := (Encoder{Format: CSV, Bodies: true}).Write(&out, records); err != nil {
		t.Fatal(err)
	}
	if want := "1,,1970-01-01T00:00:00Z,,,,,,{},,'++c=\n2,,1970-01-01T00:00:00Z,,,,,,{},,YQA=\n"; out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}
