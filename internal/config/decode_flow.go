package config

import (
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"millrace/domain"
	"millrace/internal/expr"
)

// This file reads flows both from configuration files and from the log. A recorded flow must open in every later
// release, so rules about what is wise belong in checkFlow, which only files go through.

func decodeFlow(f field) *Flow {
	f.section("split", "id", "group", "order", "max_groups", "capacity", "deadline", "on_failure", "pool", "result",
		"arrays", "keep_headers", "csv", "steps")
	lookupsBefore := f.lookupsRead
	flow := &Flow{
		Name:      f.key,
		Split:     f.get("split").expression(expr.Intake),
		ID:        f.get("id").expression(expr.Intake),
		Group:     f.get("group").expression(expr.Intake),
		Result:    f.get("result").expression(expr.Step),
		Order:     decodeOrder(f.get("order")),
		MaxGroups: f.get("max_groups").count(0),
		Capacity:  f.get("capacity").count(1_000_000),
		Deadline:  f.get("deadline").duration(0),
		OnFailure: oneOf(f.get("on_failure"), domain.FailureHold,
			domain.FailureHold, domain.FailureContinue, domain.FailureReturn),
		Pool:        f.get("pool").textOr(DefaultPool),
		Arrays:      f.get("arrays").texts(),
		KeepHeaders: f.get("keep_headers").texts(),
	}
	for _, step := range f.get("steps").items() {
		flow.Steps = append(flow.Steps, decodeStep(step, flow.Pool))
	}
	if len(flow.Steps) == 0 {
		f.get("steps").failOnce("a flow needs at least one step", "add one, like steps: [{name: deliver, backend: erp}]")
	}
	flow.CSV = decodeCSV(f.get("csv"), flow)
	flow.UsesLookups = f.lookupsRead > lookupsBefore
	return flow
}

func decodeOrder(f field) Order {
	if !f.set() {
		return Order{Mode: domain.OrderArrival}
	}
	f.section("by", "mode", "start", "increment", "gap_timeout", "on_gap", "window", "on_late")
	mode := f.get("mode").required("add mode: sequence if the numbers have no holes, or else mode: window")
	if mode.set() && mode.node.text == string(domain.OrderArrival) {
		mode.fail("arrival is what a flow without order does", "remove order")
		return Order{Mode: domain.OrderArrival}
	}
	order := Order{
		By:     f.get("by").required("add the value to order by, like by: .orderNr").expression(expr.Intake),
		Mode:   oneOf(mode, "", domain.OrderSequence, domain.OrderWindow),
		OnLate: oneOf(f.get("on_late"), domain.LateInbox, domain.LateInbox, domain.LateDeliver),
	}
	var otherModes []string
	switch order.Mode {
	case domain.OrderSequence:
		order.Start = f.get("start").integer(1, math.MinInt64, math.MaxInt64)
		order.Increment = f.get("increment").integer(1, 1, math.MaxInt64)
		order.GapTimeout = f.get("gap_timeout").duration(5 * time.Minute)
		order.OnGap = oneOf(f.get("on_gap"), domain.GapHold, domain.GapHold, domain.GapSkip)
		otherModes = []string{"window"}
	case domain.OrderWindow:
		order.Window = f.get("window").duration(30 * time.Second)
		otherModes = []string{"start", "increment", "gap_timeout", "on_gap"}
	default:
	}
	for _, key := range otherModes {
		f.get(key).forbidden("does not apply in "+string(order.Mode)+" mode", "remove it, or change the mode")
	}
	return order
}

var callKeys = []string{"backend", "method", "path", "query", "headers", "body", "template", "ok_if", "classify", "on_status"}

func decodeStep(f field, flowPool string) Step {
	f.section(slices.Concat([]string{"name", "pool", "when", "repeatable", "batch", "for_each", "compensate"}, f.allCallKeys())...)
	f.get("backend").required("name the backend that this step calls")
	step := Step{
		Name:       f.get("name").required("name the step, like name: deliver").textOr(""),
		Pool:       f.get("pool").textOr(flowPool),
		When:       f.get("when").expression(expr.Step),
		Repeatable: f.get("repeatable").boolean(true),
		Batch:      decodeBatch(f.get("batch")),
		ForEach:    decodeForEach(f.get("for_each")),
		Call:       decodeCall(f, nil),
	}
	if undo := f.get("compensate"); undo.set() {
		undo.section(slices.Concat(f.allCallKeys(), []string{"runbook"})...)
		step.Compensate = &Compensation{Call: decodeCall(undo, &step.Call), Runbook: undo.get("runbook").textOr("")}
	}
	return step
}

// decodeCall reads a step's call or, given that, its compensation.
func decodeCall(f field, step *Call) Call {
	backend, choice := f.get("backend").destination(step)
	method := f.get("method")
	if method.set() && method.node.kind == kindScalar {
		method.node = &node{kind: kindScalar, text: strings.ToUpper(method.node.text)}
	}
	return f.withKind(Call{
		Backend: backend, Choice: choice,
		Method: oneOf(method, http.MethodPost, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
			http.MethodGet, http.MethodHead, http.MethodOptions),
		Path:     f.get("path").template(),
		Body:     f.get("body").expression(expr.Step),
		Template: f.get("template").xmlTemplate(),
		OkIf:     f.get("ok_if").expression(expr.Step),
		Classify: f.get("classify").expression(expr.Step),
		Headers:  expressions(f.get("headers").headers()),
		Query:    expressions(f.get("query").pairs()),
		OnStatus: f.get("on_status").statusRules(),
	})
}

const seeExpressions = "correct the expression; see docs/expressions.md"

func (f field) expression(scope expr.Scope) *expr.Expr {
	return f.expressionWithFix(scope, seeExpressions)
}

func (f field) expressionWithFix(scope expr.Scope, fix string) *expr.Expr {
	source, ok := f.text()
	if !ok {
		return nil
	}
	compiled, err := expr.Compile(source, scope)
	if err != nil {
		f.fail(err.Error(), fix)
		return nil
	}
	f.noteLookups(compiled.Lookups())
	return compiled
}

// expressions compiles the values of headers or query.
func expressions(pairs []field) map[string]*expr.Expr {
	if len(pairs) == 0 {
		return nil
	}
	compiled := make(map[string]*expr.Expr, len(pairs))
	for _, pair := range pairs {
		compiled[pair.key] = pair.expressionWithFix(expr.Step, quoteConstant)
	}
	return compiled
}

const quoteConstant = `this value is an expression, so fixed text needs two pairs of quotes: '"text"'`

func (f field) template() *expr.Template {
	compiled, err := expr.CompileTemplate(f.textOr(""))
	if err != nil {
		f.fail(err.Error(), seeExpressions)
		return nil
	}
	f.noteLookups(compiled.Lookups())
	return compiled
}
