package taxengine

import (
	"errors"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"
)

// The text is bounded before it is parsed: arithmetic on a huge exponent
// would expand it into that many digits.
var numberText = regexp.MustCompile(`^[0-9]{1,15}(\.[0-9]{1,40})?([eE][+-]?[0-9]{1,2})?$`)

var (
	one         = decimal.New(1, 0)
	hundred     = decimal.New(100, 0)
	numberLimit = decimal.New(1, 15)
)

func parseNumber(text string) (decimal.Decimal, error) {
	if strings.HasPrefix(text, "-") {
		return decimal.Zero, errors.New("must not be negative")
	}
	if numberText.MatchString(text) {
		if n, err := decimal.NewFromString(text); err == nil && n.LessThan(numberLimit) {
			return n, nil
		}
	}
	return decimal.Zero, errors.New("must be a number such as 19.90, with at most 15 digits before the point and 40 after it")
}

// number is an amount, a quantity or a margin, as a request or a rule gives it.
type number struct{ decimal.Decimal }

func (n *number) UnmarshalText(text []byte) (err error) {
	n.Decimal, err = parseNumber(string(text))
	return err
}

// MarshalJSON writes a JSON number, where the decimal library would write a string.
func (n number) MarshalJSON() ([]byte, error) { return []byte(n.String()), nil }

// percent is a rate or a reduction, from 0 to 100.
type percent struct{ decimal.Decimal }

func (p *percent) UnmarshalText(text []byte) (err error) {
	if p.Decimal, err = parseNumber(string(text)); err == nil && p.GreaterThan(hundred) {
		return errors.New("must be a percentage from 0 to 100")
	}
	return err
}

// or gives the fallback for a percentage that was left out.
func (p *percent) or(fallback decimal.Decimal) decimal.Decimal {
	if p == nil {
		return fallback
	}
	return p.Decimal
}

// money is written as a JSON number with two decimal places.
type money struct{ decimal.Decimal }

func (m money) MarshalJSON() ([]byte, error) { return []byte(m.StringFixed(2)), nil }

// cents rounds half up.
func cents(amount decimal.Decimal) money { return money{amount.Round(2)} }

func fraction(percentage decimal.Decimal) decimal.Decimal { return percentage.Shift(-2) }

func reduced(amount, percentage decimal.Decimal) decimal.Decimal {
	return amount.Mul(one.Sub(fraction(percentage)))
}
