package expr

import (
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/itchyny/gojq"
)

// Where no decimal or mistake is involved, rewriting must not change what jq means.
func TestRewritingAgreesWithGojq(t *testing.T) {
	const input = `{"a":[3,1,2,1],"o":{"x":{"y":1},"z":[{"k":2,"v":"b"},{"k":1,"v":"a"},{"k":2,"v":"c"}]},"s":"aé-b1 É22","n":null}`
	for source := range strings.Lines(`(1,2) + (10,20), (1,2) < (2,1), -(1,2), .a[-1], .a[1:-1], .a[.a[1]]
		.a[] += (1,2), (.a[0], .n) = (7,8), .n //= 4, .a[1:3] = [9], .a[6] = 1, .a[-1] |= . * 2
		.a[] |= select(. > 1), (.o | map_values(empty)), (.. | numbers) |= . + 1, (.a[0] |= (5,6))
		del(.a[0,2], .o.x), delpaths([["s"]]), setpath(["p",1]; 2), pick(.o.x, .a[1]), del(.a[] | select(. == 1))
		[paths], [path(.o.z[].k)], [path(.a[]?, .s[]?)], [.s[]?], [.o[][]?], [.a[]?.b?], (try .s.x[]? catch "caught")
		path(first(.a[])), path(.o | recurse(.x?; . != null)), (def f: .a[0]; f = 1), [tostream], fromstream(tostream)
		.a | sort, unique, min, max, add, reverse, . - [1], indices(1), index([1,2]), rindex(1), index(9), (sort | bsearch(2, 0))
		.o.z | sort_by(.k), sort_by(-.k, .v), group_by(.k), unique_by(.k), min_by(.k), max_by(.k), add, INDEX(.k), INDEX(.[]; .v)
		[] | sort, unique, min, max, add, join(","), transpose, group_by(.), INDEX(.)
		[null, true, false, 1, "a", [], {}, [0], {a: 1}, {b: 0}, {a: 0}] | sort
		[[1], null, [2], [3]], [null, {a: 1}, {b: 2}, {c: 3}], ["a", "1"], {b: 1, a: 2} | add, .
		[[1,2],[3]] | transpose, flatten, [combinations]
		.o * {x: {w: 2}}, .o + {x: 1}, .s * 2, .s / "-", (.s | split(""), split("1")), ("" | split(",")), ([1,null,"a",true] | join("-"))
		contains({a: [1], s: "é"}), contains({q: 1}), ([1] | inside([1,2])), (.s | indices("2"), index("b"), rindex("é")), ("aaa" | indices("aa"))
		.s | [match("(?<l>[a-z])(\\d)?"; "g")], match(["é", "ig"]), capture("(?<n>\\d+)(?<m>x)?"), [scan("\\d+")], [scan("(.)(\\d)")], test("B"; "i"), test("x")
		.s | sub("\\d"; "#"), gsub("(?<d>\\d)"; "<\(.d)>"), gsub("é"; "e"; "i"), gsub("x"; "y"), sub("a"; "1", "2"), gsub(""; "."), [splits("\\d")], split("-| "; null)
		[range(3)], [range(1; 3)], [range(5; 0; -2)], [range(0,1; 2,3)], [limit(2; .a[])], [1 | while(. < 9; . * 2)], (1 | until(. > 9; . * 2))
		reduce .a[] as $n (0; . + $n), [foreach .o.z[] as {$k, v: $v} (0; . + $k; [., $v])], (label $out | .a[] | ., break $out)
		. as {a: [$first], ("s"): $s, "\("n")": $n} | {$first, $s, "k\($first)": $n, "s", (.s): 1, o}
		def f($x; g): $x + x + g; def fact: if . < 2 then 1 elif . == 2 then 2 else . * (. - 1 | fact) end; f(1; 2), (5 | fact)
		@base64 "x\(.s)y", @uri "\(.s)", (.a | @csv, @json), "\(1,2)-\("a","b")", (try error({a: 1}) catch .), (2 | IN(1,2)), IN(.a[]; 9)
		.o | to_entries, with_entries(.key += "!"), walk(if type == "number" then . + 1 end), keys, any(.z[]; .k > 1)
		"2026-05-01T12:00:00Z" | fromdate, (fromdate | gmtime, strftime("%F"))`) {
		query, err := gojq.Parse("[" + source + "]")
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		tree, _ := stored(input).Value()
		result, _ := query.Run(tree).Next()
		if err, failed := result.(error); failed {
			t.Fatalf("%s: %v", source, err)
		}
		want, _ := gojq.Marshal(result)
		if got, err := compiled(t, "["+source+"]").JSON(stored(input), nil); err != nil || string(got) != string(want) {
			t.Errorf("%s got %s, %v\nwant %s", source, got, err, want)
		}
	}
}

func TestEveryListedFunctionCompiles(t *testing.T) {
	for _, name := range slices.Concat(slices.Collect(maps.Keys(borrowed)), slices.Collect(maps.Keys(library()))) {
		source := name.name
		if name.arity > 0 {
			source += "(." + strings.Repeat("; .", name.arity-1) + ")"
		}
		if _, err := Compile(source, Intake); (err != nil) != strings.HasPrefix(source, "_") {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestArithmeticAgreesWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	number := func() (string, *big.Rat) {
		text := fmt.Sprintf("%s%d%s", pick(random, "", "-"), 1+random.Uint64N(1<<random.IntN(64)), pick(random, "", ".5", ".005", ".10", "e-7", "e3"))
		rational, _ := new(big.Rat).SetString(text)
		return text, rational
	}
	e := compiled(t, `.[0] as $a | .[1] as $b | $a + $b, $a - $b, $a * $b, ($a | fixed(2) | tonumber), ([$a, $b] | min), $a / $b`)
	for range 1000 {
		left, a := number()
		right, b := number()
		var got []*big.Rat
		for part, err := range e.Split(stored("["+left+","+right+"]"), nil) {
			if err != nil {
				t.Fatal(err)
			}
			result, _ := new(big.Rat).SetString(string(part.Bytes))
			got = append(got, result)
		}
		cents, _ := new(big.Rat).SetString(a.FloatString(2))
		least := slices.MinFunc([]*big.Rat{a, b}, (*big.Rat).Cmp)
		for i, want := range []*big.Rat{new(big.Rat).Add(a, b), new(big.Rat).Sub(a, b), new(big.Rat).Mul(a, b), cents, least} {
			if got[i].Cmp(want) != 0 {
				t.Fatalf("%s and %s: result %d is %s, want %s", left, right, i, got[i], want)
			}
		}
		want := new(big.Rat).Quo(a, b)
		relative := new(big.Rat).Quo(new(big.Rat).Sub(got[5], want), want)
		if tolerance, _ := new(big.Rat).SetString("5e-34"); relative.Abs(relative).Cmp(tolerance) > 0 {
			t.Fatalf("%s / %s is %s", left, right, got[5].FloatString(50))
		}
	}
}
