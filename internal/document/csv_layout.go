package document

import (
	"bufio"
	"bytes"
	"cmp"
	"regexp"
	"slices"
)

// The header is looked for in this much of a file.
const (
	csvSampleBytes = 64 << 10
	csvSampleRows  = 50
)

// CSVDelimiters are those that are found without being named.
const CSVDelimiters = ",;\t|"

// separatorLine is how Excel is told a file's delimiter.
var separatorLine = regexp.MustCompile(`^(?i)"?sep=([^"\r\n\x00\x{FFFD}])"?[,;\t ]*[\r\n]`)

// csvLayout is one way to read the top of a file.
type csvLayout struct {
	dialect csvDialect
	header  csvRow
	below   []csvRow
	// titled is set if there is text above the header.
	titled bool
	// known counts the headings that the reader expects.
	known int
	// Of the rows below the header, fitting have as many values.
	rows, fitting int
}

func findTable(sample []byte, known CSV) (*csvTable, error) {
	if bytes.HasPrefix(sample, []byte("PK\x03\x04")) || 4*bytes.Count(sample, []byte{0}) > len(sample) {
		return nil, malformed(1, "this is not CSV text: it may be a workbook, an archive, or UTF-16 without a byte-order mark; save it as CSV UTF-8")
	}
	dialect, delimiters, skip := csvDialect{lineEnd: '\n'}, []rune(CSVDelimiters), 0
	if end := bytes.IndexAny(sample, "\r\n"); end >= 0 && sample[end] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(sample[end:], "\r"), []byte("\n")) {
		dialect.lineEnd = '\r'
	}
	if named := separatorLine.FindSubmatch(sample); named != nil {
		delimiters, skip = bytes.Runes(named[1]), 1
	} else if known.Delimiter != 0 {
		delimiters = []rune{known.Delimiter}
	}
	names := newSpellings(known)
	var layouts []csvLayout
	for _, dialect.delimiter = range delimiters {
		if layout, found := layOut(sample, dialect, skip, names); found {
			layouts = append(layouts, layout)
		}
	}
	if len(layouts) == 0 {
		if len(sample) == csvSampleBytes {
			return nil, malformed(1, "there is no header in the first 64 KiB; start the file with a row of column names")
		}
		return nil, nil
	}
	layout, err := chooseLayout(layouts)
	if err != nil {
		return nil, err
	}
	return newTable(layout, known, names)
}

func sampleRows(sample []byte, dialect csvDialect, skip int) []csvRow {
	if len(sample) == csvSampleBytes {
		sample = sample[:bytes.LastIndexByte(sample, dialect.lineEnd)+1]
	}
	var rows []csvRow
	for reader := newCSVRows(bufio.NewReader(bytes.NewReader(sample)), dialect); len(rows) < csvSampleRows; {
		row, err := reader.next()
		if err != nil {
			break
		}
		if row.line > skip {
			row.cells = slices.Clone(row.cells)
			rows = append(rows, row)
		}
	}
	return rows
}

func layOut(sample []byte, dialect csvDialect, skip int, names spellings) (csvLayout, bool) {
	// The parser would take the tab before an empty value for such a space.
	dialect.spaced = dialect.delimiter != '\t' && dialect.delimiter != ' '
	rows := sampleRows(sample, dialect, skip)
	if len(rows) == 0 {
		return csvLayout{}, false
	}
	at := findHeader(rows, names)
	layout := csvLayout{dialect: dialect, header: rows[at], below: rows[at+1:], titled: at > 0, known: names.count(rows[at].cells), rows: len(rows) - at - 1}
	for _, row := range rows[at+1:] {
		if len(row.cells) == len(layout.header.cells) {
			layout.fitting++
		}
	}
	layout.dialect.spaced = dialect.spaced && isSpaced(sample, dialect, layout.header.line)
	return layout, true
}

// isSpaced reports whether a space follows every delimiter of the header. Elsewhere, spaces belong to the values.
func isSpaced(sample []byte, dialect csvDialect, line int) bool {
	header := bytes.TrimSpace(bytes.SplitN(sample, []byte{dialect.lineEnd}, line+1)[line-1])
	spaced := bytes.Count(header, []byte(string(dialect.delimiter)+" "))
	return spaced > 0 && spaced == bytes.Count(header, []byte(string(dialect.delimiter)))
}

// findHeader passes over a row only where it is plainly a title, since a row that is passed over is lost.
func findHeader(rows []csvRow, names spellings) int {
	best, bestKnown, widest := -1, 0, 0
	for i, row := range rows {
		known, width := names.count(row.cells), countFilled(row.cells)
		if known > bestKnown && (width > widest || known == width) {
			best, bestKnown = i, known
		}
		widest = max(widest, width)
	}
	if best >= 0 {
		return best
	}
	return max(0, slices.IndexFunc(rows, func(row csvRow) bool { return row.fault != nil || countFilled(row.cells) > 1 }))
}

func countFilled(cells []string) (count int) {
	for _, cell := range cells {
		if isFilled(cell) {
			count++
		}
	}
	return count
}

// The grades of a layout, from the least likely.
const (
	brokenHeader = iota
	strayDelimiter
	oneColumn
	fewRowsFit
	mostRowsFit
)

func (l csvLayout) grade() int {
	switch {
	case l.header.fault != nil:
		return brokenHeader
	case len(l.header.cells) == 1:
		return oneColumn
	case 2*l.fitting > l.rows, l.rows == 0 && !l.titled:
		return mostRowsFit
	case l.titled:
		return strayDelimiter
	}
	return fewRowsFit
}

// chooseLayout refuses to guess between two delimiters that both make a table of the file.
func chooseLayout(layouts []csvLayout) (csvLayout, error) {
	rank := func(a, b csvLayout) int { return cmp.Or(b.known-a.known, b.grade()-a.grade()) }
	slices.SortStableFunc(layouts, func(a, b csvLayout) int {
		return cmp.Or(rank(a, b), a.header.line-b.header.line, b.fitting-a.fitting)
	})
	best := layouts[0]
	if len(layouts) == 1 || best.grade() != mostRowsFit || rank(best, layouts[1]) != 0 {
		return best, nil
	}
	rival := layouts[1]
	if best.fitting == best.rows && (best.header.line < rival.header.line || rival.fitting < rival.rows) {
		return best, nil
	}
	return best, malformed(best.header.line, "both %q and %q could be the delimiter; name it in the flow's csv.delimiter, or in a first line such as sep=;",
		best.dialect.delimiter, rival.dialect.delimiter)
}
