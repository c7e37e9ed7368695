package sender

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"millrace/internal/document"
)

func inputOf(text string, size int) Input {
	return Input{ContentType: ndjsonType, Size: int64(size), Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }}
}

func TestPartsHoldEveryLineOnceUnderItsOwnNumber(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 12 {
		lines := make([]string, 20)
		for i := range lines {
			lines[i] = strings.Repeat(string(rune('a'+i)), []int{0, 1, 70, partBytes / 3, partBytes - 1, partBytes + 1}[random.IntN(6)])
		}
		text := strings.Join(lines, "\n")
		for p, err := range inputOf(text, round%2*len(text)).parts {
			if err != nil || (len(p.body) > partBytes && len(p.lines()) > 1) {
				t.Fatalf("round %d: a part of %d bytes: %v", round, len(p.body), err)
			}
			for number, offset := range p.messages() {
				if line, _, _ := bytes.Cut(p.body[offset:], newline); string(line) != lines[number-1] {
					t.Fatalf("round %d: line %d is not the file's", round, number)
				}
				lines[number-1] = ""
			}
		}
		if strings.Join(lines, "") != "" {
			t.Fatalf("round %d: a line is in no part", round)
		}
	}
}

func TestALineOverTheLimitIsNamed(t *testing.T) {
	text := "{}\n{}\n" + strings.Repeat("x", document.MaxMessageBytes+4096)
	var fault Fault
	for p, err := range inputOf(text, len(text)).parts {
		fault = Fault{File: "big.ndjson", From: p.first, Cause: err}
	}
	if fault.Cause == nil || !strings.HasPrefix(fault.Error(), "big.ndjson:3: the line is over the limit") {
		t.Errorf("the fault is %+v", fault)
	}
}
