package config

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"millrace/domain"
	"millrace/internal/expr"
)

// flowCheck tests a decoded flow against itself and the rest of the configuration.
type flowCheck struct {
	field  field
	flow   *Flow
	config *Config
	steps  []string // the names of all its steps, in order
}

func checkFlow(f field, flow *Flow, config *Config) {
	c := flowCheck{field: f, flow: flow, config: config, steps: flow.StepNames()}
	checkKnown(f.get("pool"), "pool", flow.Pool, config.Pools)
	for i, step := range f.get("steps").items() {
		c.checkStep(step, i)
	}
	c.checkExpression(f.get("result"), flow.Result, len(c.steps))
	f.get("result").refuseLookups(flow.Result)
	c.checkReturn()
	c.checkDeadline()
	c.checkKeptHeaders()
}

func (c flowCheck) checkStep(f field, index int) {
	step := &c.flow.Steps[index]
	if name := f.get("name"); name.set() {
		name.checkName(step.Name)
		if slices.Index(c.steps, step.Name) < index {
			name.failOnce(fmt.Sprintf("an earlier step is also named %q", step.Name), "give each step its own name")
		}
	}
	checkKnown(f.get("pool"), "pool", step.Pool, c.config.Pools)
	c.checkExpression(f.get("when"), step.When, index)
	c.checkCall(f, &step.Call, index)
	c.checkVolume(f, step)
	if step.Compensate == nil {
		return
	}
	undo := f.get("compensate")
	c.checkCall(undo, &step.Compensate.Call, index+1)
	if !slices.ContainsFunc(f.allCallKeys(), func(key string) bool { return undo.get(key).set() || f.faulty[undo.get(key).path] }) {
		undo.fail("describes no call, so it would post the message to the backend's address",
			"add the request that undoes the step, like path: /cancel")
	}
}

// checkCall checks a call that is made once the first `finished` steps have replied.
func (c flowCheck) checkCall(f field, call *Call, finished int) {
	c.checkDestination(f, call, finished)
	c.checkTemplate(f, call, finished)
	if path := f.get("path"); path.set() && call.Path != nil {
		c.checkStepsRead(path, call.Path.Steps(), finished)
		if absoluteURL.MatchString(path.node.text) {
			path.fail("is a whole address", "give only the part that follows the backend's url")
		}
	}
	c.checkExpression(f.get("body"), call.Body, finished)
	c.checkExpression(f.get("ok_if"), call.OkIf, finished)
	c.checkExpression(f.get("classify"), call.Classify, finished)
	f.get("ok_if").refuseLookups(call.OkIf)
	f.get("classify").refuseLookups(call.Classify)
	for _, header := range f.get("headers").pairs() {
		header.key = http.CanonicalHeaderKey(header.key)
		header.refuseHubHeader()
		c.checkParameter(header, call.Headers[header.key], finished)
	}
	for _, parameter := range f.get("query").pairs() {
		c.checkParameter(parameter, call.Query[parameter.key], finished)
	}
}

var (
	absoluteURL = regexp.MustCompile(`(?i)^https?://`)
	fixedText   = regexp.MustCompile(`^\s*"[^"\\]*"\s*$`)
	bareDate    = regexp.MustCompile(`^\d+([-/]\d+)+$`)
)

// checkParameter checks a header or query parameter.
func (c flowCheck) checkParameter(f field, value *expr.Expr, finished int) {
	if value == nil {
		return
	}
	c.checkExpression(f, value, finished)
	switch {
	case bareDate.MatchString(f.node.text):
		f.fail(f.quoted()+" would be worked out as arithmetic", quoteConstant)
	case credentialName.MatchString(f.key) && fixedText.MatchString(f.node.text):
		f.fail("is a credential, and flows are recorded in the log", "move it to the backend's headers or url")
	}
}

func (c flowCheck) checkExpression(f field, expression *expr.Expr, finished int) {
	if expression != nil {
		c.checkStepsRead(f, expression.Steps(), finished)
	}
}

func (c flowCheck) checkStepsRead(f field, read []string, finished int) {
	for _, name := range read {
		switch index := slices.Index(c.steps, name); {
		case index >= finished:
			f.fail(fmt.Sprintf("reads $steps.%s, but that step has not finished by then", name),
				"read only earlier steps, or change their order; in ok_if and classify, the step's own reply is the input")
		case index < 0:
			f.fail(fmt.Sprintf("reads $steps.%s, but there is no such step", name), suggestStep(name, c.steps[:finished]))
		}
	}
}

func suggestStep(name string, finished []string) string {
	if len(finished) == 0 {
		return "no step comes before this one; the message itself is $message"
	}
	for _, step := range finished {
		if strings.HasPrefix(step, name+"-") || strings.HasPrefix(step, name+".") {
			return fmt.Sprintf("write $steps[%q]", step)
		}
	}
	return suggest(name, finished)
}

func (c flowCheck) checkReturn() {
	if c.flow.OnFailure != domain.FailureReturn {
		return
	}
	if deadline := c.field.get("deadline"); !deadline.set() {
		deadline.at = c.field.get("on_failure").at
		deadline.failOnce("is missing, and on_failure: return needs it because the caller waits", "add one, like deadline: 30s")
	}
	c.field.get("order").forbidden("does not go with on_failure: return, where the caller waits for each message",
		"remove order, or use on_failure: hold")
}

// checkDeadline makes sure that time-outs shrink down the chain.
func (c flowCheck) checkDeadline() {
	deadline, window := c.flow.Deadline, c.flow.Order.Window
	if deadline == 0 {
		return
	}
	f := c.field.get("deadline")
	if deadline <= window {
		f.fail(fmt.Sprintf("%s is not longer than the window of %s", formatDuration(deadline), formatDuration(window)),
			"raise the deadline, or shorten the window")
		return
	}
	for _, name := range c.flow.Backends() {
		backend := c.config.Backends[name]
		if backend == nil || deadline > window+backend.TimeoutIn(c.flow) {
			continue
		}
		needed := fmt.Sprintf("the timeout of backend %q (%s)", name, formatDuration(backend.Timeout))
		if window > 0 {
			needed = fmt.Sprintf("the window (%s) plus %s", formatDuration(window), needed)
		}
		f.fail(fmt.Sprintf("%s is not longer than %s", formatDuration(deadline), needed),
			fmt.Sprintf("raise the deadline above %s, or lower the timeout; an unset timeout shrinks to fit",
				formatDuration(window+backend.Timeout)))
	}
}

func (c flowCheck) checkKeptHeaders() {
	for _, item := range c.field.get("keep_headers").items() {
		switch name, ok := item.text(); {
		case !ok:
		case !httpguts.ValidHeaderFieldName(name):
			item.fail("is not a header name", "list names only, like keep_headers: [X-Store, X-Request-Id]")
		case credentialName.MatchString(name):
			item.fail(item.quoted()+" carries credentials, and kept headers are recorded in the log", "remove it from the list")
		}
	}
}
