package config

import (
	"errors"
	"strings"

	"millrace/internal/expr"
)

func (f field) xmlTemplate() *expr.XML {
	source, ok := f.text()
	if !ok {
		return nil
	}
	compiled, err := expr.CompileXML(source)
	if fault, failed := errors.AsType[*expr.LineError](err); failed {
		if strings.Contains(source, "\n") { // written after |, so it starts on the line below its key
			f.at.line += fault.Line
		}
		f.fail(err.Error(), "correct the template; see docs/expressions.md")
	} else if err == nil {
		f.noteLookups(compiled.Program().Lookups())
	}
	return compiled
}

func (c flowCheck) checkTemplate(f field, call *Call, finished int) {
	if call.Template == nil {
		return
	}
	template := f.get("template")
	c.checkExpression(template, call.Template.Program(), finished)
	if f.get("body").set() {
		template.fail("does not go with body, since both give the request's body", "remove one of them")
	}
	if f.get("batch").set() {
		template.fail("does not go with batch, whose items are JSON", "remove one of them")
	}
}
