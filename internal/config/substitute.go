package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

const referenceBody = `\{(?:file:([^{}]+)|([A-Za-z_][A-Za-z0-9_]*)(:-[^{}]*)?)\}`

var (
	// reference matches ${file:PATH}, ${NAME} and ${NAME:-default}.
	reference = regexp.MustCompile(`\$` + referenceBody)
	// referenceOrSlip also matches the escape $${, and a ${ that starts no reference.
	referenceOrSlip = regexp.MustCompile(`\$\$\{|\$` + referenceBody + `|\$\{`)
)

// substitute resolves the references in a parsed value. What they bring in is never read as YAML or as a further
// reference. It also returns the parts that are secrets by their origin.
func (f field) substitute(raw string) (text string, secrets []Secret, ok bool) {
	before := len(f.mistakes)
	text = referenceOrSlip.ReplaceAllStringFunc(raw, func(match string) string {
		if match == "$${" {
			return "${"
		}
		parts := reference.FindStringSubmatch(match)
		if parts == nil {
			f.failOnce("has a ${ that starts no reference",
				"write ${NAME}, ${NAME:-default} or ${file:PATH}, not nested; for the text ${ itself, write $${")
			return ""
		}
		path, name, fallback := parts[1], parts[2], parts[3]
		var value string
		if path != "" {
			value = f.fromFile(path)
		} else {
			value = f.fromEnvironment(name, fallback)
		}
		if value != "" && (path != "" || SuggestsSecret(name)) {
			f.concealed[f.path] = true
			secrets = append(secrets, NewSecret(value))
		}
		return value
	})
	return text, secrets, len(f.mistakes) == before
}

func (f field) fromFile(path string) string {
	path = f.beside(path)
	content, err := os.ReadFile(path)
	if err != nil {
		f.fail(fmt.Sprintf("cannot read %s: %s", path, withoutPath(err)),
			"check the path, which is relative to this file, and its permissions")
	}
	return strings.TrimRight(strings.TrimPrefix(string(content), byteOrderMark), "\r\n")
}

// fromEnvironment follows the shell: a default also stands in for an empty variable.
func (f field) fromEnvironment(name, fallback string) string {
	value, found := f.lookupEnv(name)
	if value == "" && fallback != "" {
		return strings.TrimPrefix(fallback, ":-")
	}
	if !found {
		f.fail(fmt.Sprintf("the environment variable %s is not set", name),
			fmt.Sprintf("set it, or give a default: ${%s:-value}", name))
	}
	return value
}
