package expr

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// valueMark stands for a \(...) while the XML is parsed. XML allows it in text and in an
// attribute's value, but not in a name, so the parser itself refuses a value anywhere else.
const valueMark = "\uFDD0"

// xmlCompiler turns a template into pieces and a program.
type xmlCompiler struct {
	values  []xmlPiece // those not yet reached
	open    []xmlFrame
	hasRoot bool
	line    int
	literal string // since the last piece
	// afterBlockLine is set when the instruction just read began its line.
	afterBlockLine bool
	pieces         []xmlPiece
	program        strings.Builder
}

// xmlFrame is an element or a block that is not yet closed.
type xmlFrame struct {
	name     string // as in <a> or <?each?>
	line     int
	prefixes []string
	variable string
	piece    int
}

// CompileXML checks a template, whose expressions have the Step scope. Its error is a *LineError.
func CompileXML(source string) (*XML, error) {
	c := xmlCompiler{line: 1}
	program, err := c.compile(source)
	if err != nil {
		return nil, &LineError{c.line, err}
	}
	return &XML{source: source, pieces: c.pieces, program: program}, nil
}

func (c *xmlCompiler) compile(source string) (*Expr, error) {
	masked, err := c.mask(source)
	if err != nil {
		return nil, err
	}
	c.line = 1
	decoder := xml.NewDecoder(strings.NewReader(masked))
	decoder.CharsetReader = func(string, io.Reader) (io.Reader, error) {
		return nil, errors.New("the request is sent as UTF-8, so declare that or none")
	}
	for {
		start := decoder.InputOffset()
		token, err := decoder.RawToken()
		raw := masked[start:decoder.InputOffset()]
		if errors.Is(err, io.EOF) {
			return c.finish()
		}
		if err != nil {
			c.line += strings.Count(raw, "\n")
			return nil, explainXML(err)
		}
		if err := c.token(token, raw); err != nil {
			return nil, err
		}
	}
}

var valueOrInstruction = regexp.MustCompile(`(?s)\\\(|<\?.*?\?>`)

// mask takes the values out, since an expression may hold quotes, < and &.
func (c *xmlCompiler) mask(source string) (string, error) {
	if strings.Contains(source, valueMark) || strings.ContainsFunc(source, isNotXML) {
		return "", errors.New("it holds a control character or a noncharacter; remove it")
	}
	var masked strings.Builder
	for rest := source; ; {
		found := valueOrInstruction.FindStringIndex(rest)
		if found == nil {
			return masked.String() + rest, nil
		}
		before, opener, after := rest[:found[0]], rest[found[0]:found[1]], rest[found[1]:]
		if opener == `\(` {
			end := closingParenthesis(after)
			if end < 0 {
				c.line += strings.Count(source[:len(source)-len(after)], "\n")
				return "", errors.New(`a \( is never closed; add the missing )`)
			}
			c.values = append(c.values, xmlPiece{expression: after[:end]})
			opener, after = valueMark, after[end+1:]
		}
		masked.WriteString(before + opener)
		rest = after
	}
}

func explainXML(err error) error {
	cause := strings.TrimPrefix(err.Error(), "xml: ")
	if fault, ok := errors.AsType[*xml.SyntaxError](err); ok {
		cause = fault.Msg
	}
	if strings.Contains(cause, valueMark) {
		return errMisplacedValue
	}
	return fmt.Errorf("not valid XML: %s", cause)
}

var errMisplacedValue = errors.New(`a \(...) can stand only in an element's text or an attribute's quoted value, and not in a name, namespace, comment or CDATA; it is escaped already`)

func (c *xmlCompiler) token(token xml.Token, raw string) error {
	endsBlockLine := c.afterBlockLine
	c.afterBlockLine = false
	var err error
	switch token := token.(type) {
	case xml.StartElement:
		err = c.startElement(token)
	case xml.EndElement:
		_, err = c.close("<" + qualified(token.Name) + ">")
	case xml.CharData:
		raw, err = c.text(raw, endsBlockLine)
	case xml.ProcInst:
		if token.Target != "xml" {
			err = c.instruction(token.Target, strings.TrimSpace(string(token.Inst)))
			if err == nil {
				c.line += strings.Count(raw, "\n")
			}
			return err
		}
		if c.literal != "" || c.hasRoot {
			err = errors.New("the XML declaration must come first")
		}
	default:
		if strings.Contains(raw, valueMark) {
			err = errMisplacedValue
		}
	}
	if err != nil {
		return err
	}
	return c.write(raw)
}

func qualified(name xml.Name) string { return strings.TrimPrefix(name.Space+":"+name.Local, ":") }

