package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"millrace/internal/document"
)

func stored(text string) *document.Document { return document.Stored("", []byte(text), nil) }

func compiled(tb testing.TB, source string) *Expr {
	tb.Helper()
	e, err := Compile(source, Step)
	if err != nil {
		tb.Fatalf("compile %s: %v", source, err)
	}
	return e
}

const order = `{"price":19.90,"tiny":0.123456789012345678,"qty":3,"text":"10.50","name":"a b/c",
	"ids":[9007199254740993,9007199254740992],"items":[{"n":0.1},{"n":0.2},{}],"huge":1e999999999}`

func orderEnv() *Env {
	return &Env{
		Message: stored(order), ID: "o-1", Key: "k_1", Number: 9007199254740993,
		Steps:      map[string]*document.Document{"tax": stored(`{"total": 1.10}`), "erp": stored(`<ok n="1"/>`)},
		AcceptedAt: time.Date(2026, 5, 1, 9, 0, 0, 500_000_000, time.FixedZone("", -3*3600)),
		Headers:    map[string]string{"X-Store": "7"},
	}
}

func TestResults(t *testing.T) {
	for _, c := range [][2]string{
		{`{price, tiny, ids, huge}`, `{"huge":1e999999999,"ids":[9007199254740993,9007199254740992],"price":19.90,"tiny":0.123456789012345678}`},
		{`[19.90, -0.10, .5, 1., 007, 1e3, 123456789012345678901234567890]`, `[19.90,-0.10,0.5,1,7,1e3,123456789012345678901234567890]`},
		{`[0.10 + 0.20 == 0.3, 0.1 + 0.2, 1.10 - 1.1, .price * .qty, -.price, 5.5 % 2, -7 % 3, 1e3 + 1]`, `[true,0.3,0.00,59.70,-19.90,1.5,-1,1001]`},
		{`[.ids[0] + 1, 9223372036854775807 + 1, 4294967296 * 4294967296]`, `[9007199254740994,9223372036854775808,18446744073709551616]`},
		{`[2 / 3, 10 / 4, 10.00 / 4, 100 / 0.1, 0 / 5, 6 / 3]`, `[0.6666666666666666666666666666666667,2.5,2.50,1000,0,2]`},
		{`35190800000000000000550010000476051000476050 / 10`, `3519080000000000000055001000047605100047605`},
		{`[1.005, 2.5, -1.005, -0.001, 0.005, 0.0005, 999.995, 1e2] | map(fixed(2))`, `["1.01","2.50","-1.01","0.00","0.01","0.00","1000.00","100.00"]`},
		{`[2.5, -2.5, 0.001, -0.001] | map([floor, ceil, round, trunc])`, `[[2,3,3,2],[-3,-2,-3,-2],[0,1,0,0],[-1,0,0,0]]`},
		{`[-19.90 | abs, length] + [9007199254740993.5 | floor]`, `[19.90,19.90,9007199254740993]`},
		{`[pow(1.1; 2), pow(10; -2), pow(2; 64), pow(5; 0)]`, `[1.21,0.01,18446744073709551616,1]`},
		{`.ids | [.[0] == .[1], .[0] > .[1], sort, min, max, (unique | length)]`, `[false,true,[9007199254740992,9007199254740993],9007199254740992,9007199254740993,2]`},
		{`[0.10000000000000000002, 0.1, 0.10] | [unique, group_by(.), . - [0.1], index(0.1), contains([0.10000000000000000001])]`,
			`[[0.1,0.10000000000000000002],[[0.1,0.10],[0.10000000000000000002]],[0.10000000000000000002],1,false]`},
		{`0.1 | [IN(0.10), IN(0.10000000000000000001)]`, `[true,false]`},
		{`[([.items[].n // 0] | add), add(.items[:2][].n), ([] | add)]`, `[0.3,0.3,null]`},
		{`[range(0; 0.4; 0.1)]`, `[0,0.1,0.2,0.3]`},
		{`{n: 0.1} | .n += 0.2 | .n *= 2 | .n -= 0.1 | .n /= 2 | .m //= 1.50 | .list += [1]`, `{"list":[1],"m":1.50,"n":0.25}`},
		{`[(.text | tonumber), ("007" | tonumber), (.price | tostring), "\(.price)", ([.price, 1.0] | join(" "), @csv)]`, `[10.50,7,"19.90","19.90","19.90 1.0","19.90,1.0"]`},
		{`[.price, .tiny] | tojson | fromjson`, `[19.90,0.123456789012345678]`},
		{`"\(.text)\(.text)" + "-" + .text`, `"10.5010.50-10.50"`},
		{`def add: 1; def now: 2; [add, now, (3 as $key | $key)]`, `[1,2,3]`},
		{`{$id, $group, $key, $number, $accepted_at, $headers}`,
			`{"accepted_at":"2026-05-01T12:00:00.5Z","group":null,"headers":{"X-Store":"7"},"id":"o-1","key":"k_1","number":9007199254740993}`},
		{`$accepted_at | fromdate + 86400 | todate`, `"2026-05-02T12:00:00Z"`},
		{`[$steps.tax.total + $message.price, $steps.erp.ok."@n", $steps.skipped, ($steps | keys)]`, `[21.00,"1",null,["erp","tax"]]`},
		{`$steps.tax`, `{"total": 1.10}`},
	} {
		if got, err := compiled(t, c[0]).JSON(stored(order), orderEnv()); err != nil || string(got) != c[1] {
			t.Errorf("%s\n got %s, %v\nwant %s", c[0], got, err, c[1])
		}
	}
}

