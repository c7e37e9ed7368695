package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/itchyny/gojq"
)

const (
	// maxDigits bounds, on each side of the point, a number that is computed with or compared.
	maxDigits      = 1000
	quotientDigits = 34
	// decimalSteps is roughly how many instructions it takes to read or write a short decimal.
	decimalSteps = 4
)

var (
	// exact never rounds, and wide has room for any two numbers within maxDigits.
	exact = apd.BaseContext
	wide  = apd.BaseContext.WithPrecision(4 * maxDigits)

	errOutOfRange = limitError(fmt.Sprintf(
		"a number has more than %d digits before or after its point; it can be copied, but not computed with", maxDigits))

	numberSyntax = regexp.MustCompile(`^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$`)
)

func isNumber(v value) bool {
	switch v.(type) {
	case int, json.Number, float64:
		return true
	}
	return false
}

func numberText(v value) string {
	switch v := v.(type) {
	case int:
		return strconv.Itoa(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return string(v.(json.Number))
}

// smallInteger returns an integer whose sum or product with another cannot overflow.
func smallInteger(v value) (int, bool) {
	const bound = 1 << (strconv.IntSize/2 - 1)
	n, ok := v.(int)
	if text, isText := v.(json.Number); isText && len(text) < 11 && !strings.ContainsAny(string(text), ".eE") {
		parsed, err := strconv.Atoi(string(text))
		n, ok = parsed, err == nil
	}
	return n, ok && -bound < n && n < bound
}

// billionths returns a number with at most nine digits on each side of its point as an integer,
// so that sorting everyday amounts needs no decimals.
func billionths(v value) (int64, bool) {
	const places, unit = 9, 1_000_000_000
	if n, ok := v.(int); ok {
		return int64(n) * unit, -unit < n && n < unit
	}
	text, ok := v.(json.Number)
	digits, negative := strings.CutPrefix(string(text), "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	if !ok || len(whole) > places || len(fraction) > places {
		return 0, false
	}
	n, err := strconv.ParseInt(whole+fraction+"000000000"[len(fraction):], 10, 64)
	if negative {
		n = -n
	}
	return n, err == nil
}

func inRange(d *apd.Decimal) bool {
	return d.Exponent >= -maxDigits && int64(d.Exponent)+d.NumDigits() <= maxDigits
}

func parseDecimal(text string) (*apd.Decimal, bool) {
	if len(text) > 3*maxDigits {
		return nil, false
	}
	d, _, err := apd.NewFromString(text)
	return d, err == nil && inRange(d)
}

// readNumber turns a number as people write it, such as 007 or .5, into a JSON number.
func readNumber(text string) (json.Number, error) {
	if !numberSyntax.MatchString(text) {
		return "", fmt.Errorf("%s is not a number; it must be digits with an optional sign and decimal point, and no spaces or commas", gojq.Preview(text))
	}
	d, ok := parseDecimal(text)
	switch {
	case !ok:
		return "", errOutOfRange
	case json.Valid([]byte(text)):
		return json.Number(text), nil
	}
	return json.Number(d.Text('f')), nil
}

func (m *machine) decimal(number value) *apd.Decimal {
	text := numberText(number)
	d, ok := parseDecimal(text)
	if !ok {
		panic(errOutOfRange)
	}
	m.work(decimalSteps + (len(text)+int(max(d.Exponent, -d.Exponent)))/4)
	return d
}

// number writes a computed decimal without an exponent or a negative zero.
func (m *machine) number(d *apd.Decimal) json.Number {
	if !inRange(d) {
		panic(errOutOfRange)
	}
	if d.IsZero() {
		d.Negative, d.Exponent = false, min(d.Exponent, 0)
	}
	text := d.Text('f')
	m.work(decimalSteps + len(text)/4)
	return json.Number(text)
}

type decimalOperation func(result, x, y *apd.Decimal) (apd.Condition, error)

func (m *machine) compute(operation decimalOperation, left, right value) value {
	var result apd.Decimal
	if _, err := operation(&result, m.decimal(left), m.decimal(right)); err != nil {
		return err
	}
	return m.number(&result)
}

var errDivisionByZero = errors.New("division by zero; test the divisor first, with if")

// quotient keeps quotientDigits significant digits, or all those before the point if they are
// more. Trailing zeros stay only as far as the operands had them: 10.00 / 4 is 2.50.
func quotient(result, x, y *apd.Decimal) (apd.Condition, error) {
	if y.IsZero() {
		return 0, errDivisionByZero
	}
	wholeDigits := x.NumDigits() + int64(x.Exponent) - y.NumDigits() - int64(y.Exponent) + 1
	precision := max(quotientDigits, min(wholeDigits, 2*maxDigits))
	condition, err := apd.BaseContext.WithPrecision(uint32(precision)).Quo(result, x, y)
	if err != nil || condition.Inexact() {
		return condition, err
	}
	result.Reduce(result)
	if scale := max(x.Exponent-y.Exponent, -maxDigits); scale < result.Exponent {
		return wide.Quantize(result, result, scale)
	}
	return condition, nil
}

func modulo(result, x, y *apd.Decimal) (apd.Condition, error) {
	if y.IsZero() {
		return 0, errDivisionByZero
	}
	return wide.Rem(result, x, y)
}

// roundTo rounds d in place to the given number of decimal places.
func roundTo(d *apd.Decimal, places int32, mode apd.Rounder) *apd.Decimal {
	var unit, dropped, half apd.BigInt
	shift := int64(d.Exponent) + int64(places)
	unit.Exp(apd.NewBigInt(10), apd.NewBigInt(max(shift, -shift)), nil)
	d.Exponent = -places
	if shift >= 0 {
		d.Coeff.Mul(&d.Coeff, &unit)
		return d
	}
	d.Coeff.QuoRem(&d.Coeff, &unit, &dropped)
	if dropped.Sign() != 0 && mode.ShouldAddOne(&d.Coeff, d.Negative, half.Lsh(&dropped, 1).Cmp(&unit)) {
		d.Coeff.Add(&d.Coeff, apd.NewBigInt(1))
	}
	return d
}
