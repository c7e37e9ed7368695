package document

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

// csvDialect is how a file separates its values and its rows.
type csvDialect struct {
	delimiter rune
	lineEnd   byte
	// spaced is set where a space follows each delimiter, as in a file that was typed.
	spaced bool
}

// csvRow is a row that is not empty: its cells, or why it has none.
type csvRow struct {
	line  int
	cells []string
	fault *Error
}

// csvRows splits text into rows.
type csvRows struct {
	lines  csvLines
	parser *csv.Reader
}

func newCSVRows(text *bufio.Reader, dialect csvDialect) *csvRows {
	r := &csvRows{lines: csvLines{text: text, end: dialect.lineEnd, first: 1}}
	r.parser = csv.NewReader(&r.lines)
	r.parser.Comma, r.parser.TrimLeadingSpace = dialect.delimiter, dialect.spaced
	r.parser.FieldsPerRecord, r.parser.ReuseRecord = -1, true
	return r
}

// next returns a row whose cells are valid until the next call, or io.EOF.
func (r *csvRows) next() (csvRow, error) {
	for {
		r.lines.forget()
		cells, err := r.parser.Read()
		row := csvRow{line: r.lines.first}
		switch {
		case r.lines.err != nil:
			return row, r.lines.err
		case errors.Is(err, io.EOF):
			return row, err
		case err == nil && !slices.ContainsFunc(cells, isFilled):
			continue
		case err == nil:
			row.cells = cells
			return row, nil
		case errors.Is(err, errLongRow):
			row.fault = &Error{Kind: TooLarge, Line: row.line, Detail: "the row is over the limit of 16 MiB; check that its quotes are closed, or shorten it"}
		case errors.Is(err, csv.ErrBareQuote):
			row.fault = malformed(row.line, `a value holds a double quote, but does not start with one; write it as "12"" pipe", with nothing between the delimiter and the first quote`)
		default:
			row.fault = malformed(row.line, `a quoted value is not closed, or text follows its closing quote; close it, and write a double quote inside it twice ("")`)
		}
		// A quote left open takes in the rows below it, which may well be sound.
		if !errors.Is(err, csv.ErrBareQuote) {
			r.lines.keepFirst()
		}
		return row, nil
	}
}

// raw is a copy of the text of the latest row.
func (r *csvRows) raw() []byte {
	return bytes.Clone(bytes.TrimRight(r.lines.held[:min(r.lines.given, MaxMessageBytes)], "\r\n"))
}

// isFilled passes over the end-of-file mark of DOS programs too.
func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" && cell != "\x1a" }

var errLongRow = errors.New("the row is too long")

// csvLines hands the parser no more than a line at a time, so that it never reads past
// the end of a row: the text of each row is then known, and can be taken back.
type csvLines struct {
	text  *bufio.Reader
	end   byte
	held  []byte // the row so far, and then any lines that were taken back
	given int    // how much of held the parser has
	first int    // the line that held starts on
	err   error
}

func (l *csvLines) Read(into []byte) (int, error) {
	for {
		if l.given == len(l.held) {
			if err := l.fetch(); err != nil {
				return 0, err
			}
		}
		line := l.held[l.given:]
		line = line[:min(len(line), len(into))]
		if end := bytes.IndexByte(line, '\n'); end >= 0 {
			line = line[:end+1]
		}
		if l.given == 0 && (string(line) == "\n" || string(line) == "\r\n") {
			l.held, l.first = l.held[len(line):], l.first+1
			continue
		}
		if l.given > MaxMessageBytes {
			return 0, errLongRow
		}
		l.given += len(line)
		return copy(into, line), nil
	}
}

// fetch holds one more line, or as much of it as shows that it is too long.
func (l *csvLines) fetch() error {
	start := len(l.held)
	for {
		part, err := l.text.ReadSlice(l.end)
		if len(l.held)-start <= MaxMessageBytes+csvSampleBytes {
			l.held = append(l.held, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err == nil:
			l.held[len(l.held)-1] = '\n'
		case !errors.Is(err, io.EOF):
			l.err = err
			return err
		case len(l.held) == start:
			return io.EOF
		}
		// Files joined end to end have a byte-order mark in the middle too.
		if start == 0 && len(l.held) > len(utf8BOM) {
			l.held = bytes.TrimPrefix(l.held, utf8BOM)
		}
		return nil
	}
}

func (l *csvLines) forget() {
	l.first += bytes.Count(l.held[:l.given], []byte("\n"))
	l.held, l.given = l.held[l.given:], 0
}

// keepFirst takes back every line of the row but its first.
func (l *csvLines) keepFirst() {
	if l.given = bytes.IndexByte(l.held, '\n') + 1; l.given == 0 {
		l.given = len(l.held)
	}
}
