package config

import (
	"fmt"

	"millrace/internal/expr"
)

// Choice picks a step's backend for each message.
type Choice struct {
	Choose *expr.Expr
	Among  []string
}

// Backends lists the backends that the call may go to.
func (c *Call) Backends() []string {
	if c.Choice != nil {
		return c.Choice.Among
	}
	return []string{c.Backend}
}

// destination reads a call's backend, which is a name or a choice. A compensation that has none goes where its step went.
func (f field) destination(step *Call) (string, *Choice) {
	switch {
	case !f.set() && step != nil:
		return step.Backend, step.Choice
	case !f.set() || f.node.kind != kindMap:
		return f.textOr(""), nil
	case step != nil:
		f.fail("cannot be chosen in a compensation", "remove it, to undo the step at the backend that it called; or name one backend")
		return step.Backend, step.Choice
	}
	f.section("choose", "among")
	choice := &Choice{
		Choose: f.get("choose").required("add an expression that gives a backend's name, like choose: .warehouse").expression(expr.Step),
		Among:  f.get("among").texts(),
	}
	if len(choice.Among) == 0 {
		f.get("among").failOnce("lists no backend", "list those that may be chosen, like among: [north, south]")
		choice.Among = []string{""}
	}
	return "", choice
}

func (c *Choice) describe() object {
	return object{"choose": c.Choose.String(), "among": c.Among}
}

// checkDestination holds a call against each backend that it may go to.
func (c flowCheck) checkDestination(f field, call *Call, finished int) {
	backend := f.get("backend")
	if call.Choice == nil {
		checkKnown(backend, "backend", call.Backend, c.config.Backends)
		c.checkKind(f, call, finished)
		return
	}
	if backend.set() && !f.faulty[backend.path] {
		c.checkExpression(backend.get("choose"), call.Choice.Choose, finished)
	}
	for _, item := range backend.get("among").items() {
		name := item.textOr("")
		checkKnown(item, "backend", name, c.config.Backends)
		if listed := c.config.Backends[name]; listed != nil && listed.Kind != "" && listed.Kind != call.Kind {
			item.fail(fmt.Sprintf("is of kind %s, and the first is of kind %s", listed.Kind, call.Kind),
				"list backends of one kind, since they get the same request; or write a step for each kind, with when")
		}
	}
	before := len(f.mistakes)
	for _, each := range call.Choice.Among {
		if len(f.mistakes) == before { // the rest would only repeat them
			single := *call
			single.Backend = each
			c.checkKind(f, &single, finished)
		}
	}
}

func destinationSchema() *schema {
	either := sectionSchema("Required. The backend to call: a name, or a choice.", keys{
		"choose": textSchema("Required. jq: the name of the backend for this message."),
		"among":  listSchema("Required. The backends that may be chosen. Any other value is an inbox entry.", textSchema("A backend's name.")),
	})
	either.Types = append(either.Types, "string", "number")
	return either
}
