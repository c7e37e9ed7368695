package taxengine

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/shopspring/decimal"
)

type invoice struct {
	Issued        string        `xml:"NFe>infNFe>ide>dhEmi"`
	FinalConsumer bool          `xml:"NFe>infNFe>ide>indFinal"`
	Origin        string        `xml:"NFe>infNFe>emit>enderEmit>UF"`
	Destination   string        `xml:"NFe>infNFe>dest>enderDest>UF"`
	Items         []invoiceItem `xml:"NFe>infNFe>det"`
}

type invoiceItem struct {
	Amount   decimal.Decimal `xml:"prod>vProd"`
	Discount decimal.Decimal `xml:"prod>vDesc"`
	IPI      decimal.Decimal `xml:"imposto>IPI>IPITrib>pIPI"`
	ICMS     struct {
		Group icmsGroup `xml:",any"`
	} `xml:"imposto>ICMS"`
}

type icmsGroup struct {
	Rate        decimal.Decimal `xml:"pICMS"`
	Reduction   decimal.Decimal `xml:"pRedBC"`
	Amount      decimal.Decimal `xml:"vICMS"`
	MVA         decimal.Decimal `xml:"pMVAST"`
	STRate      decimal.Decimal `xml:"pICMSST"`
	STReduction decimal.Decimal `xml:"pRedBCST"`
	STBase      decimal.Decimal `xml:"vBCST"`
	STAmount    decimal.Decimal `xml:"vICMSST"`
}

func (inv invoice) request(it invoiceItem) string {
	g := it.ICMS.Group
	return fmt.Sprintf(`{"date": %q, "origin": %q, "destination": %q, "final_consumer": %t, "skip_difal": true,
		"items": [{"amount": %s, "discount": %s,
		"rates": {"icms": %s, "icms_reduction": %s, "st": %s, "st_reduction": %s, "mva": %s, "ipi": %s}}]}`,
		inv.Issued[:10], inv.Origin, inv.Destination, inv.FinalConsumer,
		it.Amount, it.Discount, g.Rate, g.Reduction, g.STRate, g.STReduction, g.MVA, it.IPI)
}

const (
	same          = "the same to the cent"
	floatTie      = "the issuer rounds a binary float that lies just under half a cent"
	taxReduced    = "the issuer reduces the rounded tax, not the base"
	creditLimited = "the issuer credits 7% against ST, not the 12% that it charged"
	unexplained   = "unexplained"
)

// compare accepts a reason for a difference only if it yields the issuer's exact figure.
func compare(it invoiceItem, icms, st decimal.Decimal) string {
	g, value := it.ICMS.Group, it.Amount.Sub(it.Discount)
	sameICMS, sameST := icms.Equal(g.Amount), st.Equal(g.STAmount)
	full := cents(value.Mul(fraction(g.Rate)))
	inFloats := strconv.FormatFloat(value.InexactFloat64()*(g.Rate.InexactFloat64()/100), 'f', 2, 64)
	limitedCredit := cents(value.Mul(decimal.New(7, -2)))
	switch {
	case sameICMS && sameST:
		return same
	case sameST && g.Reduction.IsZero() && inFloats == g.Amount.StringFixed(2):
		return floatTie
	case sameST && cents(reduced(full.Decimal, g.Reduction)).Equal(g.Amount):
		return taxReduced
	case sameICMS && cents(g.STBase.Mul(fraction(g.STRate))).Sub(limitedCredit.Decimal).Equal(g.STAmount):
		return creditLimited
	default:
		return unexplained
	}
}

func TestAgainstRealInvoices(t *testing.T) {
	folder := os.Getenv("NFE_INVOICES")
	files, err := filepath.Glob(filepath.Join(folder, "47*.xml"))
	if err != nil || len(files) == 0 {
		t.Skip("the real invoices are outside data: set NFE_INVOICES to their folder")
	}
	c := start(t, Options{})
	outcomes := map[string]int{}
	for _, file := range files {
		var inv invoice
		content, err := os.ReadFile(file)
		if err := cmp.Or(err, xml.Unmarshal(content, &inv)); err != nil {
			t.Fatalf("read %s: %v", file, err)
		}
		for i, it := range inv.Items {
			answer := c.calculate(t, inv.request(it)).expect(t, http.StatusOK, "items.0.st.base="+it.ICMS.Group.STBase.StringFixed(2))
			icms, st := answer.at(t, "totals.icms"), answer.at(t, "totals.st")
			outcome := compare(it, decimal.RequireFromString(icms), decimal.RequireFromString(st))
			outcomes[outcome]++
			if outcome != same {
				t.Logf("%s item %d: ICMS %s and ST %s against the issuer's %s and %s: %s",
					filepath.Base(file), i+1, icms, st, it.ICMS.Group.Amount, it.ICMS.Group.STAmount, outcome)
			}
		}
	}
	want := map[string]int{same: 111, floatTie: 5, taxReduced: 8, creditLimited: 1}
	if !maps.Equal(outcomes, want) {
		t.Errorf("items by outcome: %v, want %v", outcomes, want)
	}
}