func (c *xmlCompiler) startElement(start xml.StartElement) error {
	if len(c.open) == 0 && c.hasRoot {
		return errors.New("a second root element starts here; put both inside one")
	}
	frame, names := xmlFrame{name: "<" + qualified(start.Name) + ">", line: c.line}, []xml.Name{}
	for _, attribute := range start.Attr {
		if slices.Contains(names, attribute.Name) {
			return fmt.Errorf("the attribute %s comes twice; keep one", qualified(attribute.Name))
		}
		names = append(names, attribute.Name)
		if attribute.Name.Space == "xmlns" {
			frame.prefixes = append(frame.prefixes, attribute.Name.Local)
		}
		if (attribute.Name.Space == "xmlns" || qualified(attribute.Name) == "xmlns") && strings.Contains(attribute.Value, valueMark) {
			return errMisplacedValue
		}
	}
	c.open, c.hasRoot = append(c.open, frame), true
	for _, name := range append(names, start.Name) {
		declares := func(f xmlFrame) bool { return slices.Contains(f.prefixes, name.Space) }
		if name.Space != "" && name.Space != "xml" && name.Space != "xmlns" && !slices.ContainsFunc(c.open, declares) {
			return fmt.Errorf(`the prefix of %s is not declared; add xmlns:%s="..." here or on an element around it`, qualified(name), name.Space)
		}
	}
	return nil
}

func (c *xmlCompiler) close(name string) (xmlFrame, error) {
	if len(c.open) == 0 {
		return xmlFrame{}, errors.New("there is nothing open for this to close; remove it")
	}
	frame := c.open[len(c.open)-1]
	if !strings.HasPrefix(frame.name, name) {
		return frame, fmt.Errorf("%s of line %d is still open; close it first", frame.name, frame.line)
	}
	c.open = c.open[:len(c.open)-1]
	return frame, nil
}

func (c *xmlCompiler) text(raw string, endsBlockLine bool) (string, error) {
	switch {
	case len(c.open) == 0 && strings.Trim(raw, " \t\r\n") != "":
		c.line += strings.Count(raw[:len(raw)-len(strings.TrimSpace(raw))], "\n")
		return "", errors.New("there is text outside the root element; a template is one XML document")
	case len(c.open) == 0:
		c.line += strings.Count(raw, "\n")
		return "", nil
	case strings.HasPrefix(raw, "<![CDATA["):
		if strings.Contains(raw, valueMark) {
			return "", errMisplacedValue
		}
		return raw, nil
	case endsBlockLine && strings.HasPrefix(raw, "\n"):
		// An instruction on a line of its own leaves no blank line behind.
		last := &c.pieces[len(c.pieces)-1]
		last.literal = strings.TrimSuffix(strings.TrimRight(last.literal, " \t"), "\n")
	}
	// After a value that ends in ]], a bare > would be malformed.
	return strings.ReplaceAll(raw, ">", "&gt;"), nil
}

// write adds literal text, and the values in it.
func (c *xmlCompiler) write(raw string) error {
	for {
		before, after, found := strings.Cut(raw, valueMark)
		c.literal, c.line = c.literal+before, c.line+strings.Count(before, "\n")
		if !found {
			return nil
		}
		expression := c.values[0].expression
		if err := c.check(expression); err != nil {
			return fmt.Errorf(`in \(%s): %w`, abridge(expression, 80), err)
		}
		fmt.Fprintf(&c.program, "%d,[%s\n],", c.piece(expression), expression)
		c.values, c.line, raw = c.values[1:], c.line+strings.Count(expression, "\n"), after
	}
}

// check compiles an expression alone, so that a mistake in it has a line.
func (c *xmlCompiler) check(expression string) error {
	if _, err := parse(expression); err != nil {
		return err
	}
	bindings := ""
	for _, frame := range c.open {
		if frame.variable != "" {
			bindings += ". as " + frame.variable + " | "
		}
	}
	_, err := Compile(bindings+expression, Step)
	return err
}

func (c *xmlCompiler) piece(expression string) int {
	c.pieces, c.literal = append(c.pieces, xmlPiece{c.literal, expression, c.line}), ""
	return len(c.pieces) - 1
}

func (c *xmlCompiler) finish() (*Expr, error) {
	if len(c.open) > 0 {
		frame := c.open[len(c.open)-1]
		c.line = frame.line
		return nil, fmt.Errorf("%s is never closed; close it", frame.name)
	}
	if !c.hasRoot {
		return nil, errors.New("it has no element; write a whole XML document")
	}
	fmt.Fprint(&c.program, c.piece(""))
	return Compile(c.program.String(), Step)
}
