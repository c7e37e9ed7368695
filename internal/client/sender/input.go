package sender

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"os"
	"path/filepath"
	"strings"

	"millrace/internal/document"
)

// StandardInput is the file name that stands for it.
const StandardInput = "-"

const ndjsonType = "application/x-ndjson"

// Types maps extensions, which are also the short names of --type, to content types.
var Types = map[string]string{"json": "application/json", "ndjson": ndjsonType, "jsonl": ndjsonType, "xml": "application/xml", "csv": "text/csv", "tsv": "text/csv"}

// Input is a file of documents.
type Input struct {
	Name        string
	ContentType string
	// Size is 0 for a stream.
	Size int64
	Open func() (io.ReadCloser, error)
}

// FileInput looks at a file without reading it. Its type is the one chosen, else its extension's; standard input is NDJSON.
func FileInput(ctx context.Context, name, chosen string, stdin io.Reader) (Input, error) {
	input := Input{Name: name, Open: func() (io.ReadCloser, error) { return os.Open(name) }}
	kind := strings.TrimPrefix(filepath.Ext(name), ".")
	if name == StandardInput {
		input.Name, kind = "stdin", "ndjson"
		input.Open = func() (io.ReadCloser, error) { return interruptible(ctx, stdin), nil }
	} else {
		info, err := os.Stat(name)
		if missing, ok := errors.AsType[*fs.PathError](err); ok {
			return input, fmt.Errorf("%s: %w", name, missing.Err)
		} else if info.IsDir() {
			return input, fmt.Errorf("%s is a folder: name its files, as in %s", name, filepath.Join(name, "*"))
		} else if info.Mode().IsRegular() {
			input.Size = info.Size()
		}
	}
	if input.ContentType = Types[strings.ToLower(cmp.Or(chosen, kind))]; strings.Contains(chosen, "/") {
		input.ContentType = chosen
	}
	if _, _, err := mime.ParseMediaType(input.ContentType); err != nil {
		return input, fmt.Errorf("%s: cannot tell its type: pass --type json, ndjson, xml or csv, or a content type", input.Name)
	}
	return input, nil
}

func (in Input) byLine() bool {
	mediaType, _, _ := mime.ParseMediaType(in.ContentType) // FileInput has checked it
	return strings.HasSuffix(mediaType, "ndjson")
}

// Whole reads an input that must fit one request.
func (in Input) Whole() ([]byte, error) {
	file, err := in.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	body, err := io.ReadAll(io.LimitReader(file, document.MaxRequestBytes+1))
	if len(body) > document.MaxRequestBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB: divide it, or send its messages as NDJSON", document.MaxRequestBytes>>20)
	}
	return body, err
}

// interruptible ends a read when ctx does, which a terminal or an idle pipe would not.
func interruptible(ctx context.Context, stream io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		// Hiding the stream's own WriteTo makes the copy use this buffer, and so gives large parts.
		_, err := io.CopyBuffer(writer, struct{ io.Reader }{stream}, make([]byte, partBytes))
		writer.CloseWithError(err)
	}()
	return reader
}
