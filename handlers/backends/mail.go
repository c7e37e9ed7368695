package backends

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/wneessen/go-mail/smtp"

	"millrace/internal/config"
)

// mailer sends each mail over a connection of its own. It takes the steps of SMTP
// itself, because a failure's class depends on the step at which it came.
type mailer struct {
	*config.Mail
	peer           peer
	host, port     string
	smtps          bool
	tls            *tls.Config
	user, password string
}

// MailReply is the reply of a mail that the server has taken.
type MailReply struct {
	MessageID string   `json:"message_id"`
	Refused   []string `json:"refused,omitempty"` // under [Request.AnyRecipient]
}

func newMailer(backend *config.Backend, p peer) (driver, error) {
	address, err := url.Parse(backend.URL.Reveal())
	if err != nil { // err would quote the URL
		return nil, errors.New("url is not an address like smtp://mail.example.com:587")
	}
	m := &mailer{Mail: backend.Settings.(*config.Mail), peer: p, host: address.Hostname(), port: "25", smtps: address.Scheme == "smtps"}
	if m.smtps {
		m.port = "465"
	}
	m.port = cmp.Or(address.Port(), m.port)
	m.user, m.password = basicLogin(backend, address)
	if m.tls, err = backend.TLS.Client(x509.NewCertPool()); err != nil {
		return nil, err
	}
	m.tls.ServerName = m.host
	return m, nil
}

func (*mailer) close() {}

func (m *mailer) call(ctx context.Context, request *Request) Result {
	l, failure := letterOf(m.From, request)
	if failure != nil {
		return Result{Failure: failure}
	}
	return m.converse(ctx, func(server *smtp.Client) Result { return m.send(ctx, server, l, request.AnyRecipient) })
}

// check goes as far as naming the sender.
func (m *mailer) check(ctx context.Context) *Failure {
	result := m.converse(ctx, func(server *smtp.Client) Result {
		if err := server.Mail(bracketed(m.From)); err != nil {
			return m.stopped(ctx, atSender, err)
		}
		return done(nil)
	})
	if result.Failure != nil || result.Status == statusDone {
		return result.Failure
	}
	failure := &Failure{Kind: FailureConnect, Cause: strings.TrimSpace(fmt.Sprintf("%s %q", result.Cause, result.Body)), Fix: result.Fix}
	if result.Status == statusSignIn {
		failure.Kind = FailureCredentials
	}
	return failure
}

func (m *mailer) converse(ctx context.Context, talk func(*smtp.Client) Result) Result {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(m.host, m.port))
	if err != nil {
		return Result{Failure: m.peer.unreachable(err)}
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	conn := socket
	if m.smtps {
		conn = tls.Client(socket, m.tls)
	}
	server, err := smtp.NewClient(conn, m.host)
	if err == nil {
		name, _ := os.Hostname()
		err = server.Hello(cmp.Or(name, "localhost"))
	}
	if err != nil {
		return m.stopped(ctx, atGreeting, err)
	}
	if result, failed := m.secure(ctx, server); failed {
		return result
	}
	result := talk(server)
	if result.Failure == nil {
		_, _ = server.Text.Cmd("QUIT") // its answer changes nothing, so it is not awaited
	}
	return result
}

// secure encrypts the connection, and signs in.
func (m *mailer) secure(ctx context.Context, server *smtp.Client) (result Result, failed bool) {
	if m.StartTLS {
		if offered, _ := server.Extension("STARTTLS"); !offered {
			return Result{Failure: &Failure{
				Kind:  FailureCertificate,
				Cause: fmt.Sprintf("The mail server at %s does not offer STARTTLS, so nothing was sent to it.", m.peer.name),
				Fix:   "Use its port 587, or smtps://. For a relay on a trusted network that needs no sign-in, set starttls: false.",
			}}, true
		}
		if err := server.StartTLS(m.tls); err != nil {
			return m.stopped(ctx, atGreeting, err), true
		}
	}
	if m.user == "" {
		return result, false
	}
	var way smtp.Auth
	_, offered := server.Extension("AUTH")
	switch ways, local := strings.Fields(strings.ToUpper(offered)), config.IsLoopback(m.host); {
	case slices.Contains(ways, "PLAIN"):
		way = smtp.PlainAuth("", m.user, m.password, m.host, local)
	case slices.Contains(ways, "LOGIN"):
		way = smtp.LoginAuth(m.user, m.password, m.host, local)
	default:
		return Result{Failure: &Failure{
			Kind:  FailureCredentials,
			Cause: fmt.Sprintf("The mail server at %s offers neither PLAIN nor LOGIN to sign in with.", m.peer.name),
			Fix:   "Use its port 587 with starttls: true, or smtps://. If it needs no sign-in, remove the credentials.",
		}}, true
	}
	if err := server.Auth(way); err != nil {
		result = m.stopped(ctx, atSignIn, err)
		result.Body = nil // it may quote what was offered, in an encoding that redaction does not know
		return result, true
	}
	return result, false
}

func (m *mailer) send(ctx context.Context, server *smtp.Client, l *letter, anyRecipient bool) Result {
	server.SkipSMTPUTF8(!strings.ContainsFunc(l.from+strings.Join(l.to, ""), func(r rune) bool { return r > unicode.MaxASCII }))
	if err := server.Mail(l.from); err != nil {
		return m.stopped(ctx, atSender, err)
	}
	reply := MailReply{MessageID: l.id}
	for _, to := range l.to {
		if err := server.Rcpt(to); err != nil {
			result := m.stopped(ctx, atRecipient, err)
			lasting := result.Status == statusRefused || result.Status == statusForbidden
			if reply.Refused = append(reply.Refused, to); !anyRecipient || !lasting || len(reply.Refused) == len(l.to) {
				return result
			}
		}
	}
	data, err := server.Data()
	if err == nil {
		_, err = data.Write(l.content)
	}
	if err != nil {
		return m.stopped(ctx, atContent, err)
	}
	// Only this last dot commits the mail.
	if err := data.Close(); err != nil {
		if _, answered := errors.AsType[*textproto.Error](err); !answered {
			return Result{Failure: m.peer.lost(ctx, err)}
		}
		return m.stopped(ctx, atContent, err)
	}
	text, _ := json.Marshal(reply) // strings always encode
	return done(text)
}
