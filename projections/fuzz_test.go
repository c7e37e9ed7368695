package projections

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"millrace/domain"
)

func FuzzCursor(f *testing.F) {
	f.Add("orders", "a/b é")
	f.Add("12", "")
	f.Fuzz(func(t *testing.T, text, group string) {
		flow, name, err := Paging{Cursor: text}.afterGroup()
		if err != nil && !errors.Is(err, ErrCursor) || !domain.Storable(flow) || !domain.Storable(name) {
			t.Fatalf("%q gives %q, %q, %v", text, flow, name, err)
		}
		after, err := Paging{Cursor: text}.After()
		if want, invalid := strconv.ParseUint(text, 10, 63); after < 0 || invalid == nil && (err != nil || uint64(after) != want) {
			t.Fatalf("%q gives %d, %v", text, after, err)
		}
		if strings.Contains(text, "/") || !domain.Storable(text) || !domain.Storable(group) {
			return // no flow or group has such a name
		}
		if flow, name, err = (Paging{Cursor: groupCursor(text, group)}).afterGroup(); err != nil || flow != text || name != group {
			t.Fatalf("%q and %q come back as %q, %q, %v", text, group, flow, name, err)
		}
	})
}

func FuzzPacking(f *testing.F) {
	f.Add([]byte("\x07running\x01\x02\x017\x00\x03"), int64(300), int64(-1), byte(0x31))
	f.Fuzz(func(t *testing.T, raw []byte, a, b int64, flags byte) {
		if _, err := unpackLine(raw); err != nil && !errors.Is(err, ErrDamaged) {
			t.Fatalf("%q gives %v", raw, err)
		}
		line := groupLine{state: domain.GroupState(raw), pending: int(a), blockedBy: domain.Number(b), before: domain.Sequence(raw), spent: int(flags)}
		packed := line.pack(nil)
		if got, err := unpackLine(packed); err != nil || got != line {
			t.Fatalf("%v comes back as %v, %v", line, got, err)
		}
		if _, err := unpackLine(packed[:int(flags)%len(packed)]); err == nil {
			t.Fatalf("a part of %q passes for the whole", packed)
		}

		standing := domain.Standing{
			Number: domain.Number(a), Place: domain.Place(flags & placeMask), Counted: flags&countedFlag != 0, Active: flags&activeFlag != 0,
			Turn: domain.Position(b), Ready: domain.Position(a ^ b), ReadyAt: domain.Time(a + b),
		}
		numbers, packed := pack([]domain.Standing{standing})
		got := map[domain.Number]domain.Standing{}
		if err := unpack(numbers, packed, got); err != nil || got[standing.Number] != standing {
			t.Fatalf("%v comes back as %v, %v", standing, got, err)
		}
		if unpack(numbers, packed[:int(flags)%len(packed)], got) == nil {
			t.Fatalf("a part of %q passes for the whole", packed)
		}
	})
}
