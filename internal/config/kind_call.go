package config

import (
	"slices"

	"millrace/internal/expr"
)

// callKey is a key that the calls of one kind have. Declaring it is enough to have it read, checked, recorded,
// evaluated into the request's fields, and shown. Kinds that share a name must give it the same form.
type callKey struct {
	name    string
	form    Form
	about   string   // for the schema
	missing string   // the fix if it is absent; empty for an optional key
	words   []string // all that a FormText may be, if that is limited
}

// Form says how a key of a call is written.
type Form int

// The forms.
const (
	FormText       Form = iota // fixed text
	FormTexts                  // a list of fixed texts
	FormTemplate               // text with \(...) in it
	FormExpression             // gives text or a number; null leaves the field out
	FormList                   // a list of fixed texts, or an expression that gives text or an array of texts
	FormBody                   // a map of expressions, which is the request's body as a JSON object
)

// Field is a key that a call has by its kind. One of its values is set.
type Field struct {
	Name     string
	Form     Form
	Required bool

	Fixed    []string
	Template *expr.Template
	Value    *expr.Expr
	Members  map[string]*expr.Expr
}

// Fixed returns the fixed texts of one of the call's fields.
func (c *Call) Fixed(name string) []string {
	for _, field := range c.Fields {
		if field.Name == name {
			return field.Fixed
		}
	}
	return nil
}

func (k backendKind) addedCallKeys() (names []string) {
	for _, key := range k.callKeys {
		names = append(names, key.name)
	}
	return names
}

func (k backendKind) requestKeys() []string {
	names := slices.Concat(k.sharesInCalls, k.addedCallKeys())
	if slices.Contains(names, "body") {
		names = append(names, "template") // another way to write it
	}
	return names
}

// allCallKeys lists the keys of a call of any kind. A recorded call also names its kind, as the log has no backends.
func (f field) allCallKeys() []string {
	all := slices.Concat(callKeys, keysOfKinds(backendKind.addedCallKeys))
	if f.fromLog() {
		all = append(all, "kind")
	}
	return all
}

func (f field) fromLog() bool { return f.backends == nil }

// kindOfCall goes by the keys where the backend is unknown, so that one slip is reported once.
func (f field) kindOfCall(backend string) backendKind {
	if f.fromLog() {
		return kindNamed(oneOf(f.get("kind"), KindHTTP, kindNames()...))
	}
	if known := f.backends[backend]; known != nil && known.Kind != "" {
		return kindNamed(known.Kind)
	}
	for _, kind := range backendKinds() {
		if slices.ContainsFunc(kind.callKeys, func(key callKey) bool { return f.get(key.name).set() }) {
			return kind
		}
	}
	return httpKind()
}

// withKind adds to a call what its backend's kind gives it.
func (f field) withKind(call Call) Call {
	kind := f.kindOfCall(call.Backends()[0])
	if call.Kind = kind.name; kind.name == KindHTTP {
		return call
	}
	call.Method, call.TextBody = kind.verb, kind.textBody
	for _, key := range kind.callKeys {
		if f.get(key.name).set() {
			call.Fields = append(call.Fields, key.decode(f.get(key.name)))
		}
	}
	call.NoBody = !slices.Contains(kind.sharesInCalls, "body")
	return call
}

func (k callKey) decode(f field) Field {
	decoded := Field{Name: k.name, Form: k.form, Required: k.missing != ""}
	switch {
	case k.words != nil:
		decoded.Fixed = []string{oneOf(f, k.words[0], k.words...)}
	case k.form == FormText:
		decoded.Fixed = []string{f.textOr("")}
	case k.form == FormTexts, k.form == FormList && f.node.kind == kindList:
		if decoded.Fixed = f.texts(); len(decoded.Fixed) == 0 {
			f.failOnce("is empty", "list what is wanted, or remove the key")
		}
	case k.form == FormTemplate:
		decoded.Template = f.template()
	case k.form == FormBody:
		decoded.Members = expressions(f.pairs())
	case k.form == FormList:
		decoded.Value = f.expressionWithFix(expr.Step, "this value is an expression; write fixed texts as a list: [one, another]")
	default:
		decoded.Value = f.expressionWithFix(expr.Step, quoteConstant)
	}
	return decoded
}

// describeKind leaves an HTTP call as it is.
func (c *Call) describeKind(o object) {
	if c.Kind == KindHTTP {
		return
	}
	delete(o, "method")
	delete(o, "path")
	o["kind"] = c.Kind
	for _, field := range c.Fields {
		switch {
		case field.Form == FormText:
			o[field.Name] = field.Fixed[0]
		case field.Template != nil:
			o[field.Name] = field.Template.String()
		default:
			o.putIf(field.Fixed != nil, field.Name, field.Fixed)
			o.putExpression(field.Name, field.Value)
			o.putExpressions(field.Name, field.Members)
		}
	}
}

// checkKind holds a call against the kind of its backend.
func (c flowCheck) checkKind(f field, call *Call, finished int) {
	for _, field := range call.Fields {
		place := f.get(field.Name)
		c.checkExpression(place, field.Value, finished)
		if field.Template != nil {
			c.checkStepsRead(place, field.Template.Steps(), finished)
		}
		for name, member := range field.Members {
			c.checkParameter(place.get(name), member, finished)
		}
	}
	backend := c.config.Backends[call.Backend]
	if backend == nil || backend.Kind == "" {
		return
	}
	kind := kindNamed(backend.Kind)
	kind.refuseOthersKeys(f, backendKind.requestKeys)
	for _, key := range kind.callKeys {
		if key.missing != "" {
			f.get(key.name).required(key.missing)
		}
	}
	if kind.checkCall != nil {
		kind.checkCall(f, call, backend)
	}
}

func (k callKey) schema(v values) *schema {
	switch {
	case k.words != nil:
		return v.word(k.about, k.words...)
	case k.form == FormTexts:
		return listSchema(k.about, textSchema("One of them."))
	case k.form == FormList:
		either := listSchema(k.about, textSchema("One of them."))
		either.Types = append(either.Types, "string")
		return either
	case k.form == FormBody:
		return mapSchema(k.about, textSchema("jq: its value."))
	default:
		return textSchema(k.about)
	}
}

func withKindCallKeys(v values, common keys) keys {
	for _, kind := range backendKinds() {
		own := keys{}
		for _, key := range kind.callKeys {
			own[key.name] = key.schema(v)
		}
		addSchemas(common, kind.name, own)
	}
	return common
}

// checkTakesEvents refuses a subscription to a backend that needs a step's keys.
func checkTakesEvents(f field, backend *Backend) {
	if backend != nil && !kindNamed(backend.Kind).takesEvents {
		f.fail("is of kind "+string(backend.Kind)+", which cannot receive events", "name a backend of another kind, such as http")
	}
}
