package expr

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/apd/v3"
	"github.com/itchyny/gojq"
)

func needsNumber(function string, v value) error {
	fix := "check the path"
	switch v.(type) {
	case nil:
		fix = nullFix
	case string:
		fix = "convert it with tonumber"
	}
	return fmt.Errorf("%s needs a number, not %s; %s", function, describe(v), fix)
}

func numeric(name string, apply func(result, x *apd.Decimal) *apd.Decimal) native {
	return func(m *machine, v value, _ []value) value {
		if !isNumber(v) {
			return needsNumber(name, v)
		}
		d := m.decimal(v)
		return m.number(apply(d, d))
	}
}

func whole(name string, mode apd.Rounder) native {
	return numeric(name, func(_, x *apd.Decimal) *apd.Decimal { return roundTo(x, 0, mode) })
}

func toNumber(m *machine, v value, _ []value) value {
	if isNumber(v) {
		return v
	}
	text, ok := v.(string)
	if !ok {
		return needsNumber("tonumber", v)
	}
	m.work(decimalSteps + len(text))
	number, err := readNumber(text)
	if err != nil {
		return err
	}
	return number
}

// integer returns v if it is a whole number of a size that can count things.
func (m *machine) integer(v value) (int, bool) {
	if !isNumber(v) {
		return 0, false
	}
	n, err := m.decimal(v).Int64()
	return int(n), err == nil && int64(int32(n)) == n
}

func fixed(m *machine, v value, args []value) value {
	places, ok := m.integer(args[0])
	if !ok || places < 0 || places > maxDigits {
		return fmt.Errorf("fixed needs a whole number of places from 0 to %d, not %s; write fixed(2) for cents", maxDigits, describe(args[0]))
	}
	if !isNumber(v) {
		return needsNumber("fixed", v)
	}
	return string(m.number(roundTo(m.decimal(v), int32(places), apd.RoundHalfUp)))
}

func (m *machine) power(base, exponent value) value {
	if !isNumber(base) {
		return needsNumber("pow", base)
	}
	n, ok := m.integer(exponent)
	if !ok {
		return fmt.Errorf("pow is exact, so it needs a whole exponent, not %s; round it first", describe(exponent))
	}
	var result value = 1
	for left := max(n, -n); left > 0; left /= 2 {
		if left%2 == 1 {
			result = m.multiply(result, base)
		}
		if left > 1 {
			base = m.multiply(base, base)
		}
	}
	if n < 0 {
		return m.divide(1, result)
	}
	return result
}

type numberRange struct {
	machine        *machine
	next, upto, by value
	direction      int
}

func (m *machine) rangeOf(_ value, args []value) gojq.Iter {
	for _, bound := range args {
		if !isNumber(bound) {
			return gojq.NewIter(needsNumber("range", bound))
		}
	}
	direction := m.compare(args[2], 0, 0)
	if direction == 0 {
		return gojq.NewIter(errors.New("range has a step of zero; give it a positive or negative one"))
	}
	return &numberRange{m, args[0], args[1], args[2], direction}
}

func (r *numberRange) Next() (value, bool) {
	current := r.next
	if r.machine.compare(r.upto, current, 0) != r.direction {
		return nil, false
	}
	r.next = r.machine.add(current, r.by)
	return current, true
}
