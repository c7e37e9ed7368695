package taxengine

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

type figure struct{ name, destination, extra, item, want string }

// checkFigures takes each path in want from the first item.
func checkFigures(t *testing.T, figures []figure) {
	t.Helper()
	c := start(t, Options{})
	for _, f := range figures {
		t.Run(f.name, func(t *testing.T) {
			want := "items.0." + strings.ReplaceAll(f.want, " ", " items.0.")
			c.calculate(t, order(f.destination, f.extra, f.item)).expect(t, http.StatusOK, want)
		})
	}
}

func TestPublishedFigures(t *testing.T) {
	checkFigures(t, []figure{
		{"ICMS base includes IPI for a final consumer", "SP", `"final_consumer": true`,
			`"amount": 100.00, "rates": {"ipi": 15, "icms": 18}`, "ipi.amount=15.00 icms.amount=20.70"},
		{"IPI on goods and charges", "SP", "",
			`"amount": 2800, "freight": 60, "discount": 20, "rates": {"ipi": 18}`, "ipi.amount=511.20"},
		{"ST on goods and IPI", "MG", "",
			`"amount": 1000, "rates": {"ipi": 15, "mva": 48, "icms": 12, "st": 18}`, "st.base=1702.00 st.amount=186.36"},
		{"MVA adjusted to 4%", "MG", "", `"amount": 1, "rates": {"original_mva": 71.78, "icms": 4, "st": 18}`, "st.mva=101.11"},
		{"MVA adjusted to 7%", "MG", "", `"amount": 1, "rates": {"original_mva": 71.78, "icms": 7, "st": 18}`, "st.mva=94.82"},
		{"MVA adjusted to 12%", "MG", "", `"amount": 1, "rates": {"original_mva": 71.78, "icms": 12, "st": 18}`, "st.mva=84.35"},
		{"PIS and COFINS without ICMS", "SP", "",
			`"amount": "15.00", "rates": {"icms": 12, "pis": 1.65, "cofins": 7.6}`, "pis.amount=0.22 cofins.amount=1.00"},
		{"reduced base with ST", "SP", "",
			`"amount": 154.08, "rates": {"icms": 18, "icms_reduction": 33.33, "mva": 71.35}`, "icms.amount=18.49 st.amount=29.03"},
	})
}

func TestBundledRules(t *testing.T) {
	const cereal = `"ncm": "1904.10.00", "quantity": 12, "unit_price": "12.84"`
	checkFigures(t, []figure{
		{"reduced base and ST by NCM", "SP", `"date": "2018-08-15"`, cereal, "value=154.08 icms.amount=18.49 st.amount=29.03"},
		{"MVA is adjusted between states", "MG", "", cereal, "icms.base=154.08 icms.rate=12 st.mva=50.24"},
		{"MVA is not adjusted down", "MG", "", `"ncm": "17011400", "amount": 28.78`, "st.mva=15 st.base=12.87 st.amount=0.00"},
		{"no ST for a final consumer", "SP", `"final_consumer": true`, cereal, "st.amount=0.00"},
		{"own rates switch a rule off", "SP", "", cereal + `, "rates": {"st": 0, "icms_reduction": 0}`, "st.amount=0.00 icms.amount=27.73"},
		{"South-East to ES", "ES", "", `"amount": 100`, "icms.amount=7.00"},
		{"within the South-East", "RJ", "", `"amount": 100`, "icms.amount=12.00"},
		{"imported goods", "BA", "", `"amount": 100, "imported": true`, "icms.amount=4.00"},
		{"imported goods within a state", "sp", "", `"amount": 100, "imported": true`, "icms.amount=18.00"},
		{"DIFAL left out on request", "BA", `"final_consumer": true, "skip_difal": true`, `"amount": 100`, "icms.amount=7.00"},
		{"every charge", "SP", "", `"amount": 100, "freight": 8, "insurance": 4, "other": 2, "discount": 1`, "value=113.00"},
		{"half a cent rounds up", "SP", "", `"amount": 10.25`, "icms.amount=1.85"},
		{"more digits than a float has", "SP", "", `"amount": 900719925474099.31`, "value=900719925474099.31 icms.amount=162129586585337.88"},
	})
}

func TestEffectiveDates(t *testing.T) {
	const computer = `"ncm": "84713012", "amount": 100`
	checkFigures(t, []figure{
		{"PIS on the whole value", "SP", `"date": "2021-05-12"`, computer, "pis.base=100.00"},
		{"PIS without ICMS", "SP", `"date": "2021-05-13"`, computer, "pis.base=82.00"},
		{"last day of PIS", "SP", `"date": "2026-12-31"`, computer, "ipi.amount=15.00 cofins.amount=6.23 cbs.amount=0.00"},
		{"first day of CBS", "SP", `"date": "2027-01-01"`, computer, "ipi.amount=0.00 pis.amount=0.00 cofins.amount=0.00 cbs.amount=7.13 ibs.amount=0.08"},
	})
}

func TestTodayIsTheDayInBrasilia(t *testing.T) {
	c := start(t, Options{Now: func() time.Time { return time.Date(2027, 1, 1, 2, 59, 0, 0, time.UTC) }})
	c.calculate(t, order("SP", "", `"amount": 100`)).expect(t, http.StatusOK, "date=2026-12-31 totals.cbs=0.00")
}

func TestTotalsAddUpTheItems(t *testing.T) {
	start(t, Options{}).calculate(t, order("RJ", "", `"amount": 100}, {"id": 7, "quantity": 2, "unit_price": 19.90`)).
		expect(t, http.StatusOK, "items.0.total=19.75 items.1.id=7 items.1.total=7.87 totals.value=139.80 totals.icms=16.78 total=27.62")
}

func TestBundledRulesCoverEveryState(t *testing.T) {
	c := start(t, Options{})
	for _, s := range states {
		for _, date := range []string{"2018-08-08", "2027-01-02"} {
			c.calculate(t, fmt.Sprintf(`{"date": %q, "origin": %q, "destination": "SP", "items": [{"amount": 1}]}`, date, s)).expect(t, http.StatusOK, "")
			c.calculate(t, order(string(s), fmt.Sprintf(`"date": %q`, date), `"amount": 1`)).expect(t, http.StatusOK, "")
		}
	}
}
