package taxengine

import "github.com/shopspring/decimal"

type calculation struct {
	items  []itemTaxes
	totals totals
	total  money // of the taxes, without the goods
}

type itemTaxes struct {
	ID     name  `json:"id,omitempty"`
	Value  money `json:"value"`
	ICMS   tax   `json:"icms"`
	ST     tax   `json:"st"`
	IPI    tax   `json:"ipi"`
	PIS    tax   `json:"pis"`
	COFINS tax   `json:"cofins"`
	CBS    tax   `json:"cbs"`
	IBS    tax   `json:"ibs"`
	Total  money `json:"total"`
}

// tax is all zeros where it does not apply, so a mapping never meets a null.
type tax struct {
	Base   money   `json:"base"`
	Rate   number  `json:"rate"`
	MVA    *number `json:"mva,omitempty"`
	Amount money   `json:"amount"`
}

type totals struct {
	Value  money `json:"value"`
	ICMS   money `json:"icms"`
	ST     money `json:"st"`
	IPI    money `json:"ipi"`
	PIS    money `json:"pis"`
	COFINS money `json:"cofins"`
	CBS    money `json:"cbs"`
	IBS    money `json:"ibs"`
}

func (s sale) calculate() (calculation, error) {
	var c calculation
	for i := range s.Items {
		it := &s.Items[i]
		rates, err := s.ratesFor(it, itemPath(i))
		if err != nil {
			return calculation{}, err
		}
		c.add(taxItem(it, rates, s.FinalConsumer))
	}
	return c, nil
}

func (c *calculation) add(t itemTaxes) {
	c.items = append(c.items, t)
	c.total.add(t.Total)
	c.totals.Value.add(t.Value)
	c.totals.ICMS.add(t.ICMS.Amount)
	c.totals.ST.add(t.ST.Amount)
	c.totals.IPI.add(t.IPI.Amount)
	c.totals.PIS.add(t.PIS.Amount)
	c.totals.COFINS.add(t.COFINS.Amount)
	c.totals.CBS.add(t.CBS.Amount)
	c.totals.IBS.add(t.IBS.Amount)
}

func (m *money) add(other money) { m.Decimal = m.Add(other.Decimal) }

func taxItem(it *item, r rates, finalConsumer bool) itemTaxes {
	t := itemTaxes{ID: it.ID, Value: it.value()}
	value := t.Value.Decimal

	t.IPI = levy(value, r.ipi)
	withIPI := value.Add(t.IPI.Amount.Decimal)

	icmsBase := value
	if finalConsumer {
		icmsBase = withIPI
	}
	t.ICMS = levy(reduced(icmsBase, r.icmsReduction), r.icms)
	if r.st != nil {
		t.ST = r.st.levy(withIPI, t.ICMS.Amount)
	}

	contributionBase := value
	if r.excludeICMS {
		contributionBase = less(value, t.ICMS.Amount)
	}
	t.PIS = levy(contributionBase, r.pis)
	t.COFINS = levy(contributionBase, r.cofins)

	net := less(value, t.ICMS.Amount, t.PIS.Amount, t.COFINS.Amount)
	t.CBS = levy(net, r.cbs)
	t.IBS = levy(net, r.ibs)

	for _, each := range []tax{t.ICMS, t.ST, t.IPI, t.PIS, t.COFINS, t.CBS, t.IBS} {
		t.Total.add(each.Amount)
	}
	return t
}

// levy rounds the base first, so that the amount follows from the base that an invoice shows.
func levy(base, rate decimal.Decimal) tax {
	if rate.IsZero() {
		return tax{}
	}
	rounded := cents(base)
	return tax{Base: rounded, Rate: number{rate}, Amount: cents(rounded.Mul(fraction(rate)))}
}

// levy taxes the presumed retail price, and credits the seller's own ICMS.
func (s *substitution) levy(price decimal.Decimal, ownICMS money) tax {
	retail := price.Mul(one.Add(fraction(s.mva)))
	t := levy(reduced(retail, s.reduction), s.rate)
	t.MVA = &number{s.mva}
	t.Amount = money{less(t.Amount.Decimal, ownICMS)}
	return t
}

// less stops at zero: neither a base nor a tax is ever negative.
func less(amount decimal.Decimal, deductions ...money) decimal.Decimal {
	for _, deduction := range deductions {
		amount = amount.Sub(deduction.Decimal)
	}
	return decimal.Max(amount, decimal.Zero)
}
