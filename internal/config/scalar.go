package config

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"millrace/domain"
)

// textAndSecrets returns a single value with its references resolved, and the secrets that they brought in.
func (f field) textAndSecrets() (string, []Secret, bool) {
	if f.set() && f.node.kind == kindBlank {
		f.failOnce("has no value", "give it one, or remove the key; a value that starts with # needs quotes")
	}
	if !f.is(kindScalar, "must be a single value, not a list or map", "if it is text or an expression, "+quoteIt) {
		return "", nil, false
	}
	if !f.recorded {
		return f.substitute(f.node.text)
	}
	if f.lookupEnv != nil && reference.MatchString(f.node.text) {
		f.failOnce("${...} is not allowed in flows, because they are recorded in the log",
			"write the value out; addresses and credentials belong to the backend")
		return "", nil, false
	}
	return f.node.text, nil, true
}

// text returns a single value, or false if it is absent or faulty.
func (f field) text() (string, bool) {
	text, _, ok := f.textAndSecrets()
	return text, ok
}

func (f field) textOr(fallback string) string {
	if text, ok := f.text(); ok {
		return text
	}
	return fallback
}

// texts returns a list of single values.
func (f field) texts() []string {
	var texts []string
	for _, item := range f.items() {
		if text, ok := item.required("give the item a value, or remove it").text(); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// quoted names the value as it was typed, so that what a reference stands for is never shown.
func (f field) quoted() string {
	if strings.Contains(f.node.text, "${") {
		return "the substituted value"
	}
	return strconv.Quote(f.node.text)
}

func (f field) integer(fallback, least, most int64) int64 {
	text, ok := f.text()
	if !ok {
		return fallback
	}
	number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	if err != nil || number < least || number > most {
		f.fail(f.quoted()+" is not a whole number in range", fmt.Sprintf("write a number from %d to %d", least, most))
		return fallback
	}
	return number
}

// count reads a positive number.
func (f field) count(fallback int) int {
	return int(f.integer(int64(fallback), 1, math.MaxInt32))
}

var bareNumber = regexp.MustCompile(`^[0-9.]*[1-9][0-9.]*$`)

// longest keeps sums and doublings of durations far from overflow.
const longest = 10 * 365 * 24 * time.Hour

// duration reads a positive length of time.
func (f field) duration(fallback time.Duration) time.Duration {
	text, ok := f.text()
	if !ok {
		return fallback
	}
	duration, err := time.ParseDuration(text)
	switch {
	case bareNumber.MatchString(f.node.text):
		f.fail(f.quoted()+" has no unit", fmt.Sprintf("write %ss for seconds; the units are ms, s, m and h", text))
	case err != nil:
		f.fail(f.quoted()+" is not a length of time", "write it like 500ms, 30s, 5m or 1h30m; a day is 24h")
	case duration <= 0 || duration > longest:
		f.fail(f.quoted()+" is out of range", "write a time above zero and under ten years, or remove the key")
	default:
		return duration
	}
	return fallback
}

// oneOf reads one of the allowed words.
func oneOf[T ~string](f field, fallback T, allowed ...T) T {
	text, ok := f.text()
	if !ok {
		return fallback
	}
	if slices.Contains(allowed, T(text)) {
		return T(text)
	}
	words := make([]string, len(allowed))
	for i, word := range allowed {
		words[i] = string(word)
	}
	f.fail(f.quoted()+" is not one of its values", suggest(text, words))
	return fallback
}

func (f field) boolean(fallback bool) bool {
	return strings.EqualFold(oneOf(f, strconv.FormatBool(fallback), "true", "false", "True", "False", "TRUE", "FALSE"), "true")
}

var statusPattern = regexp.MustCompile(`^[2-5]([0-9][0-9]|xx)$`)

func (f field) statusRules() StatusRules {
	var rules StatusRules
	for _, pair := range f.pairs() {
		status := strings.ToLower(pair.key)
		if !statusPattern.MatchString(status) {
			pair.fail("is not an HTTP status", "write a code from 200 to 599, or a class such as 5xx")
			continue
		}
		if rules == nil {
			rules = StatusRules{}
		}
		rules[status] = oneOf(pair, domain.ClassFail,
			domain.ClassOK, domain.ClassFail, domain.ClassRetry, domain.ClassSuspend, domain.ClassHalt)
	}
	return rules
}

// rate reads "100/s", "600/m" or "5/10s".
func (f field) rate() Rate {
	text, ok := f.text()
	if !ok {
		return Rate{}
	}
	count, period, _ := strings.Cut(strings.ReplaceAll(text, " ", ""), "/")
	calls, countErr := strconv.Atoi(count)
	if strings.IndexAny(period, "0123456789") != 0 {
		period = "1" + period
	}
	per, periodErr := time.ParseDuration(period)
	if countErr != nil || periodErr != nil || calls < 1 || per <= 0 {
		f.fail(f.quoted()+" is not a rate", "write calls per period, like 100/s, 600/m, 1000/h or 5/10s")
		return Rate{}
	}
	return Rate{Calls: calls, Per: per}
}
