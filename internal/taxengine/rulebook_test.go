package taxengine

import (
	"bytes"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const plainFederal = "interstate: [{from: 2020-01-01, rate: 12}]\ncontributions: [{from: 2020-01-01}]\n"

func icmsAt(rate string) string { return "icms:\n  - {from: 2020-01-01, rate: " + rate + "}\n" }

type ruleFolder string

func newRuleFolder(t *testing.T) ruleFolder {
	t.Helper()
	folder := ruleFolder(t.TempDir())
	folder.write(t, federalFile, plainFederal)
	folder.write(t, "SP.yaml", icmsAt("18"))
	return folder
}

func (f ruleFolder) write(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(string(f), name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (f ruleFolder) options() Options { return Options{Rules: os.DirFS(string(f))} }

func TestMistakesNameFileAndLine(t *testing.T) {
	const first = "icms:\n  - {from: 2020-01-01, rate: 18}\n"
	for _, mistake := range []struct{ file, content, want string }{
		{"SP.yaml", first + "  - from: 2021-01-01\n    rat: 18\n", `SP.yaml:4: unknown field "rat"`},
		{"SP.yaml", first + "iss: []\n", `SP.yaml:3: unknown field "iss"`},
		{"SP.yaml", first + "  - {from: 2021-01-01}\n", "SP.yaml:3: this icms rule needs rate"},
		{"SP.yaml", first + "  - from: 2021-01-01\n    rate:\n", "SP.yaml:3: this icms rule needs rate"},
		{"SP.yaml", first + "  - rate: 1\n", "SP.yaml:3: this icms rule needs from"},
		{"SP.yaml", first + "  - {from: 2021-02-30, rate: 1}\n", `SP.yaml:3: "2021-02-30" must be a date`},
		{"SP.yaml", first + "  - {from: 2021-01-01, until: 2020-01-01, rate: 1}\n", "SP.yaml:3: this icms rule ends before"},
		{"SP.yaml", first + "  - {from: 2020-01-01, rate: 1}\n", "SP.yaml:3: this icms rule has the same from"},
		{"SP.yaml", first + "  - from: 2021-01-01\n    rate: 17,5\n", `SP.yaml:4: "17,5" must be a number`},
		{"SP.yaml", first + "st:\n  - {from: 2020-01-01, ncm: 19}\n", "SP.yaml:4: this st rule needs mva"},
		{"SP.yaml", first + first, "SP.yaml:3:"},
		{"SP.yaml", first + "---\n" + first, "SP.yaml:1: must hold exactly one"},
		{"SP.yaml", icmsAt("180"), "SP.yaml:2:"},
		{"SP.yaml", icmsAt("1e999999999"), "SP.yaml:2:"},
		{"SP.yaml", icmsAt("[18]"), "SP.yaml:2:"},
		{"SP.yaml", "", "SP.yaml:1:"},
		{"rj.yml", first, "rj.yml: name a rule file"},
		{federalFile, "ipi: []\n", "federal.yaml:1: needs at least one"},
		{federalFile, "interstate:\n  - routes:\n    - origins: [XX]\n", `federal.yaml:3: "XX" must be a Brazilian state`},
	} {
		folder := newRuleFolder(t)
		folder.write(t, mistake.file, mistake.content)
		if _, err := New(folder.options()); err == nil || !strings.Contains(err.Error(), mistake.want) {
			t.Errorf("%q: got %v, want %s", mistake.content, err, mistake.want)
		}
	}
}

func TestRulesAreReadAsTyped(t *testing.T) {
	folder := newRuleFolder(t)
	folder.write(t, "SP.yaml", "\ufeff# Saved on Windows.\r\nicms:\r\n"+
		"  - {from: 2020-01-01, rate: &general 18.000000000000000001}\r\n"+
		"  - {from: 2020-01-01, ncm: 0401, rate: '7'}\r\n"+
		"  - {from: 2020-01-01, ncm: 0401.10, rate: *general}\r\n")
	start(t, folder.options()).
		calculate(t, order("SP", "", `"amount": 1}, {"amount": 1, "ncm": "04012010"}, {"amount": 1, "ncm": "04011010"`)).
		expect(t, http.StatusOK, "items.0.icms.rate=18.000000000000000001 items.1.icms.rate=7 items.2.icms.rate=18.000000000000000001")
}

func TestWatchTakesUpChanges(t *testing.T) {
	folder := newRuleFolder(t)
	c := start(t, folder.options())
	go c.engine.Watch(t.Context())
	stored := order("SP", `"document": "before"`, `"amount": 100`)
	c.calculate(t, stored).expect(t, http.StatusOK, "total=18.00")

	folder.write(t, "SP.yaml", icmsAt("19"))
	for deadline := time.Now().Add(time.Minute); c.calculate(t, order("SP", "", `"amount": 100`)).at(t, "total") != "19.00"; {
		if time.Now().After(deadline) {
			t.Fatal("the changed rate was never taken up")
		}
		time.Sleep(20 * time.Millisecond)
	}
	c.calculate(t, stored).expect(t, http.StatusOK, "total=18.00")
}

func TestInvalidChangeKeepsTheOldRules(t *testing.T) {
	folder := newRuleFolder(t)
	var log bytes.Buffer
	options := folder.options()
	options.Log = slog.New(slog.NewTextHandler(&log, nil))
	c := start(t, options)
	reloadAndExpect := func(total string, refusals int) {
		t.Helper()
		c.engine.rules.reload()
		c.engine.rules.reload()
		c.calculate(t, order("SP", "", `"amount": 100`)).expect(t, http.StatusOK, "total="+total)
		if got := strings.Count(log.String(), "refused"); got != refusals {
			t.Errorf("%d refusals were logged, want %d:\n%s", got, refusals, &log)
		}
	}

	folder.write(t, "SP.yaml", icmsAt("lots"))
	reloadAndExpect("18.00", 1)
	if !strings.Contains(log.String(), "SP.yaml:2") {
		t.Errorf("the log does not name the line: %s", &log)
	}
	if err := os.Remove(filepath.Join(string(folder), "SP.yaml")); err != nil {
		t.Fatal(err)
	}
	reloadAndExpect("18.00", 2)
	folder.write(t, "SP.yaml", icmsAt("20"))
	reloadAndExpect("20.00", 2)
	folder.write(t, federalFile, plainFederal+"ipi: [{from: 2020-01-01, rate: 5}]\n")
	reloadAndExpect("25.00", 2)
}

func TestLazyLoad(t *testing.T) {
	folder := newRuleFolder(t)
	folder.write(t, "MG.yaml", icmsAt("18"))
	start(t, folder.options()).get(t, "/").expect(t, http.StatusOK, "loaded_states.0=MG loaded_states.1=SP")

	folder.write(t, "RJ.yaml", icmsAt("lots"))
	options := folder.options()
	options.Lazy = true
	c := start(t, options)
	c.engine.rules.reload()
	c.get(t, "/").expect(t, http.StatusOK, "loaded_states=[]")
	c.calculate(t, order("SP", "", `"amount": 100`)).expect(t, http.StatusOK, "total=18.00")
	c.get(t, "/").expect(t, http.StatusOK, "loaded_states=[SP]")

	c.calculate(t, order("BA", "", `"amount": 100`)).expect(t, http.StatusUnprocessableEntity, "field=destination")
	c.calculate(t, order("RJ", "", `"amount": 100`)).expect(t, http.StatusServiceUnavailable, "")
	folder.write(t, "RJ.yaml", icmsAt("20"))
	c.calculate(t, order("RJ", "", `"amount": 100`)).expect(t, http.StatusOK, "total=12.00")
}
