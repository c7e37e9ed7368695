package config

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// KindSQL is a PostgreSQL database.
const KindSQL BackendKind = "sql"

// defaultSQLCalls keeps a pool of workers from taking all of a server's connections.
const defaultSQLCalls = 10

func sqlKind() backendKind {
	return backendKind{
		name: KindSQL,
		decode: func(b *Backend, f field) {
			b.URL, b.MaxCalls = b.readDatabaseURL(f.get("url")), cmp.Or(b.MaxCalls, defaultSQLCalls)
		},
		verb: "SQL",
		callKeys: []callKey{
			{
				name: "statement", form: FormText, about: "Required. One statement, with @name where a parameter goes. Its rows are the reply.",
				missing: "add one, like statement: SELECT * FROM orders WHERE nr = @nr",
			},
			{name: "params", form: FormBody, about: "The statement's parameters, by name."},
			{name: "refresh", form: FormText, words: []string{"none", "all", "changed"}, about: "The lookups to read again afterwards; changed means those on the tables that it wrote. Default: none."},
		},
		checkCall: checkStatement,
	}
}

func (b *Backend) readDatabaseURL(f field) Secret {
	const example = "postgres://USER:PASSWORD@HOST:5432/DATABASE"
	address, ok := b.readFilled(f.required("add the database's address, like url: " + example))
	if !ok {
		return address
	}
	parsed, err := url.Parse(address.Reveal())
	if err != nil || (parsed.Scheme != "postgres" && parsed.Scheme != "postgresql") || strings.ContainsAny(address.Reveal(), "# ") ||
		(parsed.Host == "" && !parsed.Query().Has("host")) {
		f.fail("is not the address of a PostgreSQL database", "write it like "+example+", with special characters percent-encoded")
	}
	return address
}

// BindNames turns each @name of a statement into $1, $2 and so on, and lists the names in that order.
// A name that is not among those given is listed as empty.
func BindNames(statement string, given []string) (numbered string, names []string) {
	args := pgx.NamedArgs{}
	for _, name := range given {
		args[name] = name
	}
	numbered, ordered, _ := args.RewriteQuery(context.Background(), nil, statement, nil) // only the strict variant can fail
	for _, arg := range ordered {
		name, _ := arg.(string)
		names = append(names, name)
	}
	return numbered, names
}

var (
	placeholder        = regexp.MustCompile(`@(\w+)`)
	transactionControl = regexp.MustCompile(`(?i)^\s*(begin|start|commit|end|rollback|abort|savepoint|prepare|set|reset|listen|declare|copy)\b`)
)

func checkStatement(f field, call *Call, _ *Backend) {
	fixed := call.Fixed("statement")
	if fixed == nil {
		return
	}
	statement := f.get("statement")
	switch {
	case strings.TrimSpace(fixed[0]) == "":
		statement.failOnce("is empty", "write one statement")
	case transactionControl.MatchString(fixed[0]):
		statement.failOnce("works on the session or the transaction, which belong to the hub",
			"write one statement that reads or writes; join several with WITH, or put them in a function")
	}
	var candidates []string
	for _, match := range placeholder.FindAllStringSubmatch(fixed[0], -1) {
		candidates = append(candidates, match[1])
	}
	_, used := BindNames(fixed[0], candidates)
	for _, name := range used {
		if !f.get("params").get(name).set() {
			statement.fail(fmt.Sprintf("uses @%s, which is not in params", name), fmt.Sprintf("add it, like params: {%[1]s: .%[1]s}", name))
		}
	}
	for _, param := range f.get("params").pairs() {
		if !slices.Contains(used, param.key) {
			param.failOnce("is not used by the statement", fmt.Sprintf("write @%s where it belongs, outside any quotes; or remove it", param.key))
		}
	}
}
