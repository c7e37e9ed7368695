package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// The blocks of a template.
const (
	anyBlock  = "<?"
	eachBlock = "<?each?>"
	ifBlock   = "<?if?>"
	elseBlock = "<?else?>"
)

var namedItem = regexp.MustCompile(`(?s)^(.*)\sas\s+(\$[A-Za-z_][A-Za-z0-9_]*)$`)

// instruction compiles the start or the end of a block.
func (c *xmlCompiler) instruction(target, expression string) error {
	c.afterBlockLine = strings.HasSuffix(strings.TrimRight(c.literal, " \t"), "\n")
	switch {
	case (target == "each" || target == "if") && len(c.open) == 0:
		return errors.New("a block must be inside the root element, of which a document has exactly one")
	case target == "each" || target == "if":
		return c.startBlock(xmlFrame{name: "<?" + target + "?>", line: c.line}, expression)
	case target == "else" && expression == "":
		_, err := c.close(ifBlock)
		if err == nil {
			c.open = append(c.open, xmlFrame{name: elseBlock, line: c.line})
			fmt.Fprintf(&c.program, "%d) else (", c.piece(""))
		}
		return err
	case target == "end" && expression == "":
		return c.endBlock()
	}
	return fmt.Errorf("<?%s ...?> is not an instruction of templates; use <?each EXPRESSION?>, <?if EXPRESSION?>, <?else?> or <?end?>", target)
}

func (c *xmlCompiler) startBlock(frame xmlFrame, expression string) error {
	if named := namedItem.FindStringSubmatch(expression); named != nil && frame.name == eachBlock {
		expression, frame.variable = named[1], named[2]
	}
	if err := c.check(expression); err != nil {
		return fmt.Errorf("in %s: %w", frame.name, err)
	}
	// A piece without text, to which each round returns, so that a failure is put down to this expression.
	c.pieces = append(c.pieces, xmlPiece{expression: expression, line: c.line})
	frame.piece = len(c.pieces) - 1
	fmt.Fprintf(&c.program, "%d,", c.piece(expression))
	switch {
	case frame.name == ifBlock:
		fmt.Fprintf(&c.program, "(if ([%s\n] | any) then (", expression)
	case frame.variable != "":
		fmt.Fprintf(&c.program, "((%s\n) | . as %s | (", expression, frame.variable)
	default:
		fmt.Fprintf(&c.program, "((%s\n) | (", expression)
	}
	c.open = append(c.open, frame)
	return nil
}

func (c *xmlCompiler) endBlock() error {
	frame, err := c.close(anyBlock)
	switch {
	case err != nil:
		return err
	case frame.name == eachBlock:
		fmt.Fprintf(&c.program, "%d,%d)),", c.piece(""), frame.piece)
	case frame.name == ifBlock:
		fmt.Fprintf(&c.program, "%d) else empty end),", c.piece(""))
	default:
		fmt.Fprintf(&c.program, "%d) end),", c.piece(""))
	}
	return nil
}
