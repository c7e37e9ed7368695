package terminal

import (
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	barCells       = 24
	redrawInterval = 200 * time.Millisecond
	eraseLine      = "\r\x1b[K"
)

// Progress is a bar that appears once work has taken a moment, and only on a terminal.
type Progress struct {
	out     io.Writer
	drawnAt time.Time
	visible bool
}

// NewProgress draws nothing yet.
func NewProgress(out io.Writer) *Progress { return &Progress{out: out, drawnAt: time.Now()} }

// Show says how far the work has got. With a total of 0, only the note is shown.
func (p *Progress) Show(done, total int64, note string) {
	if time.Since(p.drawnAt) < redrawInterval {
		return
	}
	p.drawnAt = time.Now()
	width := Width(p.out)
	if width == 0 {
		return
	}
	if total > 0 {
		done = min(max(done, 0), total)
		filled := int(done * barCells / total)
		note = fmt.Sprintf("[%s%s] %3d%%  %s", strings.Repeat("#", filled), strings.Repeat("-", barCells-filled), done*100/total, note)
	}
	fmt.Fprint(p.out, eraseLine+Abridge(Line(note), width-1))
	p.visible = true
}

// Hide makes way for other output, until the next Show.
func (p *Progress) Hide() {
	if p.visible {
		fmt.Fprint(p.out, eraseLine)
		p.visible = false
	}
}
