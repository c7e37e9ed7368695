package expr

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"millrace/internal/document"
)

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func randomJSON(random *rand.Rand, depth int) string {
	space := func() string { return pick(random, "", "", " ", "\r\n\t") }
	var parts []string
	switch shape := random.IntN(5); {
	case depth == 0 || shape == 0:
		return space() + pick(random, `null`, `true`, `false`, `0`, `-0`, `19.90`, `1E+400`, `9007199254740993`,
			`""`, `"a"`, `"\\"`, `"]}\",\\\""`, `"\u0000é\ud83d\ude00\/\n"`) + space()
	case shape == 1:
		for range random.IntN(4) {
			parts = append(parts, randomJSON(random, depth-1))
		}
		return space() + "[" + strings.Join(parts, ",") + space() + "]" + space()
	}
	keys := []string{pick(random, `"a"`, `"\u0061"`), `"b"`, `"0"`, `""`, `"a.b*"`, `"\""`}
	for _, i := range random.Perm(len(keys))[:random.IntN(len(keys)+1)] {
		parts = append(parts, space()+keys[i]+space()+":"+randomJSON(random, depth-1))
	}
	return space() + "{" + strings.Join(parts, ",") + space() + "}" + space()
}

// outcomes describes everything that an expression gives, with JSON reduced to its content.
func outcomes(e *Expr, text string) string {
	input := stored(text)
	env := &Env{Message: input, Steps: map[string]*document.Document{"s": input}}
	result, err := e.JSON(input, env)
	all := fmt.Sprintln(stored(string(result)).Digest(), len(result) > 0, err)
	all += fmt.Sprintln(e.Scalar(input, env)) + fmt.Sprintln(e.Bool(input, env))
	for part, err := range e.Split(input, env) {
		if err != nil {
			return all + err.Error()
		}
		all += fmt.Sprintln(part.Digest())
	}
	return all
}

func checkAgreement(t *testing.T, source, text string) {
	t.Helper()
	fast, general := compiled(t, source), compiled(t, source)
	if fast.plain == nil {
		t.Fatalf("%s is not taken for a plain path", source)
	}
	general.plain = nil
	if got, want := outcomes(fast, text), outcomes(general, text); got != want {
		t.Fatalf("%s on %s:\nfast:\n%s\ngeneral:\n%s", source, text, got, want)
	}
}

func TestPlainPathsAgreeWithTheGeneralPath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		source := pick(random, ".", ".a", ".b", "$message", "$steps.s", "$steps.other")
		for range random.IntN(3) {
			source += pick(random, `["a"]`, `["b"]`, `["0"]`, `[""]`, `["a.b*"]`, `["\""]`, `[0]`, `[1]`, `[5]`)
		}
		checkAgreement(t, source+pick(random, "", "", "[]"), randomJSON(random, 3))
	}
}

func FuzzPlainPath(f *testing.F) {
	f.Add(`{"a":[{"b":"\u00e9\\"},1e5]}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, source := range []string{".", ".a[0].b", ".a[]"} {
			checkAgreement(t, source, text)
		}
	})
}

// BenchmarkIntake is what the hub does with each message before it stores it.
func BenchmarkIntake(b *testing.B) {
	body := []byte(`{"id":"m-1","group":"g-1","seq":0,"pad":"` + strings.Repeat("x", 450) + `"}`)
	paths := []*Expr{compiled(b, ".id"), compiled(b, ".group"), compiled(b, ".seq")}
	b.ReportAllocs()
	for b.Loop() {
		for message, err := range document.Read("application/json", body, nil) {
			if err != nil {
				b.Fatal(err)
			}
			message.Digest()
			for _, path := range paths {
				if _, err := path.Scalar(message, nil); err != nil {
					b.Fatal(err)
				}
			}
		}
	}
}

func BenchmarkMapping(b *testing.B) {
	e, env := compiled(b, `{document: $key, total: (.price * .qty + $steps.tax.total | fixed(2)), order: .}`), orderEnv()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := e.JSON(stored(order), env); err != nil {
			b.Fatal(err)
		}
	}
}
