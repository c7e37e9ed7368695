package audit

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/klauspost/compress/zstd"

	"millrace/domain"
)

// An archive that opens has given up every byte, and nothing in it upsets those who read its records.
func FuzzArchive(f *testing.F) {
	content, err := os.ReadFile(pinned.path())
	if err == nil {
		content, err = zstd.DecodeTo(nil, content)
	}
	if err != nil {
		f.Fatal(err)
	}
	f.Add(content)
	compressor, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		f.Fatal(err)
	}
	fuzzed := file{folder: f.TempDir()}
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(fuzzed.path(), compressor.EncodeAll(content, nil), 0o600); err != nil {
			t.Fatal(err)
		}
		again, c := []byte(fileHeader), checker{claims: map[domain.Position][]claim{}}
		err := fuzzed.read(t.Context(), func(r *record) error {
			c.digest(r)
			c.checkErasure(r)
			again = r.appendTo(again)
			return nil
		})
		if err == nil && !bytes.Equal(again, content) {
			t.Fatalf("%q reads as %q", content, again)
		}
	})
}

func FuzzLink(f *testing.F) {
	f.Add(pinnedHead)
	f.Fuzz(func(t *testing.T, text string) {
		link, err := ParseLink(text)
		if again, failed := ParseLink(link.String()); failed != nil || again != link || err != nil && link != (Link{}) {
			t.Fatalf("%q gives %v, %v; and then %v, %v", text, link, err, again, failed)
		}
	})
}

// Erasing must take out the kept headers and nothing else, whatever a sender has put in them or beside them.
func FuzzCuttingOutHeaders(f *testing.F) {
	f.Add("X-Store", `"headers":{"a":"b"}}`, `\","headers":{"`)
	f.Fuzz(func(t *testing.T, name, value, beside string) {
		arrival := func(headers map[string]string) map[string]any {
			return map[string]any{"content_type": beside, "headers": headers, "tracestate": beside}
		}
		encode := func(value any) []byte {
			text, err := json.Marshal(value)
			if err != nil {
				t.Fatal(err)
			}
			return text
		}
		kept := map[string]string{name: value}
		for eventType, data := range map[string]func(map[string]string) any{
			"message.accepted":   func(h map[string]string) any { return arrival(h) },
			"message.cancelling": func(h map[string]string) any { return map[string]any{"cause": beside, "completed": arrival(h)} },
		} {
			rest, headers := withoutHeaders([]byte(eventType), encode(data(kept)))
			if !bytes.Equal(rest, encode(data(map[string]string{}))) || !bytes.Equal(headers, encode(kept)) {
				t.Fatalf("%s is cut into %s and %s", encode(data(kept)), rest, headers)
			}
		}
	})
}
