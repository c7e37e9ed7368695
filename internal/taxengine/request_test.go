package taxengine

import (
	"net/http"
	"strings"
	"testing"
)

func TestRefusalsNameTheField(t *testing.T) {
	withItem := func(item string) string { return order("MG", "", item) }
	withField := func(extra string) string { return order("MG", extra, `"amount": 1`) }
	c := start(t, Options{})
	for _, refusal := range []struct{ field, body string }{
		{"body", `[]`},
		{"origin", `{}`},
		{"destination", `{"origin": "SP"}`},
		{"destination", order("EX", "", `"amount": 1`)},
		{"items", `{"origin": "SP", "destination": "SP", "items": []}`},
		{"items", withItem(strings.Repeat(`"amount": 1}, {`, maxItems) + `"amount": 1`)},
		{"currency", withField(`"currency": "USD"`)},
		{"origin", withField(`"origin": "RJ"`)},
		{"document", withField(`"document": ""`)},
		{"date", withField(`"date": "02/01/2027"`)},
		{"date", withField(`"date": "2009-01-01"`)},
		{"final_consumer", withField(`"final_consumer": "1"`)},
		{"final_consumer", withField(`"final_consumer": true`)},
		{"items[1].rates.iss", withItem(`"amount": 1}, {"amount": 1, "rates": {"iss": 5}`)},
		{"items[0].amount", withItem(`"amount": null`)},
		{"items[0].amount", withItem(`"quantity": 2`)},
		{"items[0].amount", withItem(`"amount": 5, "quantity": 2`)},
		{"items[0].amount", withItem(`"amount": -1`)},
		{"items[0].amount", withItem(`"amount": "19,90"`)},
		{"items[0].amount", withItem(`"amount": {}`)},
		{"items[0].amount", withItem(`"amount": 1e999999999`)},
		{"items[0].amount", withItem(`"amount": "1e-999999999"`)},
		{"items[0].amount", withItem(`"amount": 1e15`)},
		{"items[0].amount", withItem(`"amount": ` + strings.Repeat("9", 500_000))},
		{"items[0].discount", withItem(`"amount": 1, "discount": 2`)},
		{"items[0].ncm", withItem(`"amount": 1, "ncm": 8119000`)},
		{"items[0].rates.icms", withItem(`"amount": 1, "rates": {"icms": 101}`)},
		{"items[0].rates.mva", withItem(`"amount": 1, "rates": {"st": 18}`)},
		{"items[0].rates.mva", withItem(`"amount": 1, "rates": {"mva": 1, "original_mva": 1}`)},
		{"items[0].rates.st", withItem(`"amount": 1, "rates": {"st": 100, "original_mva": 1}`)},
		{"items[0].rates.st", order("SP", `"final_consumer": true`, `"amount": 1, "rates": {"mva": 40}`)},
	} {
		t.Run(refusal.field, func(t *testing.T) {
			c.calculate(t, refusal.body).expect(t, http.StatusUnprocessableEntity, "field="+refusal.field)
		})
	}
	c.get(t, "/documents").expect(t, http.StatusOK, "items=[]")
}

func TestOtherBadRequests(t *testing.T) {
	c := start(t, Options{})
	c.calculate(t, `{"origin": `).expect(t, http.StatusBadRequest, "")
	c.calculate(t, order("SP", "", `"amount": 1`)+"{}").expect(t, http.StatusBadRequest, "")
	c.calculate(t, strings.Repeat(" ", maxBodyBytes+1)).expect(t, http.StatusRequestEntityTooLarge, "")
	c.get(t, "/calculate").expect(t, http.StatusMethodNotAllowed, "")
	c.get(t, "/calculator").expect(t, http.StatusNotFound, "")
	c.get(t, "/documents?limit=0").expect(t, http.StatusUnprocessableEntity, "field=limit")
	c.get(t, "/documents?cursor=x").expect(t, http.StatusUnprocessableEntity, "field=cursor")
	c.call(t, http.MethodPost, "/cancel", `{}`).expect(t, http.StatusUnprocessableEntity, "field=document")
}

func TestEngineDescribesItself(t *testing.T) {
	c := start(t, Options{})
	c.get(t, "/healthz").expect(t, http.StatusOK, "status=ok")
	if notice := c.get(t, "/").at(t, "notice"); !strings.Contains(notice, "reference") {
		t.Errorf("notice = %q", notice)
	}
}
