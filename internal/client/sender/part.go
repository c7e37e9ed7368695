package sender

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"iter"

	"millrace/internal/document"
)

const (
	// partBytes is small enough for the hub to take at once, and large enough to spread the cost of a commit.
	partBytes = 1 << 20
	// maxLineBytes leaves it to the hub to judge a line that is just over its limit.
	maxLineBytes = document.MaxMessageBytes + 1024
)

// part is the body of one request: a whole file, or some lines of NDJSON.
type part struct {
	body []byte
	// first is the line of the file at which the body starts.
	first  int
	byLine bool
}

var (
	newline       = []byte("\n")
	byteOrderMark = []byte("\xEF\xBB\xBF")
)

// messages yields the file's line and the body's offset of every line that is not blank.
func (p part) messages() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		number, offset := p.first, 0
		for line := range bytes.Lines(p.body) {
			if len(bytes.Trim(bytes.TrimPrefix(line, byteOrderMark), " \t\r\n")) > 0 && !yield(number, offset) {
				return
			}
			number, offset = number+1, offset+len(line)
		}
	}
}

func (p part) lines() (lines []int) {
	if p.byLine {
		for line := range p.messages() {
			lines = append(lines, line)
		}
	}
	return lines
}

// halves divides a part, unless it has only one line.
func (p part) halves() (front, back part, ok bool) {
	if lines := p.lines(); len(lines) > 1 {
		for line, offset := range p.messages() {
			if line == lines[len(lines)/2] {
				return part{p.body[:offset], p.first, true}, part{p.body[offset:], line, true}, true
			}
		}
	}
	return front, back, false
}

// parts reads an input in constant memory. With an error, the part says where reading stopped.
func (in Input) parts(yield func(part, error) bool) {
	if !in.byLine() {
		body, err := in.Whole()
		yield(part{body: body, first: 1}, err)
		return
	}
	next := part{first: 1, byLine: true}
	file, err := in.Open()
	if err != nil {
		yield(next, err)
		return
	}
	defer file.Close()
	scanner := bufio.NewScanner(file)
	scanner.Buffer(make([]byte, 0, bufferFor(in.Size)), maxLineBytes)
	scanner.Split(in.cut)
	for scanner.Scan() && scanner.Err() == nil { // after a failed read, the last line may be cut short
		next.body = bytes.Clone(scanner.Bytes()) // the transport may still be reading it after an early refusal
		if len(next.lines()) > 0 && !yield(next, nil) {
			return
		}
		next.first += bytes.Count(next.body, newline)
	}
	if err = scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		err = &document.Error{Line: 1, Detail: fmt.Sprintf("the line is over the limit of %d MiB; send it as several smaller messages", document.MaxMessageBytes>>20)}
	}
	if err != nil {
		yield(next, err)
	}
}

func bufferFor(size int64) int64 {
	if size == 0 {
		return partBytes
	}
	return min(size+1, partBytes)
}

// cut ends parts at line ends. A stream's lines go as they come, since the next may be long in coming.
func (in Input) cut(data []byte, atEOF bool) (advance int, token []byte, err error) {
	switch {
	case atEOF && len(data) <= partBytes:
		advance = len(data)
	case in.Size > 0 && len(data) < partBytes:
	default:
		if advance = bytes.LastIndexByte(data[:min(len(data), partBytes)], '\n') + 1; advance == 0 {
			advance = bytes.IndexByte(data, '\n') + 1
		}
		if advance == 0 && atEOF {
			advance = len(data)
		}
	}
	if advance == 0 {
		return 0, nil, nil
	}
	return advance, data[:advance], nil
}
