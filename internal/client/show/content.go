// Package show puts the hub's answers into words and tables.
package show

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"millrace/internal/client"
	"millrace/internal/terminal"
	"millrace/internal/wire"
)

// JSON prints one of the hub's answers, which are compact, on one line.
func JSON(out io.Writer, text []byte) { terminal.Say(out, "%s", bytes.TrimSpace(text)) }

// Value prints a value as one line of JSON.
func Value[T any](out io.Writer, value T) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("a %T cannot be written as JSON: %v", value, err))
	}
	JSON(out, text.Bytes())
}

// excerptCells is how much of a body is shown unless all of it is asked for.
const excerptCells = 160

// Bodies prints documents, requests and replies under a line that introduces them.
type Bodies struct {
	Out    io.Writer
	Indent string
	Full   bool
}

// Content prints a body after a label: the start of it, or in full and laid out.
func (b Bodies) Content(label string, content *wire.Content) {
	body := client.BytesOf(content)
	switch {
	case len(body) == 0:
		terminal.Say(b.Out, "%s%s", b.Indent, label)
	case b.Full:
		terminal.Say(b.Out, "%s%s", b.Indent, label)
		fmt.Fprint(b.Out, terminal.Block(b.Indent+"  ", string(LaidOut(body))))
	default:
		start := bytes.Join(bytes.Fields(body[:min(len(body), 16*excerptCells)]), []byte(" "))
		terminal.Say(b.Out, "%s%s %s", b.Indent, label, terminal.Abridge(terminal.Line(string(start)), excerptCells))
	}
}

// Request prints a call.
func (b Bodies) Request(request *wire.Request) {
	label := fmt.Sprintf("%s %s", request.Method, cmp.Or(request.Path, "/"))
	if request.Kind != "" {
		b.otherKind(request)
		return
	}
	if !b.Full {
		b.Content(label, &request.Content)
		return
	}
	terminal.Say(b.Out, "%s%s", b.Indent, label)
	headers := map[string]string{"Content-Type": request.ContentType, "Idempotency-Key": request.Key}
	maps.Copy(headers, request.Headers)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if headers[name] != "" {
			terminal.Say(b.Out, "%s%s: %s", b.Indent, name, headers[name])
		}
	}
	if request.Repeat {
		terminal.Say(b.Out, "%s  (the same body as before)", b.Indent)
	}
	fmt.Fprint(b.Out, terminal.Block(b.Indent+"  ", string(LaidOut(client.BytesOf(&request.Content)))))
}

// otherKind prints a call that is not HTTP.
func (b Bodies) otherKind(request *wire.Request) {
	lines := []string{request.Method}
	for _, named := range []map[string]string{request.Fields, request.Headers} {
		for _, name := range slices.Sorted(maps.Keys(named)) {
			lines = append(lines, name+": "+strings.Join(strings.Fields(named[name]), " "))
		}
	}
	if !b.Full {
		b.Content(terminal.Abridge(strings.Join(lines, " "), excerptCells), &request.Content)
		return
	}
	for _, line := range lines {
		terminal.Say(b.Out, "%s%s", b.Indent, line)
	}
	if request.Repeat {
		terminal.Say(b.Out, "%s(the same as before)", b.Indent)
	}
	b.Content("idempotency key: "+request.Key, &request.Content)
}

// LaidOut indents JSON, with every digit as it is. Anything else is left alone.
func LaidOut(body []byte) []byte {
	var text bytes.Buffer
	if json.Indent(&text, bytes.TrimSpace(body), "", "  ") != nil {
		return body
	}
	return append(text.Bytes(), '\n')
}
