package sources

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"path"
	"strings"
	"unicode/utf8"

	"millrace/domain"
	"millrace/handlers/intake"
	"millrace/internal/config"
	"millrace/internal/document"
)

func formatOf(name string) config.FileFormat {
	return map[string]config.FileFormat{
		".csv": config.FileCSV, ".tsv": config.FileCSV, ".ndjson": config.FileNDJSON, ".jsonl": config.FileNDJSON,
		".json": config.FileJSON, ".xml": config.FileXML,
	}[strings.ToLower(path.Ext(name))]
}

var contentTypes = map[config.FileFormat]string{
	config.FileCSV: "text/csv", config.FileNDJSON: "application/x-ndjson", config.FileJSON: domain.JSONContent, config.FileXML: "application/xml",
}

// byLines reports whether a format's records can be read without those after them.
func byLines(format config.FileFormat) bool {
	return format == config.FileCSV || format == config.FileNDJSON
}

// examine reads JSON or XML through before any of it is taken. Nothing past a fault in
// its syntax can be read, and the corrected file would bring what came before it again.
func (f *folder) examine(file *file) error {
	if !byLines(file.format) {
		for _, err := range f.records(file, nil) {
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// records cuts a file up. An error is the last. A header is for CSV that has none of its own.
func (f *folder) records(file *file, header *document.CSVHead) iter.Seq2[Record, error] {
	switch {
	case file.size == 0:
		return func(func(Record, error) bool) {}
	case file.format == config.FileCSV:
		return csvRecords(file, f.Flow.CSV, header)
	case file.format == config.FileNDJSON:
		return recordsOf(document.Lines(file.whole()), domain.JSONContent)
	case file.format == config.FileJSON: // a flow that splits its documents expects them whole
		return recordsOf(document.JSONParts(file.whole(), f.Element, f.Flow.Split == nil), domain.JSONContent)
	case file.format == config.FileXML && f.Element != "":
		return recordsOf(document.XMLParts(file.whole(), f.Element), contentTypes[file.format])
	default:
		return func(yield func(Record, error) bool) { yield(file.onlyRecord()) }
	}
}

func recordsOf(parts iter.Seq2[document.Part, error], contentType string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for part, err := range parts {
			if !yield(Record{Line: part.Line, ContentType: contentType, Body: part.Bytes}, err) {
				return
			}
		}
	}
}

func (f *file) onlyRecord() (Record, error) {
	switch {
	case f.format == "":
		return Record{}, errors.New("the name ends in none of .csv, .tsv, .ndjson, .jsonl, .json and .xml; rename the file, or set the source's format or match")
	case f.size > document.MaxMessageBytes:
		return Record{}, errors.New("the file is over the limit of 16 MiB for one message; name its records with the source's element")
	}
	record := f.asRecord()
	for _, err := range document.Read(record.ContentType, record.Body, nil) {
		return record, err
	}
	return record, nil
}

// asRecord is the whole file. One that is too large is left to the archive, since a retry must not take a part for the whole.
func (f *file) asRecord() Record {
	record := Record{Place: f.name, ContentType: contentTypes[f.format]}
	if f.size <= document.MaxMessageBytes {
		record.Body, _ = io.ReadAll(f.whole()) // a failure is kept in broken
	}
	return record
}

// refusal is the inbox entry for a file that cannot be understood. It can be retried only where intake would cut it up as the source does.
func (f *folder) refusal(file *file, key string, fault error) Record {
	record := file.asRecord()
	record.Key, record.Fault = key, fault
	isArray := file.format == config.FileJSON && f.Flow.Split == nil && bytes.HasPrefix(bytes.TrimLeft(record.Body, "\uFEFF \t\r\n"), []byte("["))
	if record.Body == nil || file.format == "" || isArray || (f.Element != "" && !byLines(file.format)) {
		record.ContentType = intake.WholeFile
	}
	return record
}

// csvRecords keeps the header with a row that cannot be read, so that it can be corrected and retried.
func csvRecords(file *file, known document.CSV, header *document.CSVHead) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		text, added := file.whole(), 0
		if header != nil {
			encoded, err := header.Encoded()
			if err != nil {
				yield(Record{}, err)
				return
			}
			text, added = io.MultiReader(bytes.NewReader(encoded), text), 1
		}
		for row, err := range document.ReadCSV(text, known) {
			var record Record
			refused, ofOneRow := errors.AsType[*document.RowError](err)
			if ofOneRow && header == nil {
				header, err = document.ReadCSVHead(file.whole(), known)
			}
			switch {
			case ofOneRow && header != nil:
				record = Record{Line: refused.Cause.Line - added, ContentType: "text/csv", Body: append(header.Text(), refused.Raw...), Fault: errors.New(refused.Cause.Detail)}
				if err = nil; utf8.Valid(record.Body) {
					record.ContentType += "; charset=utf-8"
				}
			case err == nil:
				record = Record{Line: row.Line - added, Body: row.Bytes, parsed: row}
				row.Line = 1 // as within the record
			}
			if !yield(record, err) {
				return
			}
		}
	}
}
