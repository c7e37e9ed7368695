package backends

import (
	"bytes"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"unicode"

	gomail "github.com/wneessen/go-mail"

	"millrace/domain"
	"millrace/internal/config"
)

const subjectRunes = 250

// letter is a mail that is ready to send. Its addresses are in angle brackets.
type letter struct {
	id, from string
	to       []string
	content  []byte
}

func letterOf(from *mail.Address, request *Request) (*letter, *Failure) {
	texts := request.Fields["to"]
	if len(texts) == 0 || len(texts) > config.MaxRecipients {
		return nil, badRequest(fmt.Sprintf("A mail must have from 1 to %d recipients.", config.MaxRecipients))
	}
	l := &letter{id: request.Key + from.Address[strings.LastIndexByte(from.Address, '@'):], from: bracketed(from)}
	var recipients []*mail.Address
	for _, text := range texts {
		address, err := config.ParseMailbox(text)
		if err != nil {
			return nil, badRequest("A value of `to` " + err.Error() + ".")
		}
		if !slices.Contains(l.to, bracketed(address)) {
			recipients, l.to = append(recipients, address), append(l.to, bracketed(address))
		}
	}
	// Its default, quoted-printable, keeps a line of any length within SMTP's limit.
	message := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	message.FromMailAddress(from)
	message.ToMailAddress(recipients...)
	message.Subject(oneLine(request.Fields.Get("subject")))
	message.SetMessageIDWithValue(l.id)
	message.SetGenHeader("Auto-Submitted", "auto-generated") // so that no absence note answers it
	message.SetBodyString(gomail.TypeTextPlain, domain.MakeStorable(string(request.Body)))
	var content bytes.Buffer
	if _, err := message.WriteTo(&content); err != nil {
		return nil, badRequest("The mail could not be written.")
	}
	l.content = content.Bytes()
	return l, nil
}

func bracketed(address *mail.Address) string {
	return (&mail.Address{Address: address.Address}).String()
}

// oneLine fits text for a subject, which a server may refuse if it is long and has no space to fold at.
func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	runes := []rune(strings.Join(words, " "))
	if len(runes) > subjectRunes {
		return string(runes[:subjectRunes]) + "…"
	}
	return string(runes)
}
