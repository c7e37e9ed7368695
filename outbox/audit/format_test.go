package audit

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"millrace/outbox"
)

// pinned and the values below were computed from docs/audit.md, by a program
// that shares no code with this package. They must never change. The first
// event has a body and headers, and the third has erased those of the second.
var pinned = file{folder: "testdata", first: 1, end: Link{Position: 3}}

const (
	pinnedMarks = "4705548249244bd405f6a50e"
	pinnedHead  = "3:8b3c3d8125bc6e411a41afa8b32a2183bc203288bf49e56c72b7b8922006eb48"
)

func TestTheChainIsPinned(t *testing.T) {
	var s sealer
	if err := pinned.read(t.Context(), func(r *record) error { s.add(r); return nil }); err != nil {
		t.Fatal(err)
	}
	head, err := ParseLink(pinnedHead)
	if marks := hex.EncodeToString(s.open.marks); err != nil || marks != pinnedMarks || s.open.end != head || head.String() != pinnedHead {
		t.Errorf("the marks are %s, and the head is %s: %v", marks, s.open.end, err)
	}
}

func TestTheArchiveIsPinned(t *testing.T) {
	written, err := os.Create(filepath.Join(t.TempDir(), "again.zst"))
	if err != nil {
		t.Fatal(err)
	}
	defer written.Close()
	if err := encodeFile(written, func(visit visitor) error { return pinned.read(t.Context(), visit) }); err != nil {
		t.Fatal(err)
	}
	expand := func(path string) []byte {
		content, err := os.ReadFile(path)
		if err == nil {
			content, err = zstd.DecodeTo(nil, content)
		}
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	if got, want := expand(written.Name()), expand(pinned.path()); !bytes.Equal(got, want) {
		t.Errorf("wrote %q, want %q", got, want)
	}
}

// BenchmarkSealAMessage digests and links three events, the first with 500 bytes of body.
func BenchmarkSealAMessage(b *testing.B) {
	number := binary.BigEndian.AppendUint64(nil, 1)
	var records []record
	for eventType, sizes := range map[string][2]int{"message.accepted": {80, 500}, "step.succeeded": {130, 20}, "message.completed": {2, 0}} {
		records = append(records, record{Row: outbox.Row{
			Position: number, Time: number, Message: number, Version: number[6:], Type: []byte(eventType), Flow: []byte("orders"),
			Group: []byte("customer-1234"), ID: []byte("1234567"), Data: []byte(strings.Repeat(" ", sizes[0])), Body: append([]byte(nil), make([]byte, sizes[1])...),
		}})
	}
	var s sealer
	for b.Loop() {
		s.open.marks = s.open.marks[:0]
		for i := range records {
			s.add(&records[i])
		}
	}
}
