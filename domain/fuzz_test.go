package domain_test

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"
	"time"

	"millrace/domain"
)

// worth reads a sequence value with the standard library: a number as itself, and a time as seconds.
func worth(t *testing.T, text string) (value *big.Rat, isTime bool) {
	t.Helper()
	if instant, err := time.Parse(time.RFC3339Nano, strings.ToUpper(text)); err == nil {
		return new(big.Rat).Add(big.NewRat(instant.Unix(), 1), big.NewRat(int64(instant.Nanosecond()), 1e9)), true
	}
	value, ok := new(big.Rat).SetString(text)
	if !ok {
		t.Fatalf("%q is neither a number nor a time", text)
	}
	return value, false
}

func FuzzSequence(f *testing.F) {
	for _, seed := range [][2]string{
		{"007", "7.00"}, {"-1.5e-3", "-0"}, {"99999999999999999999", "1e20"}, {"2027-01-02t12:00:00.5-03:00", "2027-01-02T15:00:00Z"},
		{"9999-12-31T23:59:59-03:00", "2027-01-02T15:00:00Z"}, {"0000-01-01T00:00:00+01:00", "0000-01-01T00:00:00+02:00"},
	} {
		f.Add(seed[0], seed[1], int64(1))
	}
	f.Fuzz(func(t *testing.T, left, right string, step int64) {
		a, errA := domain.ParseSequence(left)
		b, errB := domain.ParseSequence(right)
		if errA != nil || errB != nil {
			return
		}
		x, xIsTime := worth(t, left)
		y, yIsTime := worth(t, right)
		if canonical, _ := worth(t, string(a)); canonical.Cmp(x) != 0 || a.IsTime() != xIsTime || a.IsInteger() != (!xIsTime && x.IsInt()) {
			t.Fatalf("%q reads as %q", left, a)
		}
		if xIsTime == yIsTime && (a.Compare(b) != x.Cmp(y) || (a == b) != (x.Cmp(y) == 0)) || a.Compare(b) != -b.Compare(a) {
			t.Fatalf("%q and %q compare as %d", a, b, a.Compare(b))
		}
		if a.IsInteger() && string(a.Plus(step)) != x.Add(x, big.NewRat(step, 1)).RatString() {
			t.Fatalf("%q plus %d is %q", a, step, a.Plus(step))
		}
	})
}

// The log is written by one JSON library and read by another, so an event must survive the trip.
func FuzzEventData(f *testing.F) {
	for name, example := range stored(f, "events.json") {
		f.Add(name, []byte(example))
	}
	f.Fuzz(func(t *testing.T, name string, text []byte) {
		data, err := domain.DecodeData(domain.EventType(name), domain.EventVersion, text)
		if err != nil {
			return
		}
		written, err := json.Marshal(data)
		if err != nil {
			return // a time whose offset takes it past the year 9999
		}
		if data, err = domain.DecodeData(domain.EventType(name), domain.EventVersion, written); err != nil {
			t.Fatalf("%s cannot be read back: %v", written, err)
		}
		if again, err := json.Marshal(data); err != nil || string(again) != string(written) {
			t.Fatalf("%s comes back as %s, %v", written, again, err)
		}
	})
}
