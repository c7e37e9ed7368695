package taxengine

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/shopspring/decimal"
)

const fuzzedOrder = `{"document": "d", "date": "2027-01-02", "origin": "SP", "destination": "RJ", "items": [
	{"id": 1, "ncm": "1904.10.00", "quantity": 3, "unit_price": "19.90", "freight": 1e1, "discount": 0.5, "imported": true},
	{"amount": 100, "rates": {"icms": 12, "st": 99.5, "st_reduction": 10, "original_mva": 40, "ipi": 5}}]}`

// checkCalculation wants a refusal that blames the request, or taxes that add up and are not negative.
func checkCalculation(t *testing.T, engine *Engine, body string) (status int) {
	t.Helper()
	engine.documents = newStore(storeBytes)
	answer := httptest.NewRecorder()
	engine.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/calculate", strings.NewReader(body)))
	var got struct {
		Total decimal.Decimal
		Items []struct{ Total decimal.Decimal }
	}
	if err := json.Unmarshal(answer.Body.Bytes(), &got); err != nil || answer.Code >= http.StatusInternalServerError {
		t.Fatalf("%s gives %d %s", body, answer.Code, answer.Body)
	}
	for _, item := range got.Items {
		if got.Total = got.Total.Sub(item.Total); item.Total.IsNegative() {
			t.Fatalf("%s gives a negative tax: %s", body, answer.Body)
		}
	}
	if !got.Total.IsZero() {
		t.Fatalf("%s gives taxes that do not add up: %s", body, answer.Body)
	}
	return answer.Code
}

func FuzzRequest(f *testing.F) {
	engine, err := New(Options{})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(fuzzedOrder)
	f.Fuzz(func(t *testing.T, body string) {
		if status := checkCalculation(t, engine, body); body == fuzzedOrder && status != http.StatusOK {
			t.Fatalf("a sound order gives %d", status)
		}
	})
}

func FuzzRuleFile(f *testing.F) {
	federal, err := fs.ReadFile(bundled, "rules/"+federalFile)
	if err != nil {
		f.Fatal(err)
	}
	f.Add("icms:\n  - {from: 2020-01-01, until: 2030-01-01, rate: 20, reduction: 1.5}\nst:\n  - from: 2020-01-01\n    ncm: 1904\n    mva: 40\n")
	for _, odd := range []string{"~", "&a", "!!str", "*a", "|", "[~]", "[!!str]", "[&a]", "{? }", "!!seq", "!!map"} {
		f.Add("icms: " + odd)
		f.Add("icms:\n  - from: 2020-01-01\n    rate: " + odd)
	}
	f.Fuzz(func(t *testing.T, rules string) {
		engine, err := New(Options{Rules: fstest.MapFS{federalFile: {Data: federal}, "RJ.yaml": {Data: []byte(rules)}}})
		if err == nil {
			checkCalculation(t, engine, fuzzedOrder)
		} else if !strings.Contains(err.Error(), "RJ.yaml") {
			t.Fatalf("%q does not name the file", err)
		}
	})
}
