package hubtest

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// Mail is what a mail server has taken.
type Mail struct {
	From          string // of the envelope, like To
	To            []string
	Header        mail.Header
	Subject, Text string // decoded; lines end in \n
	Encrypted     bool
}

// MailOptions says how a mail server behaves. The zero value takes anything, in clear text.
type MailOptions struct {
	StartTLS, SMTPS bool
	User, Password  string // if set, senders must sign in
	// Refuse gives the code with which to refuse a command, or 0. It is asked about
	// "MAIL" and "RCPT" with their addresses, and about "DATA" with the whole mail.
	Refuse func(command, argument string) int
}

// MailServer is an SMTP server on loopback. It refuses a mail that is malformed, or has too long a line.
type MailServer struct {
	URL string
	CA  string // as PEM, for tls.ca

	t       testing.TB
	options MailOptions
	mu      sync.Mutex
	mails   []Mail
}

// NewMailServer starts one.
func NewMailServer(t testing.TB, options MailOptions) *MailServer {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &MailServer{URL: "smtp://" + listener.Addr().String(), t: t, options: options}
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return &mailSession{server: s, conn: c}, nil }))
	server.Domain, server.MaxLineLength, server.AllowInsecureAuth, server.ErrorLog = "localhost", 1000, true, log.New(io.Discard, "", 0)
	if options.StartTLS || options.SMTPS {
		lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
		lender.Close()
		s.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
		server.TLSConfig = &tls.Config{Certificates: lender.TLS.Certificates}
	}
	if options.SMTPS {
		listener, s.URL = tls.NewListener(listener, server.TLSConfig), "smtps://"+listener.Addr().String()
	}
	go func() { _ = server.Serve(listener) }() // it ends with the test
	t.Cleanup(func() { server.Close() })
	return s
}

// Mails returns what has been taken so far, in order.
func (s *MailServer) Mails() []Mail {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.mails)
}

// AwaitMails returns the mails once there are at least so many.
func (s *MailServer) AwaitMails(count int) (mails []Mail) {
	s.t.Helper()
	Eventually(s.t, fmt.Sprintf("the server has taken %d mails", count), func() bool {
		mails = s.Mails()
		return len(mails) >= count
	})
	return mails
}

type mailSession struct {
	server   *MailServer
	conn     *smtp.Conn
	signedIn bool
	mail     Mail
}

func (s *mailSession) Reset()                 { s.mail = Mail{} }
func (*mailSession) Logout() error            { return nil }
func (*mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.signedIn = user == s.server.options.User && password == s.server.options.Password; !s.signedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *mailSession) refusal(command, argument string) error {
	if refuse := s.server.options.Refuse; refuse != nil {
		if code := refuse(command, argument); code != 0 {
			return &smtp.SMTPError{Code: code, Message: "refused at " + command}
		}
	}
	return nil
}

func (s *mailSession) Mail(from string, _ *smtp.MailOptions) error {
	if s.server.options.User != "" && !s.signedIn {
		return &smtp.SMTPError{Code: 530, Message: "sign in first"}
	}
	s.mail.From = from
	return s.refusal("MAIL", from)
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	err := s.refusal("RCPT", to)
	if err == nil {
		s.mail.To = append(s.mail.To, to)
	}
	return err
}

func (s *mailSession) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	if err := s.refusal("DATA", string(raw)); err != nil {
		return err
	}
	parsed, err := mail.ReadMessage(bytes.NewReader(raw))
	if err != nil {
		return err
	}
	if parsed.Header.Get("Content-Transfer-Encoding") == "quoted-printable" {
		parsed.Body = quotedprintable.NewReader(parsed.Body)
	}
	text, err := io.ReadAll(parsed.Body)
	if err != nil {
		return err
	}
	if s.mail.Subject, err = new(mime.WordDecoder).DecodeHeader(parsed.Header.Get("Subject")); err != nil {
		return err
	}
	s.mail.Header, s.mail.Text = parsed.Header, strings.ReplaceAll(string(text), "\r\n", "\n")
	_, s.mail.Encrypted = s.conn.TLSConnectionState()
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.server.mails = append(s.server.mails, s.mail)
	return nil
}
