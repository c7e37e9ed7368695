package expr

import (
	"encoding/json"
	"math/big"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/itchyny/gojq"
)

// The forms of generated programs, in which Q stands for a further expression. They have small integers only, and
// catch no errors, since we refuse more than gojq does. Only arrays of arrays are transposed: like jq, we take more.
var (
	leaves = []string{
		`.`, `.a`, `.b`, `.c`, `.s`, `.a[]`, `.a[1:]`, `.c[0]`, `.b.x`, `.c[].k`, `.[]?`, `..`, `$v`, `0`, `1`, `2`, `-3`, `"a"`, `"é,b"`, `null`, `true`, `[]`, `{}`, `empty`,
		`length`, `keys`, `add`, `sort`, `unique`, `min`, `max`, `reverse`, `flatten`, `([[.], [1, .]] | transpose)`, `tojson`, `tostring`, `to_entries`, `not`, `@json`, `[paths]`,
	}
	forms = []string{
		`(Q | Q)`, `(Q, Q)`, `[Q]`, `{k: Q}`, `{(Q): Q}`, `"<\(Q)>"`, `-(Q)`, `(Q)[]`, `(Q)[Q]`, `.[Q:Q]`,
		`(Q + Q)`, `(Q - Q)`, `(Q * Q)`, `(Q % Q)`, `(Q == Q)`, `(Q != Q)`, `(Q < Q)`, `(Q >= Q)`, `(Q and Q)`, `(Q or Q)`,
		`(Q = Q)`, `(Q |= Q)`, `(Q += Q)`, `(Q -= Q)`, `del(Q)`, `[path(Q)]`, `pick(Q)`, `setpath([Q]; Q)`,
		`(Q as $v | Q)`, `(Q as [$v] | Q)`, `(def f: Q; f | f)`, `(def f(g): g, Q; f(Q))`, `if Q then Q else Q end`,
		`reduce (Q) as $v (Q; Q)`, `foreach (Q) as $v (Q; Q; Q)`, `first(Q)`, `limit(2; Q)`, `limit(5; range(Q))`,
		`map(Q)`, `map_values(Q)`, `select(Q)`, `sort_by(Q)`, `group_by(Q)`, `unique_by(Q)`, `min_by(Q)`, `max_by(Q)`,
		`contains(Q)`, `inside(Q)`, `indices(Q)`, `IN(Q)`, `INDEX(Q)`, `join(",")`, `split(",")`,
		`test("é")`, `[match("(a)|(?<n>b)"; "g")]`, `[scan("[a-é]")]`, `gsub("(?<x>[ab])"; "\(.x)-")`, `[splits(",")]`,
	}
)

// generate spends choices on a program, and ends it with leaves once they run out.
func generate(choices *[]byte, depth int) string {
	if len(*choices) == 0 {
		return "."
	}
	choice := int((*choices)[0]) % (len(leaves) + len(forms))
	if *choices = (*choices)[1:]; depth == 0 || choice < len(leaves) {
		return leaves[choice%len(leaves)]
	}
	parts := strings.Split(forms[choice-len(leaves)], "Q")
	for i := range parts[1:] {
		parts[i] += generate(choices, depth-1)
	}
	return strings.Join(parts, "")
}

func FuzzRewritingAgreesWithGojq(f *testing.F) {
	const message = `{"a":[3,1,2,1],"b":{"x":[1,[2]],"y":null},"c":[{"k":2,"n":"b"},{"k":1},{"k":2}],"s":"a,é,b"}`
	for form := range forms {
		f.Add([]byte{byte(len(leaves)), byte(1 + form%4), byte(len(leaves) + form), 0, 14, 15})
	}
	f.Fuzz(func(t *testing.T, choices []byte) {
		source := `1 as $v | [` + generate(&choices, 4) + `]`
		got, err := compiled(t, source).JSON(stored(message), nil)
		if err != nil {
			if strings.Contains(err.Error(), "broke down") {
				t.Fatal(err)
			}
			return
		}
		result, _ := mustParse(message + " | " + source).Run(nil).Next()
		if err, failed := result.(error); failed {
			// Within path(...), gojq takes the operand of an update for a part of the path. We bind it first.
			if strings.HasPrefix(err.Error(), "invalid path against") && (strings.Contains(source, "+=") || strings.Contains(source, "-=")) {
				return
			}
			t.Fatalf("%s gives %s, where gojq fails: %v", source, got, err)
		}
		if want, _ := gojq.Marshal(result); string(got) != string(want) {
			t.Fatalf("%s gives %s, and in gojq %s", source, got, want)
		}
	})
}

