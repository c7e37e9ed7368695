// Package terminal writes for people: text that cannot steer a terminal, tables and progress bars.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// Line makes text safe to print on one line. What could move the cursor or
// reorder the line is written as JSON would escape it, so compact JSON keeps its meaning.
func Line(text string) string {
	var safe strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			safe.WriteString(`\n`)
		case r == '\t':
			safe.WriteString(`\t`)
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Block makes text of several lines safe to print. Each is indented, so that none can pass for the program's own.
func Block(indent, text string) string {
	var safe strings.Builder
	for line := range strings.Lines(text) {
		safe.WriteString(indent + Line(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")) + "\n")
	}
	return safe.String()
}

// Say prints one line, whatever its arguments hold.
func Say(out io.Writer, format string, args ...any) {
	fmt.Fprintln(out, Line(fmt.Sprintf(format, args...)))
}

// Abridge cuts text to a width in cells.
func Abridge(text string, width int) string {
	used := 0
	for clusters := uniseg.NewGraphemes(text); clusters.Next(); {
		start, end := clusters.Positions()
		if used += clusters.Width(); used > width || (used == width && end < len(text)) {
			return text[:start] + "…"
		}
	}
	return text
}

// Count writes a number with its noun.
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// Width is that of the terminal behind out, or 0 if there is none.
func Width(out io.Writer) int {
	if file, ok := out.(*os.File); ok {
		width, _, _ := term.GetSize(int(file.Fd())) // it fails on anything but a terminal
		return max(width, 0)
	}
	return 0
}

// Clear empties the screen, or elsewhere leaves a blank line.
func Clear(out io.Writer) {
	if Width(out) > 0 {
		fmt.Fprint(out, "\x1b[H\x1b[2J")
	} else {
		fmt.Fprintln(out)
	}
}
