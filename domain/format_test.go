package domain_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"testing"

	"millrace/domain"
)

// The files in testdata are what releases have stored. Add to them; never alter what is there.
func stored(t testing.TB, file string) (examples map[string]json.RawMessage) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + file)
	if err == nil {
		err = json.Unmarshal(text, &examples)
	}
	if err != nil {
		t.Fatal(err)
	}
	return examples
}

// fields says, of each stored field, whether some example sets it.
type fields map[string]bool

func (f fields) visit(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		f.visit(v.Elem())
	case reflect.Slice, reflect.Map:
		for _, element := range v.Seq2() {
			f.visit(element)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				name := v.Type().Name() + "." + field.Name
				f[name] = f[name] || !value.IsZero()
				f.visit(value)
			}
		}
	default:
	}
}

func TestStoredRecordsAreReadAndWrittenUnchanged(t *testing.T) {
	set := fields{}
	check := func(name string, text []byte, record any, err error) {
		var want bytes.Buffer
		if err != nil || json.Compact(&want, text) != nil {
			t.Fatalf("%s needs an example in testdata that can be read: %v", name, err)
		}
		if got, err := json.Marshal(record); err != nil || !bytes.Equal(got, want.Bytes()) {
			t.Errorf("%s is written as\n%s (%v), want\n%s", name, got, err, &want)
		}
		set.visit(reflect.ValueOf(record))
	}
	events := stored(t, "events.json")
	for _, eventType := range domain.EventTypes() {
		data, err := domain.DecodeData(eventType, 1, events[string(eventType)])
		check(string(eventType), events[string(eventType)], data, err)
		delete(events, string(eventType))
	}
	for name := range events {
		t.Errorf("%s is no longer a type of event", name)
	}
	snapshot := stored(t, "snapshot.json")
	for name, record := range map[string]any{
		"message": new(domain.Message), "group": new(domain.GroupRecord), "control": new(domain.Control), "counts": new(domain.Counts),
	} {
		check(name, snapshot[name], record, json.Unmarshal(snapshot[name], record))
	}
	for name, isSet := range set {
		if !isSet {
			t.Errorf("no example in testdata sets %s", name)
		}
	}
}

func TestEventsOfANewerReleaseAreRefused(t *testing.T) {
	for eventType, version := range map[domain.EventType]int{"message.completed": domain.EventVersion + 1, "message.translated": domain.EventVersion} {
		if _, err := domain.DecodeData(eventType, version, []byte("{}")); err == nil {
			t.Errorf("%s, version %d, is read", eventType, version)
		}
	}
}

func TestKeysIdentitiesAndShardsNeverChange(t *testing.T) {
	seed := domain.Seed{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
	for _, c := range []struct{ what, got, want string }{
		{"a step's key", seed.StepKey("tax", 0, 0), "4f8d632cbab8f1f9e69539132e6818fe"},
		{"a chunk's key in a later run", seed.StepKey("tax", 2, 1), "32e7e7c3a6265bfb1fc1db52debf227b"},
		{"a compensation's key", seed.CompensationKey("tax", 2, 1, 3), "a4678017dd3ad0de5675b6cac4fc625d"},
		{"a trace id", fmt.Sprintf("%x", seed.TraceID(1000)), "a83214aaeaff8ae6a83214aaeaff890e"},
		{"a span id", fmt.Sprintf("%x", seed.SpanID("call", 4)), "da49dcf600fb8888"},
		{"an identity", fmt.Sprintf("%x", domain.IdentityOf("orders", "Lúcia", "1")), "e3b0c46b86b4a4032800ed7eed9c11a6"},
		{"an identity without a group", fmt.Sprintf("%x", domain.IdentityOf("orders", "", "Lúcia1")), "53f04831bb00000025d120f6f954bdbf"},
		{"a group's shard", fmt.Sprint(domain.GroupKey{Flow: "orders", Name: "Lúcia"}.Shard()), "23"},
		{"a lone message's shard", fmt.Sprint(domain.GroupKey{Flow: "orders", Solo: 1000}.Shard()), "40"},
		{"the places", fmt.Sprint(domain.Nowhere, domain.Arrived, domain.Parked, domain.Queued, domain.Ahead), "0 1 2 3 4"},
		{"the size of a block", fmt.Sprint(domain.BlockSize), "256"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %s, want %s", c.what, c.got, c.want)
		}
	}
}
