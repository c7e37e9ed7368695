package domain_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"millrace/domain"
)

func parse(t *testing.T, text string) domain.Sequence {
	t.Helper()
	value, err := domain.ParseSequence(text)
	if err != nil {
		t.Fatalf("parse %q: %v", text, err)
	}
	return value
}

func TestNumbersCompareAsExactValues(t *testing.T) {
	texts := strings.Fields(`0 -0 0.0 +0 007 7 9 10 1e1 1.0e1 100e-1 -9 -10 -0.5 -0.05 0.5 0.50 0.05 5e-1 5E-2 1.5 1.25 +1.25 99.9 1e30 -1e30
		9007199254740992 9007199254740993 9223372036854775807 9223372036854775808 -9223372036854775809 0.123456789012345678 0.123456789012345679`)
	for _, a := range texts {
		exactA, _ := new(big.Rat).SetString(a)
		if got := parse(t, a).IsInteger(); got != exactA.IsInt() {
			t.Errorf("%s is an integer: %t", a, got)
		}
		for _, b := range texts {
			exactB, _ := new(big.Rat).SetString(b)
			x, y, want := parse(t, a), parse(t, b), exactA.Cmp(exactB)
			if x.Compare(y) != want || (x == y) != (want == 0) {
				t.Errorf("%s and %s are read as %s and %s, and compare as %d, want %d", a, b, x, y, x.Compare(y), want)
			}
		}
	}
}

func TestCountingNeverOverflows(t *testing.T) {
	for _, text := range []string{"0", "-1", "2305843009213693951", "2305843009213693952", "9223372036854775807", "-9223372036854775808", "99999999999999999999"} {
		for _, increment := range []int64{1, 10, 1<<61 - 1, 1<<63 - 1} {
			want, _ := new(big.Int).SetString(text, 10)
			if got := parse(t, text).Plus(increment); string(got) != want.Add(want, big.NewInt(increment)).String() {
				t.Errorf("%s + %d = %s, want %s", text, increment, got, want)
			}
		}
	}
}

func TestTimesCompareAsInstants(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var instants []time.Time
	for range 60 {
		zone := time.FixedZone("", (random.IntN(49)-24)*1800)
		instants = append(instants, time.Date(1999+random.IntN(2), 12, 31, 23, 59, 58+random.IntN(3), random.IntN(3)*250_000_001, time.UTC).In(zone))
	}
	for _, a := range instants {
		for _, b := range instants {
			x, y := parse(t, a.Format(time.RFC3339Nano)), parse(t, strings.ToLower(b.Format(time.RFC3339Nano)))
			if want := a.Compare(b); x.Compare(y) != want || (x == y) != (want == 0) || x.IsInteger() {
				t.Fatalf("%s and %s are read as %s and %s, and compare as %d, want %d", a, b, x, y, x.Compare(y), want)
			}
		}
	}
}

func TestOtherTextIsNoSequence(t *testing.T) {
	for _, text := range []string{"", " 1", "1,5", "1.", "0x10", "1_000", "NaN", "1e100", "2027-01-02", "2027-01-02T15:04:05", fmt.Sprintf("1%0100d", 0)} {
		if value, err := domain.ParseSequence(text); err == nil {
			t.Errorf("%q is read as %s", text, value)
		}
	}
}
