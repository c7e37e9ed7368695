package taxengine

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

var byteOrderMark = []byte("\ufeff")

// ruleFile is one parsed YAML file, kept to find the line of a mistake.
type ruleFile struct {
	name string
	root ast.Node
}

func parseFederalRules(name string, content []byte) (*federalRules, error) {
	rules, file, err := decodeRules[federalRules](name, content)
	if err != nil {
		return nil, err
	}
	if len(rules.Interstate) == 0 || len(rules.Contributions) == 0 {
		return nil, file.errorAt(1, "needs at least one rule under interstate and one under contributions")
	}
	return rules, errors.Join(
		checkRules(file, "interstate", rules.Interstate),
		checkRules(file, "ipi", rules.IPI),
		checkRules(file, "contributions", rules.Contributions),
	)
}

func parseStateRules(name string, content []byte) (*stateRules, error) {
	rules, file, err := decodeRules[stateRules](name, content)
	if err != nil {
		return nil, err
	}
	if len(rules.ICMS) == 0 {
		return nil, file.errorAt(1, "needs at least one rule under icms")
	}
	return rules, errors.Join(checkRules(file, "icms", rules.ICMS), checkRules(file, "st", rules.ST))
}

func decodeRules[R federalRules | stateRules](name string, content []byte) (*R, ruleFile, error) {
	file := ruleFile{name: name}
	parsed, err := parser.ParseBytes(bytes.TrimPrefix(content, byteOrderMark), 0)
	if err != nil {
		return nil, file, file.locate(err)
	}
	if len(parsed.Docs) != 1 || parsed.Docs[0].Body == nil {
		return nil, file, file.errorAt(1, "must hold exactly one YAML document")
	}
	file.root = parsed.Docs[0].Body
	var rules R
	if err := yaml.NodeToValue(file.root, &rules, yaml.Strict()); err != nil {
		return nil, file, file.locate(err)
	}
	return &rules, file, nil
}

func checkRules[R rule](file ruleFile, section string, rules []R) error {
	var mistakes []error
	seen := map[scope]bool{}
	for i, r := range rules {
		mistake := func(message string) {
			mistakes = append(mistakes, file.errorAt(file.lineOf(section, i), "this "+section+" rule "+message))
		}
		s := r.scoped()
		start := scope{From: s.From, NCM: s.NCM}
		switch {
		case s.From == "" || r.missing() != "":
			mistake("needs " + cmp.Or(r.missing(), "from"))
		case s.Until != "" && s.Until < s.From:
			mistake("ends before it starts")
		case seen[start]:
			mistake("has the same from and ncm as an earlier one; remove one of them")
		}
		seen[start] = true
	}
	return errors.Join(mistakes...)
}

func (f ruleFile) lineOf(section string, index int) int {
	path := new(yaml.PathBuilder).Root().Child(section).Index(uint(index)).Build()
	node, err := path.FilterNode(f.root)
	if err != nil || node == nil {
		return 1
	}
	return node.GetToken().Position.Line
}

func (f ruleFile) errorAt(line int, message string) error {
	return fmt.Errorf("%s:%d: %s", f.name, line, message)
}

func (f ruleFile) locate(err error) error {
	if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
		return f.errorAt(located.GetToken().Position.Line, located.GetMessage())
	}
	return fmt.Errorf("%s: %w", f.name, err)
}

// fromYAML reads a scalar by its text. Left to the YAML library, 33.33 would
// pass through a float, and the NCM 0401 would be read as octal.
func fromYAML(node ast.Node, target encoding.TextUnmarshaler) error {
	token := node.GetToken()
	if err := target.UnmarshalText([]byte(token.Value)); err != nil {
		return &yaml.SyntaxError{Token: token, Message: fmt.Sprintf("%q %v", token.Value, err)}
	}
	return nil
}

func (n *number) UnmarshalYAML(node ast.Node) error  { return fromYAML(node, n) }
func (p *percent) UnmarshalYAML(node ast.Node) error { return fromYAML(node, p) }
func (s *state) UnmarshalYAML(node ast.Node) error   { return fromYAML(node, s) }
func (d *day) UnmarshalYAML(node ast.Node) error     { return fromYAML(node, d) }
func (n *ncm) UnmarshalYAML(node ast.Node) error     { return fromYAML(node, n) }
