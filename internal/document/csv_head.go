package document

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

// CSVHead is the header of a CSV file, to put above rows that have been parted from it.
type CSVHead struct {
	table   *csvTable
	charset string
}

// ReadCSVHead returns nil for a file with nothing in it.
func ReadCSVHead(source io.Reader, known CSV) (*CSVHead, error) {
	table, _, err := openCSV(source, known)
	if table == nil {
		return nil, err
	}
	return &CSVHead{table, known.Charset}, nil
}

// Text is the header as one line of UTF-8, with its end.
func (h *CSVHead) Text() []byte {
	dialect, cells := h.table.dialect, slices.Clone(h.table.headings)
	for i, cell := range cells {
		if strings.ContainsAny(cell, "\"\r\n"+CSVDelimiters+string(dialect.delimiter)) {
			cells[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
	}
	separator := string(dialect.delimiter)
	if dialect.spaced {
		separator += " "
	}
	return []byte(strings.Join(cells, separator) + "\n")
}

// Encoded is [CSVHead.Text] in the file's charset.
func (h *CSVHead) Encoded() ([]byte, error) {
	charset, err := lookUpCharset(h.charset)
	if err != nil {
		return nil, err
	}
	return charset.NewEncoder().Bytes(append(bytes.TrimSuffix(h.Text(), []byte("\n")), h.table.dialect.lineEnd))
}

// Heads reports whether another file is more rows of this table, with no header of its own:
// its first row has as many values, and none of its first rows holds a column's name.
func (h *CSVHead) Heads(other io.Reader) (bool, error) {
	sample, err := io.ReadAll(io.LimitReader(other, csvSampleBytes))
	rows, names := sampleRows(sample, h.table.dialect, 0), newSpellings(CSV{Names: h.table.headings})
	if err != nil || len(rows) == 0 || len(rows[0].cells) != len(h.table.headings) {
		return false, err
	}
	return !slices.ContainsFunc(rows, func(row csvRow) bool { return names.count(row.cells) > 0 }), nil
}
