package taxengine

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
)

// state is the two-letter code of a Brazilian state, or of the Federal District.
type state string

var states = []state{
	"AC", "AL", "AM", "AP", "BA", "CE", "DF", "ES", "GO", "MA", "MG", "MS", "MT", "PA",
	"PB", "PE", "PI", "PR", "RJ", "RN", "RO", "RR", "RS", "SC", "SE", "SP", "TO",
}

func (s *state) UnmarshalText(text []byte) error {
	*s = state(strings.ToUpper(string(text)))
	if !slices.Contains(states, *s) {
		return errors.New("must be a Brazilian state such as SP; imports and exports are not modelled")
	}
	return nil
}

// day is a date as YYYY-MM-DD, so days compare as text.
type day string

// Brasília has had no summer time since 2019.
var brasilia = time.FixedZone("BRT", -3*60*60)

func dayOf(t time.Time) day { return day(t.In(brasilia).Format(time.DateOnly)) }

func (d *day) UnmarshalText(text []byte) error {
	if _, err := time.Parse(time.DateOnly, string(text)); err != nil {
		return errors.New("must be a date such as 2027-01-31")
	}
	*d = day(text)
	return nil
}

// ncm is a Mercosur product code, or in a rule its first digits.
type ncm string

const ncmDigits = 8

var ncmText = regexp.MustCompile(`^[0-9]{2,8}$`)

func (n *ncm) UnmarshalText(text []byte) error {
	*n = ncm(strings.ReplaceAll(string(text), ".", ""))
	if !ncmText.MatchString(string(*n)) {
		return errors.New("must be the digits of an NCM code such as 19041000")
	}
	return nil
}

// name is a caller's own name for a document or an item.
type name string

func (n *name) UnmarshalText(text []byte) error {
	if len(text) == 0 || len(text) > 512 {
		return errors.New("must be from 1 to 512 bytes long")
	}
	*n = name(text)
	return nil
}
