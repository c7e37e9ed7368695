package brokers

import (
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"millrace/internal/config"
)

// ConnectNATS makes a connection that ends at its first break. One that mended
// itself would hold messages back, send them late, and hide the outage.
func ConnectNATS(n *config.NATS, timeout time.Duration, more ...nats.Option) (*nats.Conn, error) {
	options := []nats.Option{
		nats.Name("millrace"), nats.NoReconnect(), nats.Timeout(timeout), nats.FlusherTimeout(timeout), nats.PingInterval(timeout),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // read from LastError, not printed
		nats.UserInfo(n.User.Reveal(), n.Password.Reveal()), nats.Token(n.Token.Reveal()),
	}
	settings, err := tlsOf(&n.Broker)
	if err != nil {
		return nil, err
	}
	if settings != nil {
		options = append(options, nats.Secure(settings))
	}
	if !n.Credentials.IsZero() {
		jwt, key, err := n.UserJWT()
		if err != nil {
			return nil, err
		}
		options = append(options, nats.UserJWT(func() (string, error) { return jwt, nil }, key.Sign))
	}
	return nats.Connect(strings.Join(n.Hosts, ","), append(options, more...)...)
}

// Denied returns the server's complaint in place of err, if there is one. A request
// that the user may not make gets no reply, so err only says that time ran out.
func Denied(conn *nats.Conn, err error) error {
	if last := conn.LastError(); err != nil && errors.Is(last, nats.ErrPermissionViolation) {
		return last
	}
	return err
}

// JetStream's codes that the client library has no names for.
const (
	codeMessageTooLarge = 10054
	codeHeaderTooLarge  = 10097
	codeWrongStream     = 10060
	codeWrongLastID     = 10070
)

// NATSRefusal returns nil unless err says that nothing was done.
func NATSRefusal(n *config.NATS, err error) *Refusal {
	is := func(targets ...error) bool {
		for _, target := range targets {
			if errors.Is(err, target) {
				return true
			}
		}
		return false
	}
	api, answered := errors.AsType[*nats.APIError](err)
	switch {
	case is(nats.ErrAuthorization, nats.ErrAuthExpired, nats.ErrAuthRevoked, nats.ErrAccountAuthExpired):
		return &Refusal{SignIn, "the server refused the sign-in", "Correct user and password, token or credentials."}
	case is(nats.ErrPermissionViolation):
		return &Refusal{Forbidden, "the server says: " + err.Error(), "Give the user that permission."}
	case is(nats.ErrNoStreamResponse, nats.ErrNoMatchingStream, nats.ErrStreamNotFound):
		return &Refusal{Away, "no JetStream stream keeps the subject " + n.Subject, "Create one, or correct subject."}
	case is(nats.ErrJetStreamNotEnabled, nats.ErrJetStreamNotEnabledForAccount, nats.ErrNoResponders):
		return &Refusal{Away, "the server has no JetStream, or it does not answer", "Enable it, for the user's account too."}
	case is(nats.ErrMaxPayload), answered && (api.ErrorCode == codeMessageTooLarge || api.ErrorCode == codeHeaderTooLarge):
		return &Refusal{BadRecord, "the message is larger than NATS allows", "Send less, or raise the server's max_payload and the stream's max_msg_size."}
	case is(nats.ErrBadHeaderMsg), answered && (api.ErrorCode == codeWrongStream || api.ErrorCode == codeWrongLastID || api.ErrorCode == nats.JSErrCodeStreamWrongLastSequence):
		return &Refusal{BadRecord, "the server refused the message for its headers: " + err.Error(), "Correct the step's headers."}
	case answered:
		return &Refusal{Away, "the stream says: " + api.Description, "Look at the stream's limits and consumers, and in the server's log."}
	default:
		return nil
	}
}
