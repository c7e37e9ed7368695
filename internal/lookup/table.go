// Package lookup reads value maps from files and from rows.
package lookup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"millrace/domain"
	"millrace/internal/document"
)

// Table holds JSON values by key. It is never changed once it is read.
type Table map[string]json.RawMessage

// Layout says how rows become a table.
type Layout struct {
	Key   string
	Value string // empty for the whole row
	CSV   document.CSV
}

// ReadFile reads a .json file, which holds an object or an array of rows; or else CSV.
func (l Layout) ReadFile(path string) (Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // without the path, which callers name
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, document.MaxMessageBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(content) > document.MaxMessageBytes:
		return nil, fmt.Errorf("it is over %d MiB", document.MaxMessageBytes>>20)
	case strings.EqualFold(filepath.Ext(path), ".json"):
		return l.ReadJSON(content)
	}
	known := l.CSV
	known.Columns = slices.Clone(known.Columns)
	for _, column := range []string{l.Key, l.Value} {
		if column != "" && !slices.Contains(known.Columns, column) {
			known.Columns = append(known.Columns, column)
		}
	}
	return l.fromRows(document.ReadCSV(bytes.NewReader(content), known), "line")
}

// ReadJSON reads an array of rows, or an object that is the table itself.
func (l Layout) ReadJSON(content []byte) (Table, error) {
	var whole []byte
	for read, err := range document.Read(domain.JSONContent, content, nil) {
		if err != nil {
			return nil, err
		}
		whole, _ = read.RawJSON()
	}
	var (
		table Table
		rows  []json.RawMessage
	)
	if json.Unmarshal(whole, &table) == nil && table != nil {
		if l.Key != "" || l.Value != "" {
			return nil, errors.New("it is an object, so key and value do not apply")
		}
		return table, nil
	}
	if json.Unmarshal(whole, &rows) != nil || rows == nil {
		return nil, errors.New("it is neither an object nor an array of rows")
	}
	return l.fromRows(func(yield func(*document.Document, error) bool) {
		for i, row := range rows {
			if !yield(&document.Document{Bytes: row, Line: i + 1}, nil) {
				return
			}
		}
	}, "row")
}

func (l Layout) fromRows(rows iter.Seq2[*document.Document, error], unit string) (Table, error) {
	if l.Key == "" {
		return nil, errors.New("it holds rows, and key does not name a column")
	}
	table := Table{}
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		if err := l.add(table, row.Bytes); err != nil {
			return nil, fmt.Errorf("%s %d %w", unit, row.Line, err)
		}
	}
	return table, nil
}

// add quotes no value in its errors, as they are shown to everyone whose message waits.
func (l Layout) add(table Table, row []byte) error {
	var columns map[string]json.RawMessage
	if json.Unmarshal(row, &columns) != nil {
		return errors.New("is not an object")
	}
	for _, name := range []string{l.Key, l.Value} {
		if name != "" && columns[name] == nil {
			return fmt.Errorf("has no column %q, only %s", name, strings.Join(slices.Sorted(maps.Keys(columns)), ", "))
		}
	}
	key := string(columns[l.Key])
	switch key[0] {
	case 'n': // nothing can ask for null
		return nil
	case '"':
		_ = json.Unmarshal(columns[l.Key], &key) // it has just been read as JSON
	case '{', '[', 't', 'f':
		return errors.New("has a key that is not text or a number")
	}
	value := columns[l.Value]
	if l.Value == "" {
		value = bytes.Clone(row)
	}
	if earlier, taken := table[key]; taken && !bytes.Equal(earlier, value) {
		return errors.New("repeats an earlier key, with another value")
	}
	table[key] = value
	return nil
}
