package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	byteOrderMark = "\uFEFF"
	quoteIt       = "put the value in single quotes"
)

// yamlReader turns one file into nodes.
type yamlReader struct {
	*decoder
	file    string
	anchors map[string]*node
}

// readYAML returns the file's one document, or nil if it cannot be parsed.
func (d *decoder) readYAML(file string, content []byte) *node {
	r := yamlReader{decoder: d, file: file, anchors: map[string]*node{}}
	text := strings.ReplaceAll(strings.TrimPrefix(string(content), byteOrderMark), "\r\n", "\n")
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			d.report(position{file, i + 1}, "", "the file is not UTF-8 text", "save it as UTF-8")
			return nil
		}
	}
	parsed, err := parser.ParseBytes([]byte(text), 0, parser.AllowDuplicateMapKey())
	if err != nil {
		r.reportSyntax(err, lines)
		return nil
	}
	root := &node{kind: kindBlank}
	for _, document := range parsed.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.kind != kindBlank {
			d.report(r.at(document.Body), "", "a second YAML document starts here",
				"remove the --- line, or move the rest to a file of its own and give --config twice")
			return nil
		}
		root = r.convert(document.Body)
	}
	return root
}

var (
	tabIndent         = regexp.MustCompile(`^ *\t\s*[^\s#]`)
	referenceInBraces = regexp.MustCompile(`[{\[][^"']*\$\{`)
)

// reportSyntax leaves out the parser's excerpt of the file, which could show a secret.
func (r *yamlReader) reportSyntax(err error, lines []string) {
	at := position{file: r.file}
	problem := "this is not valid YAML"
	fix := "check the indentation and the brackets; if a value holds ': ', braces or quotes, " + quoteIt
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		at.line = min(max(syntax.GetToken().Position.Line, 1), len(lines))
		problem += ": " + syntax.GetMessage()
		switch line := lines[at.line-1]; {
		case tabIndent.MatchString(line):
			problem, fix = "this line is indented with a tab", "indent with spaces"
		case strings.ContainsRune(line, '\u00a0'):
			fix = "this line has a no-break space, as text copied from a web page does: retype its spaces"
		case referenceInBraces.MatchString(line):
			fix = `inside { } or [ ], put a reference in quotes: "${NAME}"`
		}
	}
	r.report(at, "", problem, fix)
}

func (r *yamlReader) at(n ast.Node) position {
	return position{r.file, n.GetToken().Position.Line}
}

func (r *yamlReader) convert(source ast.Node) *node {
	switch n := source.(type) {
	case *ast.MappingNode:
		return r.convertMap(n.Values)
	case *ast.SequenceNode:
		list := &node{kind: kindList}
		for _, item := range n.Values {
			list.entries = append(list.entries, entry{at: r.at(item), value: r.convert(item)})
		}
		return list
	case *ast.AnchorNode:
		value := r.convert(n.Value)
		r.anchors[n.Name.GetToken().Value] = value
		return value
	case *ast.AliasNode:
		if value, ok := r.anchors[n.Value.GetToken().Value]; ok {
			return value
		}
		// The name is not quoted: it may be a password that starts with a star.
		r.report(r.at(n), "", "a value starts with *, but no anchor of that name comes before it in this file",
			"define the anchor with & first; or, if this is text, "+quoteIt)
		return &node{kind: kindNull}
	case *ast.TagNode:
		if n.Start.Value != string(token.StringTag) {
			r.report(r.at(n), "", "a value starts with !, which YAML reads as a tag", quoteIt)
			return &node{kind: kindNull}
		}
		return r.convert(n.Value)
	case *ast.MappingKeyNode:
		return r.convert(n.Value)
	case *ast.LiteralNode:
		return &node{kind: kindScalar, text: n.Value.Value}
	case *ast.NullNode:
		if n.Token.Type == token.ImplicitNullType {
			return &node{kind: kindBlank}
		}
		return &node{kind: kindNull, text: n.Token.Value}
	case nil:
		return &node{kind: kindBlank}
	default:
		return &node{kind: kindScalar, text: scalarText(n.GetToken())}
	}
}

// scalarText keeps the tabs inside an unquoted value, which the parser drops, joining the words on either side.
func scalarText(scalar *token.Token) string {
	typed := strings.TrimSpace(scalar.Origin)
	if scalar.Type == token.StringType && strings.ReplaceAll(typed, "\t", "") == scalar.Value {
		return typed
	}
	return scalar.Value
}

func (r *yamlReader) convertMap(pairs []*ast.MappingValueNode) *node {
	result := &node{kind: kindMap}
	var inherited []entry
	for _, pair := range pairs {
		at, value := r.at(pair.Key), r.convert(pair.Value)
		if pair.Key.IsMergeKey() {
			inherited = append(inherited, r.mergedEntries(at, value)...)
			continue
		}
		key := r.convert(pair.Key).text
		if i := result.index(key); i >= 0 {
			r.report(at, "", fmt.Sprintf("the key %q is repeated: it is also on line %d", key, result.entries[i].at.line),
				"keep one of them, or join their contents")
			continue
		}
		result.entries = append(result.entries, entry{key, at, value})
	}
	// A map's own keys beat merged ones, and earlier merges beat later ones.
	for _, e := range inherited {
		if result.index(e.key) < 0 {
			result.entries = append(result.entries, e)
		}
	}
	return result
}

// mergedEntries returns what "<<: value" brings in.
func (r *yamlReader) mergedEntries(at position, value *node) []entry {
	sources := []entry{{value: value}}
	if value.kind == kindList {
		sources = value.entries
	}
	var entries []entry
	for _, source := range sources {
		switch source.value.kind {
		case kindMap:
			entries = append(entries, source.value.entries...)
		case kindScalar, kindList:
			r.report(at, "", "<< merges only maps", "write <<: *name, where &name marks a map")
		default:
		}
	}
	return entries
}
