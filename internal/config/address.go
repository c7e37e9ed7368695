package config

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// readAddress reads a required URL with a host and one of the schemes.
func (b *Backend) readAddress(f field, example string, schemes ...string) Secret {
	address, ok := b.readFilled(f.required("add the backend's address, like url: " + example))
	if !ok {
		return address
	}
	scheme, _, found := strings.Cut(address.Reveal(), "://")
	parsed, err := url.Parse(address.Reveal())
	switch {
	case !found || !slices.Contains(schemes, scheme):
		f.fail("does not start with "+strings.Join(schemes, ":// or ")+"://", "write it like "+example)
	case err != nil || parsed.Hostname() == "" || !validPort(parsed.Port()) || strings.ContainsAny(address.Reveal(), "# "):
		f.fail("is not a valid address", "check the host and port; percent-encode spaces, # and any special characters of a password")
	}
	return address
}

func (b *Backend) readWebAddress(f field) Secret {
	return b.readAddress(f, "https://erp.example.com/api", "http", "https")
}

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && number > 0
}

// IsLoopback reports whether a host name or address is this machine's own.
func IsLoopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}

// Address returns the backend's URL with its user, password, query values and substituted secrets hidden.
func (b *Backend) Address() string { return showURL(b.URL, b.Substituted) }

// TokenAddress does the same for the OAuth2 token endpoint, which the backend must have.
func (b *Backend) TokenAddress() string { return showURL(b.OAuth2.TokenURL, b.Substituted) }

// Address returns the source's URL with its user, password, query values and substituted secrets hidden.
func (s *Source) Address() string { return showURL(s.URL, s.Substituted) }

var (
	urlUser       = regexp.MustCompile(`^[^/]*//([^/?]*)@`)
	urlQueryValue = regexp.MustCompile(`[?&](?:[^&=]*=)?([^&]*)`)
)

// showURL marks every secret range first and hides them afterwards, because they may overlap.
func showURL(address Secret, substituted []Secret) string {
	text := address.Reveal()
	secret := make([]bool, len(text))
	mark := func(pattern *regexp.Regexp) {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			for i := match[2]; i < match[3]; i++ {
				secret[i] = true
			}
		}
	}
	mark(urlUser)
	mark(urlQueryValue)
	for _, part := range substituted {
		for start := range len(text) {
			if strings.HasPrefix(text[start:], part.Reveal()) {
				for i := range len(part.Reveal()) {
					secret[start+i] = true
				}
			}
		}
	}
	var shown strings.Builder
	for i := range len(text) {
		switch {
		case !secret[i]:
			shown.WriteByte(text[i])
		case i == 0 || !secret[i-1]:
			shown.WriteString(Hidden)
		}
	}
	return shown.String()
}

// decodeFixedPath reads what a subscription or a notice adds to its backend's address.
func decodeFixedPath(f field) string {
	text, secrets, _ := f.textAndSecrets()
	path, _, _ := strings.Cut(text, "?")
	plain, err := url.PathUnescape(path)
	switch segments := strings.Split(plain, "/"); {
	case len(secrets) > 0:
		f.failOnce("holds a secret, which a reply could quote", "put the secret in the backend's url or headers, where it is kept hidden")
	case strings.Contains(path, "://"):
		f.failOnce("is a whole address", "put the address in the backend's url, and only what follows it here, like /events")
	case strings.Contains(text, `\(`):
		f.failOnce("cannot hold an expression", "write a fixed path, like /events")
	case err != nil:
		f.failOnce("has a % that is not followed by two hexadecimal digits", "write a percent sign as %25")
	case slices.Contains(segments, ".") || slices.Contains(segments, ".."):
		f.failOnce(`has a segment that is "." or ".."`, "write the path out, like /events")
	}
	return text
}
