package document

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"
)

// spellings holds the names that a reader expects, by their folded form.
type spellings map[string][]string

func newSpellings(known CSV) spellings {
	names := spellings{}
	for _, name := range slices.Concat(known.Columns, known.Names) {
		names[foldHeading(name)] = append(names[foldHeading(name)], name)
	}
	delete(names, "")
	return names
}

// foldHeading makes "Order Nr", "ORDER_NR" and "orderNr" the same.
func foldHeading(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFC.String(tidyHeading(heading)))
}

func tidyHeading(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' })
}

func (s spellings) count(cells []string) (known int) {
	for _, cell := range cells {
		if s[foldHeading(cell)] != nil {
			known++
		}
	}
	return known
}

// spell leaves a heading alone if it is expected as it is, or if another column has the expected spelling.
func (s spellings) spell(heading string, written map[string]bool) string {
	expected := s[foldHeading(heading)]
	if expected == nil || slices.Contains(expected, heading) || written[expected[0]] {
		return heading
	}
	return expected[0]
}

var numeral = regexp.MustCompile(`^[-+]?[0-9][0-9.,:/-]*$`)

func newTable(layout csvLayout, known CSV, names spellings) (*csvTable, error) {
	header := layout.header
	if header.fault != nil {
		return nil, header.fault
	}
	if line := layout.likelierHeader(); line > 0 {
		return nil, malformed(header.line, "this may be a title above a header on line %d, which has text where the rows below have numbers; remove the title, or list the columns in the flow's csv.columns", line)
	}
	table := &csvTable{dialect: layout.dialect, line: header.line}
	written := map[string]bool{}
	for _, cell := range header.cells {
		table.headings = append(table.headings, tidyHeading(cell))
		written[tidyHeading(cell)] = true
	}
	columns := map[string]int{}
	for i, heading := range table.headings {
		if heading == "" {
			continue
		}
		if layout.known == 0 && numeral.MatchString(heading) {
			return nil, malformed(header.line, "this row holds %.40q, so it looks like data, not a header; start the file with a row of column names or, if this is one, list them in the flow's csv.columns", heading)
		}
		name := names.spell(heading, written)
		if earlier := columns[name]; earlier > 0 {
			return nil, malformed(header.line, "columns %d and %d are both named %.100q, so its value is ambiguous; rename one of them", earlier, i+1, name)
		}
		columns[name] = i + 1
		key, err := jsontext.AppendQuote(nil, name)
		if err != nil {
			return nil, notUTF8(header.line)
		}
		table.keys = append(append(table.keys, make([][]byte, i-len(table.keys))...), append(key, ':'))
	}
	if known.PassedOn && known.Columns == nil {
		if err := table.checkSpelling(names, written); err != nil {
			return nil, err
		}
	}
	for _, name := range known.Columns {
		if columns[name] == 0 {
			return nil, malformed(header.line, "the header has no column %q, only %.300s; add it, or correct the flow's csv.columns",
				name, strings.Join(table.headings, ", "))
		}
	}
	for _, name := range known.Copied {
		if columns[name] == 0 {
			return nil, malformed(header.line, "the flow reads the column %q, and the header has only %.300s; add it or, if it may be missing, list the others in the flow's csv.columns",
				name, strings.Join(table.headings, ", "))
		}
	}
	return table, nil
}

// likelierHeader gives the line of the first row, if that may be the header and nothing known says which is; or zero.
func (l csvLayout) likelierHeader() int {
	if l.known > 0 || len(l.below) < 3 || len(l.below[0].cells) < 2 {
		return 0
	}
	next := l.below[0]
	if slices.ContainsFunc(next.cells, func(cell string) bool { return !isFilled(cell) || amount.MatchString(cell) }) {
		return 0
	}
	for column := range next.cells {
		if !slices.ContainsFunc(l.below[1:], func(row csvRow) bool { return column >= len(row.cells) || !amount.MatchString(row.cells[column]) }) {
			return next.line
		}
	}
	return 0
}

// checkSpelling refuses a header that is spelt otherwise than expected, unless all of it can be put right.
func (t *csvTable) checkSpelling(names spellings, written map[string]bool) error {
	other := slices.IndexFunc(t.headings, func(heading string) bool { return names.spell(heading, written) != heading })
	unknown := slices.IndexFunc(t.headings, func(heading string) bool { return heading != "" && names[foldHeading(heading)] == nil })
	if other < 0 || unknown < 0 {
		return nil
	}
	return malformed(t.line, "the header has %.100q where the flow reads %q, so %.100q may be spelt otherwise than the backend expects too; correct the header, or list every column in the flow's csv.columns",
		t.headings[other], names.spell(t.headings[other], written), t.headings[unknown])
}
