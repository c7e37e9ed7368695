package config

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"millrace/internal/document"
	"millrace/internal/expr"
)

// decodeCSV reads what a flow says of CSV, and adds what its expressions show.
func decodeCSV(f field, flow *Flow) document.CSV {
	f.section("columns", "delimiter", "charset")
	known := document.CSV{Columns: f.get("columns").texts(), Charset: f.get("charset").textOr("")}
	if found, _ := charset.Lookup(known.Charset); found == nil && known.Charset != "" {
		f.get("charset").fail(f.get("charset").quoted()+" is not a charset", "write one such as utf-8, windows-1252 or iso-8859-2")
	}
	if text, ok := f.get("delimiter").text(); ok {
		known.Delimiter, _ = utf8.DecodeRuneInString(text)
		if utf8.RuneCountInString(text) != 1 || strings.ContainsAny(text, "\"\r\n\x00\uFFFD") {
			f.get("delimiter").fail("is not one character that can separate values", `write one in double quotes, like ";" or "\t"`)
		}
	}
	read := flow.fieldsRead()
	known.Names, known.PassedOn = read.Names, read.Whole
	if known.Columns == nil && flow.Split == nil {
		known.Copied = flow.fieldsCopied()
	}
	return known
}

// fieldsCopied lists those that go into the requests of every message.
func (f *Flow) fieldsCopied() (names []string) {
	for i := range f.Steps {
		step := &f.Steps[i]
		if step.When != nil || step.ForEach != nil {
			continue
		}
		names = append(names, step.Body.Copied()...)
		for _, field := range step.Fields {
			names = append(names, field.Value.Copied()...)
			for _, member := range field.Members {
				names = append(names, member.Copied()...)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (f *Flow) fieldsRead() (read expr.Fields) {
	for _, e := range []*expr.Expr{f.Split, f.ID, f.Group, f.Order.By, f.Result} {
		read.Add(e)
	}
	for i := range f.Steps {
		step := &f.Steps[i]
		read.Add(step.When)
		step.addFieldsRead(&read)
		if step.ForEach != nil {
			read.Add(step.ForEach.Items)
		}
		if step.Compensate != nil {
			step.Compensate.addFieldsRead(&read)
		}
	}
	return read
}

func (c *Call) addFieldsRead(read *expr.Fields) {
	read.Add(c.Body)
	read.AddPath(c.Path)
	if c.Choice != nil {
		read.Add(c.Choice.Choose)
	}
	if c.Template != nil {
		read.Add(c.Template.Program())
	} else if c.Body == nil && !c.NoBody && c.Method != http.MethodGet && c.Method != http.MethodHead {
		read.Whole = true
	}
	named := []map[string]*expr.Expr{c.Headers, c.Query}
	for _, field := range c.Fields {
		read.Add(field.Value)
		read.AddPath(field.Template)
		named = append(named, field.Members)
	}
	for _, expressions := range named {
		for _, name := range slices.Sorted(maps.Keys(expressions)) {
			read.Add(expressions[name])
		}
	}
}

func describeCSV(known document.CSV) object {
	o := object{}
	o.putIf(len(known.Columns) > 0, "columns", known.Columns)
	o.putIf(known.Delimiter != 0, "delimiter", string(known.Delimiter))
	o.putIf(known.Charset != "", "charset", known.Charset)
	return o
}

func csvSchema() *schema {
	return sectionSchema("How CSV is read, where the file does not show it.", keys{
		"columns":   listSchema("Columns that the header must have. Headings in another case or spacing get these spellings.", textSchema("A column's name.")),
		"delimiter": textSchema("One character. Default: a comma, semicolon, tab or bar, whichever the file uses."),
		"charset":   textSchema("That of a file without a byte-order mark. Default: utf-8."),
	})
}