func TestMistakesSuggestTheFix(t *testing.T) {
	for _, c := range [][2]string{
		{`.missing + 1`, "// 0"}, {`2 * .missing`, "// 0"}, {`.missing += 1`, "// 0"}, {`-.missing`, "// 0"},
		{`[.items[].n] | add`, "// 0"}, {`[.a, .b] | add`, "// 0"}, {`.name + .missing`, "// 0"}, {`.missing > 0`, "// 0"},
		{`.text > 5`, "tonumber"}, {`5 <= .text`, "tonumber"}, {`.text + .text`, "tonumber"}, {`.text += "1"`, "tonumber"},
		{`[.text, .text] | add`, "tonumber"}, {`.text * 2`, "tonumber"}, {`.text / "2"`, "tonumber"}, {`.text | fixed(2)`, "tonumber"},
		{`"1,50" | tonumber`, "commas"}, {`"NaN" | tonumber`, "not a number"}, {`1 / 0`, "divisor"}, {`1 % 0`, "divisor"},
		{`pow(2; 0.5)`, "whole exponent"}, {`1 | fixed(-1)`, "fixed(2)"},
		{`.ids[]`, "collect"}, {`empty`, "no result"}, {`[.missing[]]`, "[]?"}, {`.ids.first`, "check the path"},
		{`error("no stock")`, "no stock"},
	} {
		if got, err := compiled(t, c[0]).JSON(stored(order), nil); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %s, %v; want an error with %q", c[0], got, err, c[1])
		}
	}
}

func TestRunawaysEnd(t *testing.T) {
	const doubled = `reduce range(100) as $i (0; [., .]) | `
	for _, source := range []string{
		`.huge + 1`, `.huge > 1`, `"1e999999999" | tonumber`, `pow(10; 1e9)`, `10 | until(false; . * .)`,
		`"x" * 1e9`, `try ("x" * 1e9) catch 1`, `"x" | until(false; "\(.)\(.)")`, `[1] | until(false; . + .)`,
		`"x" * 1e5 | gsub(""; "y" * 1e5)`, `"x" * 1e5 | . as $long | explode | join($long)`,
		`[range(1e12)]`, `def f: 1 + f; f`, `def f: f; f`, `[range(1e4)] as $all | def f: $all[] | f; f`,
		`[] | .[500000000] = 1`, `null | setpath([500000000]; 1)`, `null | pick(.[500000000])`,
		doubled + `.`, doubled + `. == .`, doubled + `del(.[0])`, doubled + `.[0] |= empty`,
		`reduce range(1e4) as $i (0; [.]) | tojson`,
	} {
		_, err := compiled(t, source).JSON(stored(order), nil)
		if _, ok := errors.AsType[limitError](err); !ok {
			t.Errorf("%s: got %v, want a limit", source, err)
		}
	}
	if _, err := compiled(t, `"\n" * 9e6`).JSON(nil, nil); !errors.Is(err, errResultTooLarge) {
		t.Errorf("a result over the limit gave %v", err)
	}
}

