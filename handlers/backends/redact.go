package backends

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"millrace/internal/config"
)

// redactor holds every spelling of the secrets to hide, longest first.
type redactor [][]byte

func newRedactor(secrets []string) redactor {
	var spellings []string
	for _, secret := range secrets {
		if !distinctive(secret) {
			continue
		}
		quoted, _ := json.Marshal(secret) // a string always encodes
		inJSON := string(quoted[1 : len(quoted)-1])
		plainJSON := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(secret)
		spellings = append(spellings, secret, url.QueryEscape(secret), inJSON, plainJSON, strings.ReplaceAll(plainJSON, "/", `\/`))
	}
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	var r redactor
	for _, spelling := range slices.Compact(spellings) {
		r = append(r, []byte(spelling))
	}
	return r
}

// distinctive reports whether text is unlikely to turn up by chance, as an ordinary word or number would.
func distinctive(text string) bool {
	mixed := strings.ContainsFunc(text, unicode.IsLetter) &&
		strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
	return len(text) >= 16 || len(text) >= 8 && mixed
}

func (r redactor) redact(data []byte) []byte {
	for _, secret := range r {
		if bytes.Contains(data, secret) {
			data = bytes.ReplaceAll(data, secret, []byte(config.Hidden))
		}
	}
	return data
}

// quotation matches what Go's errors quote: URLs with their queries, header values and bytes from the other side.
var quotation = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\?\S+`)

// describe returns the text of an error, fit for a Cause.
func (r redactor) describe(err error) string {
	const longest = 300
	text := quotation.ReplaceAll(r.redact([]byte(err.Error())), []byte(config.Hidden))
	return strings.ToValidUTF8(string(text[:min(len(text), longest)]), "")
}

// secretsOf lists a backend's credentials. Other settings, such as a tenant's name in a header, may rightly come back
// in a reply, and replacing them would corrupt it.
func secretsOf(backend *config.Backend, base *url.URL) []string {
	user, password := basicLogin(backend, base)
	signing := backend.SigningSecret.Reveal()
	secrets := []string{cmp.Or(password, user), basicCredentials(backend, base), signing, strings.TrimPrefix(signing, "whsec_")}
	for name, value := range backend.Headers {
		if !config.SuggestsSecret(name) {
			continue
		}
		text := value.Reveal()
		if _, credential, hasScheme := strings.Cut(text, " "); hasScheme && strings.HasSuffix(name, "Authorization") {
			secrets = append(secrets, credential)
		}
		secrets = append(secrets, text)
	}
	for name, values := range base.Query() {
		if config.SuggestsSecret(name) {
			secrets = append(secrets, values...)
		}
	}
	if backend.OAuth2 != nil {
		secrets = append(secrets, backend.OAuth2.ClientSecret.Reveal())
	}
	for _, part := range backend.Substituted {
		// An address kept in a file comes back in links, and a user's name in audit fields.
		if text := part.Reveal(); (base.Host == "" || !strings.Contains(text, base.Hostname())) && text != user && !strings.Contains(text, "\n") {
			secrets = append(secrets, text)
		}
	}
	return secrets
}
