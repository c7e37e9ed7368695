package taxengine

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/shopspring/decimal"
)

const maxItems = 1000

type request struct {
	Document      name
	Date          day // empty for today
	Origin        state
	Destination   state
	FinalConsumer bool
	SkipDIFAL     bool
	Items         []item
}

type item struct {
	ID                                  name
	NCM                                 ncm
	Imported                            bool
	Amount, Quantity, UnitPrice         *number
	Freight, Insurance, Other, Discount number
	Rates                               ownRates
}

// ownRates override the rules one by one; nil leaves the rule in force.
type ownRates struct {
	ICMS, ICMSReduction        *percent
	ST, STReduction            *percent
	MVA, OriginalMVA           *number
	IPI, PIS, COFINS, CBS, IBS *percent
}

func (r *request) interstate() bool { return r.Origin != r.Destination }

func itemPath(index int) string { return fmt.Sprintf("items[%d]", index) }

func parseRequest(body json.RawMessage) (*request, error) {
	var r request
	err := fields{
		"document":       scalar(&r.Document),
		"date":           scalar(&r.Date),
		"origin":         scalar(&r.Origin),
		"destination":    scalar(&r.Destination),
		"final_consumer": boolean(&r.FinalConsumer),
		"skip_difal":     boolean(&r.SkipDIFAL),
		"items":          r.readItems,
	}.read("", body)
	switch {
	case err != nil:
		return nil, err
	case r.Origin == "":
		return nil, refuse("origin", "is required: the state that the goods leave, such as SP")
	case r.Destination == "":
		return nil, refuse("destination", "is required: the state that the goods go to, such as RJ")
	case len(r.Items) == 0:
		return nil, refuse("items", "must hold at least one item")
	case r.FinalConsumer && r.interstate() && !r.SkipDIFAL:
		return nil, refuse("final_consumer", "in another state owes DIFAL, which is not modelled; set skip_difal to true to get the other taxes without it")
	}
	return &r, nil
}

func (r *request) readItems(path string, value json.RawMessage) error {
	var list []json.RawMessage
	if json.Unmarshal(value, &list) != nil || len(list) > maxItems {
		return refuse(path, "must be an array of at most %d items", maxItems)
	}
	r.Items = make([]item, len(list))
	for i, object := range list {
		if err := r.Items[i].read(itemPath(i), object); err != nil {
			return err
		}
	}
	return nil
}

func (it *item) read(path string, object json.RawMessage) error {
	err := fields{
		"id":         scalar(&it.ID),
		"ncm":        scalar(&it.NCM),
		"imported":   boolean(&it.Imported),
		"amount":     optional(&it.Amount),
		"quantity":   optional(&it.Quantity),
		"unit_price": optional(&it.UnitPrice),
		"freight":    scalar(&it.Freight),
		"insurance":  scalar(&it.Insurance),
		"other":      scalar(&it.Other),
		"discount":   scalar(&it.Discount),
		"rates":      it.Rates.read,
	}.read(path, object)
	switch {
	case err != nil:
		return err
	case it.NCM != "" && len(it.NCM) != ncmDigits:
		return refuse(path+".ncm", "must have %d digits; send it as a string to keep a leading zero", ncmDigits)
	case it.Amount != nil && (it.Quantity != nil || it.UnitPrice != nil):
		return refuse(path+".amount", "is the whole line's price; give either it, or quantity and unit_price")
	case it.Amount == nil && (it.Quantity == nil || it.UnitPrice == nil):
		return refuse(path+".amount", "is required, unless the item has both quantity and unit_price")
	case it.value().IsNegative():
		return refuse(path+".discount", "must not exceed the item's price and charges")
	}
	return nil
}

func (r *ownRates) read(path string, object json.RawMessage) error {
	err := fields{
		"icms":           optional(&r.ICMS),
		"icms_reduction": optional(&r.ICMSReduction),
		"st":             optional(&r.ST),
		"st_reduction":   optional(&r.STReduction),
		"mva":            optional(&r.MVA),
		"original_mva":   optional(&r.OriginalMVA),
		"ipi":            optional(&r.IPI),
		"pis":            optional(&r.PIS),
		"cofins":         optional(&r.COFINS),
		"cbs":            optional(&r.CBS),
		"ibs":            optional(&r.IBS),
	}.read(path, object)
	if err == nil && r.MVA != nil && r.OriginalMVA != nil {
		return refuse(path+".mva", "is used as it is, and original_mva is adjusted; give only one of them")
	}
	return err
}

// value is what every base starts from: goods and charges, less the discount.
func (it *item) value() money {
	var goods decimal.Decimal
	if it.Amount != nil {
		goods = it.Amount.Decimal
	} else {
		goods = it.Quantity.Mul(it.UnitPrice.Decimal)
	}
	charges := decimal.Sum(it.Freight.Decimal, it.Insurance.Decimal, it.Other.Decimal)
	return cents(cents(goods).Add(charges).Sub(it.Discount.Decimal))
}

type fingerprint [sha256.Size]byte

// fingerprint covers what was asked, not how it was spelled. It leaves a
// defaulted date out, so a retry after midnight is still the same request.
func (r *request) fingerprint() (fingerprint, error) {
	canonical, err := json.Marshal(r)
	return sha256.Sum256(canonical), err
}