func TestLargeDocumentsFitTheBudget(t *testing.T) {
	var items []string
	for i := range 20_000 {
		items = append(items, fmt.Sprintf(`{"sku":"s-%d","price":0.10,"qty":3}`, i))
	}
	input := stored("[" + strings.Join(items, ",") + "]")
	for source, want := range map[string]string{
		`map(.total = .price * .qty) | sort_by(.sku) | map(.total) | add`: "6000.00",
		`.[] |= (if .sku < "s-1" then .qty = 1 else empty end) | length`:  "1",
		`.[].price += 0.01 | INDEX(.sku) | length`:                        "20000",
		`map(.sku) | join(" ") | gsub("[0-9]+"; "") | length`:             "59999",
	} {
		if got, err := compiled(t, source).JSON(input, nil); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestCompileRefusals(t *testing.T) {
	for _, c := range [][2]string{
		{``, "empty"}, {`# note`, "empty"}, {`def f: 1;`, "empty"},
		{`{a: `, "not valid jq"}, {`.a.@id`, `."@id"`}, {`@id`, "XML attribute"}, {`orderNr`, "write .orderNr"},
		{`now`, "$accepted_at"}, {`env.HOME`, "same result"}, {`$ENV`, "same result"}, {`{$ENV}`, "same result"},
		{`input`, "same result"}, {`localtime`, "same result"}, {`def f: def now: 1; now; now`, "same result"},
		{`halt`, "error("}, {`debug`, "error("}, {`import "a" as a; .`, "modules"},
		{`sqrt`, "floats"}, {`"\(log)"`, "floats"}, {`1e999999999`, "1000 digits"},
		{`_add(1; 2)`, "no function"}, {`_number(1)`, "no function"}, {`jq::now`, "no function"}, {`fixed`, "takes 1"},
		{`$nope`, "$message, $headers"}, {`$steps.tax`, "until the message is accepted"}, {`{$key}`, "until the message is accepted"},
	} {
		if _, err := Compile(c[0], Intake); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %v, want an error with %q", c[0], err, c[1])
		}
	}
}

func TestStepsThatAreRead(t *testing.T) {
	for _, c := range []struct {
		source string
		steps  []string
		uses   bool
	}{
		{`{a: $steps.tax.total, b: "\($steps["e-1"])", c: $steps."tax"}`, []string{"e-1", "tax"}, true},
		{`{$steps}`, nil, true},
		{`. as {$steps} | $steps.tax`, nil, false},
		{`.steps.tax`, nil, false},
	} {
		if e := compiled(t, c.source); !slices.Equal(e.Steps(), c.steps) || slices.Contains(e.uses.variables, stepsVariable) != c.uses {
			t.Errorf("%s: got %q, %t", c.source, e.Steps(), slices.Contains(e.uses.variables, stepsVariable))
		}
	}
}

func TestOnlyMentionedRepliesAreRead(t *testing.T) {
	env := orderEnv()
	env.Steps["deep"] = stored(strings.Repeat("[", 300))
	if got, err := compiled(t, `$steps.tax.total * 2`).JSON(nil, env); err != nil || string(got) != "2.20" {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := compiled(t, `$steps.deep`).JSON(nil, env); err == nil || !strings.Contains(err.Error(), "step deep") {
		t.Errorf("got %v, want an error that names the step", err)
	}
}

func TestScalarAndBool(t *testing.T) {
	for source, want := range map[string]Scalar{
		`.price`: {Number, "19.90"}, `.qty - 3`: {Number, "0"}, `.text`: {String, "10.50"}, `.qty < 0`: {Boolean, "false"},
		`.missing`: {}, `empty`: {}, `.ids`: {Kind: Array}, `{}`: {Kind: Object},
	} {
		e := compiled(t, source)
		if got, err := e.Scalar(stored(order), nil); err != nil || got != want {
			t.Errorf("%s: got %v, %v; want %v", source, got, err, want)
		}
		if got, err := e.Bool(stored(order), nil); err != nil || got != (want.Kind != Null && want.Text != "false") {
			t.Errorf("%s: got truth %t, %v", source, got, err)
		}
	}
}

func TestScalarTextIsACopy(t *testing.T) {
	input := stored(`{"id":"m-1"}`)
	got, err := compiled(t, ".id").Scalar(input, nil)
	clear(input.Bytes)
	if err != nil || got.Text != "m-1" {
		t.Errorf("got %q, %v", got.Text, err)
	}
}

func TestSplit(t *testing.T) {
	for _, c := range [][3]string{
		{`.a[]`, `{"a": [{"z": 1.0, "b": 2}, null]}`, `{"z": 1.0, "b": 2}|null`},
		{`.a[] + {c}`, `{"a": [{"z": 1.0}, {}], "c": 1}`, `{"c":1,"z":1.0}|{"c":1}`},
		{`.a.b[]`, `<a><b n="1"/><b n="2"/></a>`, `{"@n":"1"}|{"@n":"2"}`},
		{`.a[]`, `{"a": []}`, ``},
	} {
		input := stored(c[1])
		input.Line = 7
		var got []string
		for part, err := range compiled(t, c[0]).Split(input, nil) {
			if err != nil || part.Line != 7 || part.ContentType != "application/json" {
				t.Fatalf("%s: got %+v, %v", c[0], part, err)
			}
			got = append(got, string(part.Bytes))
		}
		if strings.Join(got, "|") != c[2] {
			t.Errorf("%s: got %q, want %s", c[0], got, c[2])
		}
	}
}

func TestReply(t *testing.T) {
	for body, want := range map[string]string{`{"n": 1.50}`: `[503,{"n":1.50}]`, ``: `[503,null]`, `Busy`: `[503,"Busy"]`} {
		if got, err := compiled(t, `[.status, .body]`).JSON(Reply(503, stored(body)), nil); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", body, got, err, want)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	e := compiled(t, `({a: {b: [1, 2]}, c: 1} | del(.c) | .a.b[0]) + (tostring | sub("^"; "") | tonumber)`)
	var workers sync.WaitGroup
	for worker := range 8 {
		workers.Go(func() {
			for range 50 {
				if got, err := e.Scalar(stored(fmt.Sprint(worker)), nil); err != nil || got.Text != fmt.Sprint(worker+1) {
					t.Errorf("worker %d: got %v, %v", worker, got, err)
				}
			}
		})
	}
	workers.Wait()
}

func FuzzEvaluate(f *testing.F) {
	for _, seed := range []string{`.items[].n += 1.5`, `{a: .price / 3 | fixed(2)}`, `.name | gsub("(?<c>.)"; "\(.c)-")`, `reduce .ids[] as [$a] ?// $a (0; . - $a)`} {
		f.Add(seed, order)
	}
	f.Fuzz(func(t *testing.T, source, input string) {
		e, err := Compile(source, Step)
		if err != nil {
			return
		}
		first, err := e.JSON(stored(input), orderEnv())
		second, again := e.JSON(stored(input), orderEnv())
		if string(first) != string(second) || fmt.Sprint(err) != fmt.Sprint(again) || strings.Contains(fmt.Sprint(err), "broke down") {
			t.Fatalf("got %s, %v; then %s, %v", first, err, second, again)
		}
	})
}
