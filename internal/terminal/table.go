package terminal

import (
	"cmp"
	"io"
	"strings"

	"github.com/rivo/uniseg"
)

const (
	gutter = "  "
	// maxAligned keeps one long value from pushing every other row off the screen.
	maxAligned = 48
	minLast    = 30
)

// Table aligns columns. It can be written in instalments, under one header.
type Table struct {
	// Width, unless it is 0, is where the last column wraps.
	Width int

	out    io.Writer
	rows   [][]string
	widths []int
}

// NewTable starts a table that fits out.
func NewTable(out io.Writer, header ...string) *Table {
	t := &Table{Width: Width(out), out: out, widths: make([]int, len(header))}
	t.Add(header...)
	return t
}

// Add adds a row. An empty cell shows as a dash, so that scripts can count columns.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = cmp.Or(Line(cell), "-")
		t.widths[i] = max(t.widths[i], min(uniseg.StringWidth(row[i]), maxAligned))
	}
	t.rows = append(t.rows, row)
}

// Flush writes the rows added since the last time.
func (t *Table) Flush() error {
	var text strings.Builder
	for _, row := range t.rows {
		last, indent := len(row)-1, 0
		for i, cell := range row[:last] {
			text.WriteString(cell + strings.Repeat(" ", max(t.widths[i]-uniseg.StringWidth(cell), 0)) + gutter)
			indent += t.widths[i] + len(gutter)
		}
		if room := t.Width - indent; room >= minLast {
			row[last] = strings.Join(wrap(row[last], room), "\n"+strings.Repeat(" ", indent))
		}
		text.WriteString(row[last] + "\n")
	}
	t.rows = nil
	_, err := io.WriteString(t.out, text.String())
	return err
}

func wrap(text string, width int) (lines []string) {
	used := 0
	for word := range strings.SplitSeq(text, " ") {
		cells := uniseg.StringWidth(word)
		if lines == nil || used+1+cells > width {
			lines, used = append(lines, word), cells
			continue
		}
		lines[len(lines)-1] += " " + word
		used += 1 + cells
	}
	return lines
}
