package domain

import (
	"cmp"
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Sequence is a message's place in its group's order, in canonical form: a
// decimal without padding or exponent, or a UTC time of fixed width. Equal
// places are therefore equal strings. The empty Sequence means none.
type Sequence string

const (
	sequenceTimeLayout = "2006-01-02T15:04:05.000000000Z"
	maxSequenceDigits  = 100
)

var decimalPattern = regexp.MustCompile(`^([+-]?)(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d{1,2}))?$`)

// ParseSequence reads an integer, a decimal or an RFC 3339 time.
func ParseSequence(text string) (Sequence, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return SequenceOf(n), nil
	}
	if len(text) > maxSequenceDigits {
		return "", errors.New("it is longer than 100 characters")
	}
	if parts := decimalPattern.FindStringSubmatch(text); parts != nil {
		exponent, _ := strconv.Atoi(parts[4]) // absent is zero
		return canonicalDecimal(parts[1] == "-", parts[2]+parts[3], len(parts[2])+exponent), nil
	}
	instant, err := time.Parse(time.RFC3339Nano, strings.ToUpper(text))
	if err != nil {
		return "", errors.New("it is not an integer, a decimal or an RFC 3339 time such as 2027-01-02T15:04:05Z")
	}
	if year := instant.UTC().Year(); year < 0 || year > 9999 { // it would have another width, and so sort wrongly
		return "", errors.New("in UTC, it is outside the years 0000 to 9999")
	}
	return Sequence(instant.UTC().Format(sequenceTimeLayout)), nil
}

// canonicalDecimal writes digits with the decimal point after the first point of them.
func canonicalDecimal(negative bool, digits string, point int) Sequence {
	digits = strings.Repeat("0", max(-point, 0)) + digits + strings.Repeat("0", max(point-len(digits), 0))
	point = max(point, 0)
	text := cmp.Or(strings.TrimLeft(digits[:point], "0"), "0")
	if fraction := strings.TrimRight(digits[point:], "0"); fraction != "" {
		text += "." + fraction
	}
	if negative && text != "0" {
		text = "-" + text
	}
	return Sequence(text)
}

// SequenceOf converts an integer.
func SequenceOf(n int64) Sequence { return Sequence(strconv.FormatInt(n, 10)) }

// IsInteger reports whether sequence mode can count with s.
func (s Sequence) IsInteger() bool { return s != "" && strings.IndexByte(string(s), '.') < 0 }

// IsTime reports whether s is an instant rather than a number.
func (s Sequence) IsTime() bool { return strings.HasSuffix(string(s), "Z") }

// Plus adds to an integer sequence of any size.
func (s Sequence) Plus(n int64) Sequence {
	small, err := strconv.ParseInt(string(s), 10, 62)
	if err == nil && n < 1<<61 && n > -1<<61 {
		return SequenceOf(small + n)
	}
	sum, _ := new(big.Int).SetString(string(s), 10)
	return Sequence(sum.Add(sum, big.NewInt(n)).String())
}

// Compare orders two sequences. Numbers sort before times.
func (s Sequence) Compare(other Sequence) int {
	a, b := string(s), string(other)
	switch aTime, bTime := s.IsTime(), other.IsTime(); {
	case aTime && bTime:
		return strings.Compare(a, b)
	case aTime:
		return 1
	case bTime:
		return -1
	}
	a, aNegative := strings.CutPrefix(a, "-")
	b, bNegative := strings.CutPrefix(b, "-")
	switch {
	case aNegative && bNegative:
		a, b = b, a
	case aNegative:
		return -1
	case bNegative:
		return 1
	}
	return cmp.Or(cmp.Compare(wholeDigits(a), wholeDigits(b)), strings.Compare(a, b))
}

func wholeDigits(decimal string) int {
	if point := strings.IndexByte(decimal, '.'); point >= 0 {
		return point
	}
	return len(decimal)
}
