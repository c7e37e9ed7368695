package config

import (
	"fmt"
	"strings"
)

// Mistake is one thing wrong with a configuration. It never quotes a secret.
type Mistake struct {
	File    string
	Line    int    // 0 if it concerns the whole file
	Key     string // such as flows.orders.steps[0].backend; may be empty
	Problem string
	Fix     string
}

// String gives the mistake as "file:line: key: problem", with the fix on a second line.
func (m Mistake) String() string {
	where := m.File
	if m.Line > 0 {
		where = fmt.Sprintf("%s:%d", m.File, m.Line)
	}
	if m.Key != "" {
		where += ": " + m.Key
	}
	return fmt.Sprintf("%s: %s\n  fix: %s", where, m.Problem, m.Fix)
}

// Mistakes is the error of Load and ParseFlow: every mistake found, by file and line.
type Mistakes []Mistake

func (m Mistakes) Error() string {
	lines := make([]string, len(m))
	for i, mistake := range m {
		lines[i] = mistake.String()
	}
	return strings.Join(lines, "\n")
}
