package expr

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// gojq counts characters from the start of the text for every match, which is quadratic and
// cannot be interrupted. These functions stand in for its own.

const (
	maxPatternBytes   = 4 << 10
	maxCachedPatterns = 32
)

// matcher is one regular expression applied to one text.
type matcher struct {
	*machine
	pattern *regexp.Regexp
	text    string
	global  bool
}

// regular returns a function of a string, whose arguments are a pattern and its flags.
func regular(apply func(matcher) value) native {
	return func(m *machine, v value, args []value) value {
		text, source, ok := both[string](v, args[0])
		if !ok {
			return fmt.Errorf("cannot match %s against %s; both must be strings", describe(v), describe(args[0]))
		}
		flags, ok := args[1].(string)
		if !ok && args[1] != nil || strings.Trim(flags, "gim") != "" {
			return fmt.Errorf("unknown flags %s for a regular expression; use g, i or m", describe(args[1]))
		}
		pattern, err := m.compilePattern(source, flags)
		if err != nil {
			return err
		}
		m.work(len(text) * (1 + len(source)/bytesPerStep))
		return apply(matcher{m, pattern, text, strings.Contains(flags, "g")})
	}
}

func (m *machine) compilePattern(source, flags string) (*regexp.Regexp, error) {
	if len(source) > maxPatternBytes {
		return nil, fmt.Errorf("a regular expression is longer than %d KiB; shorten it", maxPatternBytes>>10)
	}
	if strings.Contains(flags, "i") {
		source = "(?i)" + source
	}
	if strings.Contains(flags, "m") {
		source = "(?s)" + source
	}
	if pattern, ok := m.patterns[source]; ok {
		return pattern, nil
	}
	source = strings.Clone(source) // it may be a slice of a message, and the cache outlives that
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("%w; use RE2 syntax, which has no look-around or back-references", err)
	}
	if m.patterns == nil || len(m.patterns) >= maxCachedPatterns {
		m.patterns = map[string]*regexp.Regexp{}
	}
	m.patterns[source] = pattern
	return pattern, nil
}

// find returns the byte offsets of each match and its groups, paying groupBytes for each of those.
func (m matcher) find(groupBytes int) [][]int {
	matchBytes := groupBytes * (1 + m.pattern.NumSubexp())
	limit := 1
	if m.global {
		limit += m.bytes / matchBytes
	}
	matches := m.pattern.FindAllStringSubmatchIndex(m.text, limit)
	m.allocate(len(matches) * matchBytes)
	return matches
}

func (m matcher) group(match []int, group int) value {
	if match[2*group] < 0 {
		return nil
	}
	return m.text[match[2*group]:match[2*group+1]]
}

func testText(m matcher) value { return m.pattern.MatchString(m.text) }

func matchObjects(m matcher) value {
	objects := []any{}
	counted, characters := 0, 0
	for _, match := range m.find(2 * objectBytes) {
		characters += utf8.RuneCountInString(m.text[counted:match[0]])
		counted = match[0]
		describeGroup := func(group int) map[string]any {
			text, matched := m.group(match, group).(string)
			if !matched {
				return map[string]any{"offset": -1, "length": 0, "string": nil}
			}
			offset := characters + utf8.RuneCountInString(m.text[counted:match[2*group]])
			return map[string]any{"offset": offset, "length": utf8.RuneCountInString(text), "string": text}
		}
		captures := []any{}
		for i, name := range m.pattern.SubexpNames()[1:] {
			capture := describeGroup(i + 1)
			capture["name"] = textOrNull(name)
			captures = append(captures, capture)
		}
		object := describeGroup(0)
		object["captures"] = captures
		objects = append(objects, object)
	}
	return objects
}

func namedCaptures(m matcher) value {
	objects := []any{}
	for _, match := range m.find(2 * memberBytes) {
		captures := map[string]any{}
		for group, name := range m.pattern.SubexpNames() {
			if name != "" {
				captures[name] = m.group(match, group)
			}
		}
		objects = append(objects, captures)
	}
	return objects
}

// textBetween returns the text before, between and after the matches.
func textBetween(m matcher) value {
	pieces, start := []any{}, 0
	for _, match := range m.find(memberBytes) {
		pieces, start = append(pieces, m.text[start:match[0]]), match[1]
	}
	return append(pieces, m.text[start:])
}

// interleave joins what textBetween gave, with a replacement in place of each match.
func interleave(m *machine, v value, args []value) value {
	pieces, replacements := v.([]any), args[0].([]any)
	var text strings.Builder
	for i, piece := range pieces {
		replacement, ok := "", true
		if i < len(replacements) {
			replacement, ok = replacements[i].(string)
		}
		if !ok {
			return needs("sub", "a string as its replacement", replacements[i])
		}
		m.allocate(len(piece.(string)) + len(replacement))
		text.WriteString(piece.(string))
		text.WriteString(replacement)
	}
	return text.String()
}
