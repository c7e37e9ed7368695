package document

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// CSV is what is known of a CSV file before it is read. Nothing has to be.
type CSV struct {
	// Charset is that of a file without a byte-order mark. The default is UTF-8.
	Charset string
	// Delimiter is found from the file when it is zero.
	Delimiter rune
	// Columns must be in the header, and Names may be. A heading that differs from
	// one of either only in case or spacing gets its spelling.
	Columns, Names []string
	// Copied are those of Names that would reach a backend as null if the header lacked them.
	Copied []string
	// PassedOn means that rows are used whole, so the spelling of every column matters.
	PassedOn bool
	// KeepTotals is for a map, in which "total" is a key like any other.
	KeepTotals bool
}

// RowError refuses one row of a CSV file. The rows after it can still be read.
type RowError struct {
	Cause *Error
	// Raw is the row's text without its line end, cut at MaxMessageBytes.
	Raw []byte
}

func (e *RowError) Error() string { return e.Cause.Error() }

func (e *RowError) Unwrap() error { return e.Cause }

// ReadCSV yields each row as a JSON object of strings, keyed by the header, and holds one row in memory.
// It goes on after a *RowError. Any other error is the last: an *Error if the file as a whole
// cannot be understood, else that of source.
func ReadCSV(source io.Reader, known CSV) iter.Seq2[*Document, error] {
	return func(yield func(*Document, error) bool) {
		table, rows, err := openCSV(source, known)
		if err != nil {
			yield(nil, err)
			return
		}
		for first := true; table != nil; {
			row, err := rows.next()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(nil, err)
				}
				return
			}
			if row.line <= table.line || table.isHeader(row) {
				continue
			}
			doc, fault := table.message(row)
			// A row that is alone under its header, as in a retry from the inbox, sums up nothing.
			if fault == nil && !first && !known.KeepTotals && isTotals(row.cells) {
				doc, fault = nil, malformed(row.line, "this looks like a row of totals, not data; remove it or, if it is data, send it on its own under the header")
			}
			if first = false; fault != nil {
				err = &RowError{Cause: fault, Raw: rows.raw()}
			}
			if !yield(doc, err) {
				return
			}
		}
	}
}

// openCSV returns no table for a file with nothing in it.
func openCSV(source io.Reader, known CSV) (*csvTable, *csvRows, error) {
	charset, err := lookUpCharset(known.Charset)
	if err != nil {
		return nil, nil, err
	}
	text := bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(charset.NewDecoder())), csvSampleBytes)
	sample, err := text.Peek(csvSampleBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	table, err := findTable(sample, known)
	if table == nil {
		return nil, nil, err
	}
	return table, newCSVRows(text, table.dialect), nil
}

// csvTable is a file's header, and how its rows are written.
type csvTable struct {
	dialect  csvDialect
	line     int
	headings []string
	keys     [][]byte // each heading as JSON, with its colon; nil for a column without one
}

// isHeader recognises the header where files were joined end to end.
func (t *csvTable) isHeader(row csvRow) bool {
	return len(t.headings) > 1 && slices.EqualFunc(row.cells, t.headings, func(cell, heading string) bool { return tidyHeading(cell) == heading })
}

var (
	totalsLabel = regexp.MustCompile(`^(?i)\s*((grand |sub-?)?totals?|sum)\s*:?\s*$`)
	amount      = regexp.MustCompile(`^\PL*[0-9]\PL*$`)
)

// isTotals recognises a label such as "Total" that is followed by amounts and nothing else.
func isTotals(cells []string) bool {
	label := slices.IndexFunc(cells, isFilled)
	if len(cells[label]) > len(" grand totals : ") || !totalsLabel.MatchString(cells[label]) {
		return false
	}
	rest := cells[label+1:]
	return slices.ContainsFunc(rest, isFilled) && !slices.ContainsFunc(rest, func(cell string) bool { return isFilled(cell) && !amount.MatchString(cell) })
}

func (t *csvTable) message(row csvRow) (*Document, *Error) {
	if row.fault != nil {
		return nil, row.fault
	}
	if len(row.cells) < len(t.keys) {
		return nil, t.misfit(row, "add the missing ones, even if empty, and check that the file was not cut off")
	}
	text := append(make([]byte, 0, t.size(row)), '{')
	for i, cell := range row.cells {
		switch {
		case i < len(t.keys) && t.keys[i] != nil:
			if len(text) > 1 {
				text = append(text, ',')
			}
			var err error
			if text, err = jsontext.AppendQuote(append(text, t.keys[i]...), cell); err != nil {
				return nil, notUTF8(row.line)
			}
		case strings.TrimSpace(cell) == "":
		case i < len(t.headings):
			return nil, malformed(row.line, "column %d holds a value, but has no name in the header on line %d; name the column or, if that line is a title, remove it", i+1, t.line)
		default:
			return nil, t.misfit(row, fmt.Sprintf("put double quotes around a value that holds %q or, if that line is a title, remove it", t.dialect.delimiter))
		}
	}
	doc, err := readJSON(jsonType, append(text, '}'), row.line, jsonFormat)
	fault, _ := errors.AsType[*Error](err)
	return doc, fault
}

// size is that of the row as JSON, if nothing in it needs escaping.
func (t *csvTable) size(row csvRow) int {
	size := len("{}")
	for i, key := range t.keys {
		size += len(key) + len(row.cells[i]) + len(`"",`)
	}
	return size
}

func (t *csvTable) misfit(row csvRow, fix string) *Error {
	return malformed(row.line, "the header on line %d and this row differ in their number of values (%d and %d); %s", t.line, len(t.keys), len(row.cells), fix)
}

func notUTF8(line int) *Error {
	return malformed(line, "the text is not UTF-8; save the file as CSV UTF-8, or name its charset (such as windows-1252) in the flow's csv.charset or in the Content-Type")
}
