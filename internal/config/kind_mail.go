package config

import (
	"errors"
	"net/mail"
	"net/url"
	"strings"
	"unicode"
)

// KindMail sends mail by SMTP.
const KindMail BackendKind = "mail"

// Mail is what only a mail backend has.
type Mail struct {
	From     *mail.Address
	StartTLS bool // required if set, and else not tried
}

func (m *Mail) describe(o object) { o["from"], o["starttls"] = m.From.String(), m.StartTLS }

func mailKind() backendKind {
	return backendKind{
		name:   KindMail,
		shares: []string{"basic", "tls"},
		keys: func(v values) keys {
			return keys{
				"from":     textSchema("Required. The sender's address."),
				"starttls": v.boolean("Whether an smtp:// connection is encrypted. Default: true, except on loopback without tls."),
			}
		},
		decode:        decodeMail,
		verb:          "MAIL",
		sharesInCalls: []string{"body"},
		textBody:      true,
		callKeys: []callKey{
			{name: "to", form: FormList, about: "Required. A list of addresses, or jq that gives one.", missing: "add it, like to: .email, or to: [ops@example.com]"},
			{name: "subject", form: FormExpression, about: "Required. jq: the subject.", missing: `add it, like subject: '"Order \(.orderNr)"'`},
		},
		checkCall: func(f field, _ *Call, _ *Backend) {
			if to := f.get("to"); to.set() && to.node.kind == kindList {
				for _, item := range to.items() {
					item.mailbox()
				}
			}
		},
	}
}

func decodeMail(b *Backend, f field) {
	b.URL = b.readAddress(f.get("url"), "smtp://mail.example.com:587", "smtp", "smtps")
	b.Basic, b.TLS = b.readBasic(f.get("basic")), b.readTLS(f.get("tls"))
	b.checkOneSignIn(f)
	settings := &Mail{From: f.get("from").required("add the sender's address, like from: hub@example.com").mailbox()}
	b.Settings = settings
	address, err := url.Parse(b.URL.Reveal())
	if err != nil || f.faulty[f.get("url").path] {
		return
	}
	starttls, local := f.get("starttls"), IsLoopback(address.Hostname())
	settings.StartTLS = starttls.boolean(address.Scheme == "smtp" && (!local || b.TLS != nil))
	switch {
	case strings.Trim(address.Path, "/") != "" || address.RawQuery != "":
		f.get("url").fail("has a path or query, which SMTP has no use for", "write it like smtp://mail.example.com:587")
	case address.Scheme == "smtps" && starttls.set():
		starttls.fail("does not apply to smtps://, which is encrypted from the start", "remove it")
	case address.Scheme == "smtps" || settings.StartTLS:
	case !local && (b.Basic != nil || address.User != nil):
		starttls.fail("would send the password over the network in clear text", "remove it, or use a relay that needs no sign-in")
	case b.TLS != nil:
		f.get("tls").failOnce("has no effect without STARTTLS", "remove tls, or starttls")
	}
}

// longestMailbox keeps an address within SMTP's limit, and with its name within a header's line.
const longestMailbox = 254

// ParseMailbox reads exactly one address, with or without a name. Its error does not quote the text.
func ParseMailbox(text string) (*mail.Address, error) {
	text = strings.TrimSpace(text)
	address, err := mail.ParseAddress(text)
	if err != nil || len(text) > longestMailbox || strings.ContainsFunc(text, unicode.IsControl) {
		return nil, errors.New("is not one mail address")
	}
	return address, nil
}

func (f field) mailbox() *mail.Address {
	text, ok := f.text()
	address, err := ParseMailbox(text)
	if ok && err != nil {
		f.fail(f.quoted()+" "+err.Error(), `write it like ops@example.com or "Operations <ops@example.com>"`)
	}
	return address
}
