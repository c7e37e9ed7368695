package expr

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cockroachdb/apd/v3"
	"github.com/itchyny/gojq"
)

// An expression may call only what this file lists, so a new release of gojq cannot bring in
// a function that is inexact, unbounded or not deterministic.

type signature struct {
	name  string
	arity int
}

// native is a jq function written in Go. It returns its result, or an error that try can catch.
type native func(m *machine, input value, args []value) value

var rangeFunction = signature{"range", 3}

// natives holds operators under their symbols. Names that start with _ are private.
var natives = map[signature]native{
	{"+", 2}: binary((*machine).add), {"-", 2}: binary((*machine).subtract),
	{"*", 2}: binary((*machine).multiply), {"/", 2}: binary((*machine).divide), {"%", 2}: binary((*machine).remainder),
	{"+", 0}: numeric("+", (*apd.Decimal).Set), {"-", 0}: numeric("-", (*apd.Decimal).Neg),

	{"==", 2}: equality(true), {"!=", 2}: equality(false),
	{"<", 2}: ordering("<", -1, -1), {"<=", 2}: ordering("<=", -1, 0),
	{">", 2}: ordering(">", 1, 1), {">=", 2}: ordering(">=", 0, 1),

	{"_number", 1}:  func(_ *machine, _ value, args []value) value { return json.Number(args[0].(string)) },
	{"tonumber", 0}: toNumber, {"fixed", 1}: fixed, {"pow", 2}: binary((*machine).power),
	{"abs", 0}: numeric("abs", (*apd.Decimal).Abs), {"fabs", 0}: numeric("fabs", (*apd.Decimal).Abs),
	{"floor", 0}: whole("floor", apd.RoundFloor), {"ceil", 0}: whole("ceil", apd.RoundCeiling),
	{"round", 0}: whole("round", apd.RoundHalfUp), {"trunc", 0}: whole("trunc", apd.RoundDown),

	{"add", 0}: addAll, {"join", 1}: join, {"split", 1}: splitText, {"fromjson", 0}: fromJSON,
	{"contains", 1}: contains, {"_positions", 1}: positions, {"bsearch", 1}: search,
	{"_sort", 1}: keyed("sort", sortByKeys), {"_group", 1}: keyed("group_by", groupByKeys),
	{"_min", 1}: keyed("min", minByKeys), {"_max", 1}: keyed("max", maxByKeys),

	{"test", 2}: regular(testText), {"_matches", 2}: regular(matchObjects), {"_captures", 2}: regular(namedCaptures),
	{"_between", 2}: regular(textBetween), {"_interleave", 1}: interleave,

	lookupFunction: lookUp,

	{"_keeping", 0}: chargeFixed(2 * elementBytes), {"_recursing", 0}: chargeFixed(frameBytes),
	{"_copying", 0}: chargeCopies(1), {"_iterating", 0}: chargeCopies(2), {"_expanding", 0}: chargeCopies(elementBytes),
	{"_walking", 0}: chargeWhole(0), {"_printing", 0}: chargeWhole(2), {"_flattening", 0}: chargeWhole(elementBytes / 2),
	{"_updating", 1}: chargeUpdate, {"_deletion_bill", 0}: newDeletionBill, {"_pay", 0}: payDeletionBill,
}

// borrowed lists the functions of gojq that are used as they are, each with the charge,
// if any, that is made on its input first.
var borrowed = func() map[signature]string {
	charges := map[signature]string{}
	for charge, names := range map[string]string{
		"": `empty/0 not/0 type/0 length/0 utf8bytelength/0 has/1 in/1 select/1 path/1 getpath/1 paths/0 paths/1
			recurse/0 repeat/1 walk/1 first/0 first/1 last/0 last/1 nth/1 nth/2 limit/2 skip/2 isempty/1
			all/0 all/1 all/2 any/0 any/1 any/2 arrays/0 objects/0 iterables/0 booleans/0 numbers/0 strings/0 nulls/0
			values/0 scalars/0 toboolean/0 startswith/1 endswith/1 ltrimstr/1 rtrimstr/1 trimstr/1 ltrim/0 rtrim/0 trim/0
			combinations/0 combinations/1 tostream/0 fromstream/1 truncate_stream/1 JOIN/2 JOIN/3 JOIN/4
			gmtime/0 mktime/0 strftime/1 strptime/1 todate/0 todateiso8601/0`,
		"_copying":    "keys/0 reverse/0 implode/0 ascii_downcase/0 ascii_upcase/0 from_entries/0",
		"_iterating":  "map/1 to_entries/0 with_entries/1",
		"_expanding":  "explode/0",
		"_printing":   "tostring/0 tojson/0 format/1 error/0",
		"_flattening": "flatten/0 flatten/1",
	} {
		for entry := range strings.FieldsSeq(names) {
			name, arity, _ := strings.Cut(entry, "/")
			charges[signature{name, int(arity[0] - '0')}] = charge
		}
	}
	return charges
}()

//go:embed library.jq
var librarySource string

// library holds the source of each function that is written in jq.
var library = sync.OnceValue(func() map[signature]string {
	sources := map[signature]string{}
	for _, definition := range mustParse(librarySource).FuncDefs {
		sources[signature{definition.Name, len(definition.Args)}] = definition.String()
	}
	return sources
})

func mustParse(source string) *gojq.Query {
	query, err := gojq.Parse(source)
	if err != nil {
		panic(fmt.Errorf("parse library.jq: %w", err))
	}
	return query
}

func isOwn(name signature) bool {
	return natives[name] != nil || library()[name] != "" || name == rangeFunction
}

const notRepeatable = "an expression must give the same result on every retry and node; use the message, or $accepted_at for the time"

var refusals = map[string]string{
	"now env input inputs input_filename input_line_number localtime strflocaltime": notRepeatable,

	"halt halt_error debug stderr builtins modulemeta": `an expression can only compute a value; use error("...") to fail`,

	`sqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p logb sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh
	gamma tgamma lgamma erf erfc j0 j1 jn y0 y1 yn significand frexp modf ldexp scalb scalbln nearbyint rint copysign drem
	fdim fmax fmin fmod fma hypot nextafter nexttoward remainder infinite nan isinfinite isnan isnormal isfinite finites
	normals`: "it works on floats, and numbers here are exact decimals; use arithmetic, round, fixed or pow",
}

func refusal(called signature) string {
	for names, reason := range refusals {
		if slices.Contains(strings.Fields(names), called.name) {
			return called.name + " is not available: " + reason
		}
	}
	var arities []string
	for arity := range 5 {
		other := signature{called.name, arity}
		if _, ok := borrowed[other]; (ok || isOwn(other)) && !strings.HasPrefix(called.name, "_") {
			arities = append(arities, strconv.Itoa(arity))
		}
	}
	if len(arities) > 0 {
		return fmt.Sprintf("%s takes %s arguments, not %d; separate arguments with ;", called.name, strings.Join(arities, " or "), called.arity)
	}
	return fmt.Sprintf(`there is no function %s; write .%[1]s for a field, or "%[1]s" for text`, called.name)
}
