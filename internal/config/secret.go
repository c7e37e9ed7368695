package config

import (
	"regexp"
	"unique"
)

// Hidden stands in for a secret wherever one would have been shown.
const Hidden = "[hidden]"

// Secret is text that fmt, slog and JSON show as Hidden. Secrets compare with ==, and the zero value is empty.
type Secret struct {
	// Behind a pointer, because fmt prints unexported fields without asking their String method.
	text unique.Handle[string]
}

// NewSecret wraps text.
func NewSecret(text string) Secret {
	if text == "" {
		return Secret{}
	}
	return Secret{unique.Make(text)}
}

// Reveal returns the text itself.
func (s Secret) Reveal() string {
	if s.IsZero() {
		return ""
	}
	return s.text.Value()
}

// IsZero reports whether the secret is empty.
func (s Secret) IsZero() bool { return s == Secret{} }

// String returns Hidden.
func (Secret) String() string { return Hidden }

// MarshalText returns Hidden.
func (Secret) MarshalText() ([]byte, error) { return []byte(Hidden), nil }

var (
	// credentialName matches names that all but certainly carry a credential, surely enough to refuse a configuration.
	credentialName = regexp.MustCompile(`(?i)authorization|cookie|passw|secret|token|credential|` +
		`(api|access|private|subscription|functions)[-_]?key|(^|[-_])auth($|[-_])`)
	// secretWord matches names that may carry one, which is reason enough to hide the value.
	secretWord = regexp.MustCompile(`(?i)(^|[-_])(key|sig|signature|pass|pw|pwd|jwt|session|senha)($|[-_])`)
)

// SuggestsSecret reports whether a header, query parameter or environment variable is named like a credential.
func SuggestsSecret(name string) bool {
	return credentialName.MatchString(name) || secretWord.MatchString(name)
}