// shortNumber is well within maxDigits, and so are its sums and products.
var shortNumber = regexp.MustCompile(`^[+-]?([0-9]{1,60}\.?[0-9]{0,60}|\.[0-9]{1,60})([eE][+-]?[0-9]{1,2})?$`)

func FuzzDecimalsAgreeWithFractions(f *testing.F) {
	for _, seed := range [][2]string{{"19.90", "3"}, {"-0.005", "1e-2"}, {"2147483647", "-2147483648"}, {"007", ".5"}, {"9007199254740993", "-0"}, {"1e9999", "x"}} {
		f.Add(seed[0], seed[1])
	}
	all := compiled(f, `map(tonumber) as [$a, $b] | [$a + $b, $a - $b, $a * $b, ($a | floor), ($a | fixed(2) | tonumber),
		(if $a < $b then -1 elif $a == $b then 0 else 1 end), (select($b != 0) | $a % $b, $a / $b)]`)
	f.Fuzz(func(t *testing.T, left, right string) {
		input, _ := json.Marshal([]string{left, right}) // strings always encode
		text, err := all.JSON(stored(string(input)), nil)
		if !shortNumber.MatchString(left) || !shortNumber.MatchString(right) {
			if err != nil && strings.Contains(err.Error(), "broke down") {
				t.Fatal(err)
			}
			return
		}
		var got []json.Number
		if err != nil || json.Unmarshal(text, &got) != nil {
			t.Fatalf("%s gives %s, %v", input, text, err)
		}
		fraction := func(text string) *big.Rat { r, _ := new(big.Rat).SetString(text); return r }
		a, b := fraction(left), fraction(right)
		want := []*big.Rat{
			new(big.Rat).Add(a, b), new(big.Rat).Sub(a, b), new(big.Rat).Mul(a, b),
			new(big.Rat).SetInt(new(big.Int).Div(a.Num(), a.Denom())), fraction(a.FloatString(2)), big.NewRat(int64(a.Cmp(b)), 1),
		}
		if b.Sign() != 0 {
			quotient := new(big.Rat).Quo(a, b)
			whole := new(big.Rat).SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
			want = append(want, whole.Sub(a, whole.Mul(whole, b)))
			miss := new(big.Rat).Sub(fraction(got[len(got)-1].String()), quotient)
			if miss.Abs(miss).Cmp(quotient.Abs(quotient.Mul(quotient, fraction("5e-34")))) > 0 {
				t.Fatalf("%s / %s gives %s", left, right, got[len(got)-1])
			}
		}
		for i := range want {
			if fraction(got[i].String()).Cmp(want[i]) != 0 {
				t.Fatalf("%s gives %s, whose item %d should be %s", input, text, i, want[i])
			}
		}
	})
}

func FuzzPathTemplate(f *testing.F) {
	f.Add(`/\((1 + 2) * 3)/\(")\(.)")?a=\(.)`, "a/../b?c=d&e#f %2F+é")
	fixed, err := CompileTemplate(`/a/\(.)/b?q=\(.)&r=1`)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, source, value string) {
		input, _ := json.Marshal(value) // a string always encodes
		if template, err := CompileTemplate(source); err == nil {
			path, err := template.Path(stored(string(input)), orderEnv())
			if err == nil && !strings.HasPrefix(path, strings.Split(source, `\(`)[0]) || err != nil && strings.Contains(err.Error(), "broke down") {
				t.Fatalf("%q gives %q, %v", source, path, err)
			}
		}
		path, err := fixed.Path(stored(string(input)), nil)
		if unfit := value == "" || value == "." || value == ".." || len(value) > maxPathValueBytes; unfit || !utf8.ValidString(value) {
			if unfit && err == nil {
				t.Fatalf("%q gives %q", value, path)
			}
			return
		}
		address, err := url.Parse(path)
		if err != nil || address.Path != "/a/"+value+"/b" || strings.Count(address.EscapedPath(), "/") != 3 ||
			address.Query().Encode() != (url.Values{"q": {value}, "r": {"1"}}).Encode() {
			t.Fatalf("%q gives %q, %v", value, path, err)
		}
	})
}
