package taxengine

import (
	"slices"

	"github.com/shopspring/decimal"
)

// sale is a request on its date, with the rules that it is taxed under.
type sale struct {
	*request
	date        day
	federal     *federalRules
	destination *stateRules
}

// rates are the percentages that apply to one item.
type rates struct {
	icms, icmsReduction        decimal.Decimal
	st                         *substitution // nil where there is none
	ipi, pis, cofins, cbs, ibs decimal.Decimal
	excludeICMS                bool
}

type substitution struct{ rate, reduction, mva decimal.Decimal }

// ratesFor lays an item's own rates over the rules.
func (s sale) ratesFor(it *item, path string) (rates, error) {
	contributions, ok := inForce(s.federal.Contributions, s.date, it.NCM)
	if !ok {
		return rates{}, s.noRule("contributions", federalFile, path)
	}
	internal, ok := inForce(s.destination.ICMS, s.date, it.NCM)
	if !ok {
		return rates{}, s.noRule("icms", s.Destination.file(), path)
	}
	icms, reduction := internal.Rate.Decimal, internal.Reduction.Decimal
	if s.interstate() {
		between, ok := inForce(s.federal.Interstate, s.date, it.NCM)
		if !ok {
			return rates{}, s.noRule("interstate", federalFile, path)
		}
		icms, reduction = between.rateFor(s.Origin, s.Destination, it.Imported), decimal.Zero
	}
	ipi, _ := inForce(s.federal.IPI, s.date, it.NCM)

	own := it.Rates
	r := rates{
		icms:          own.ICMS.or(icms),
		icmsReduction: own.ICMSReduction.or(reduction),
		ipi:           own.IPI.or(ipi.Rate.or(decimal.Zero)),
		pis:           own.PIS.or(contributions.PIS.Decimal),
		cofins:        own.COFINS.or(contributions.COFINS.Decimal),
		cbs:           own.CBS.or(contributions.CBS.Decimal),
		ibs:           own.IBS.or(contributions.IBS.Decimal),
		excludeICMS:   contributions.ExcludeICMS == nil || *contributions.ExcludeICMS,
	}
	var err error
	r.st, err = s.substitutionFor(it, path, r.icms, internal.Rate.Decimal)
	return r, err
}

func (s sale) noRule(section, file, path string) error {
	return refuse("date", "%s has no %s rule in %s for %s; correct the date or add a rule", s.date, section, file, path)
}

func (r interstateRule) rateFor(origin, destination state, imported bool) decimal.Decimal {
	if imported && r.Imported != nil {
		return r.Imported.Decimal
	}
	for _, route := range r.Routes {
		if slices.Contains(route.Origins, origin) && slices.Contains(route.Destinations, destination) {
			return route.Rate.Decimal
		}
	}
	return r.Rate.Decimal
}

func (s sale) substitutionFor(it *item, path string, icms, internal decimal.Decimal) (*substitution, error) {
	own := it.Rates
	rule, ruled := inForce(s.destination.ST, s.date, it.NCM)
	asked := own.ST != nil || own.STReduction != nil || own.MVA != nil || own.OriginalMVA != nil
	st := &substitution{rate: own.ST.or(internal), reduction: own.STReduction.or(rule.Reduction.Decimal)}
	switch {
	case st.rate.IsZero(), !asked && (!ruled || s.FinalConsumer):
		return nil, nil
	case s.FinalConsumer:
		return nil, refuse(path+".rates.st", "is not modelled for a final consumer, who does not resell; set it to 0")
	case own.MVA != nil:
		st.mva = own.MVA.Decimal
		return st, nil
	case own.OriginalMVA != nil:
		st.mva = own.OriginalMVA.Decimal
	case ruled:
		st.mva = rule.MVA.Decimal
	default:
		return nil, refuse(path+".rates.mva", "is required, as no st rule covers this item; a base from a price list is not modelled")
	}
	// A reduced base lowers the burden that the adjustment has to even out.
	if burden := reduced(st.rate, st.reduction); s.interstate() && burden.GreaterThan(icms) {
		if burden.Equal(hundred) {
			return nil, refuse(path+".rates.st", "must be below 100 for the MVA to be adjusted")
		}
		st.mva = adjustedMVA(st.mva, icms, burden)
	}
	return st, nil
}

// adjustedMVA makes goods from another state bear as much ICMS as local ones.
// It keeps two places, as the states' published tables do.
func adjustedMVA(mva, interstate, internal decimal.Decimal) decimal.Decimal {
	return hundred.Add(mva).Mul(hundred.Sub(interstate)).DivRound(hundred.Sub(internal), 2).Sub(hundred)
}
