package backends

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/textproto"
	"strings"
)

// mailStage is a step of SMTP, and what a refusal there means.
type mailStage struct {
	what          string
	passing, hard int // the status for a 4xx, and for a 5xx
	fix           string
}

// Until the recipients are named, nothing can be the fault of one message.
var (
	atGreeting  = mailStage{"the connection", statusAway, statusAway, "Check that the server takes mail from this machine."}
	atSignIn    = mailStage{"the credentials", statusAway, statusSignIn, "Correct the backend's credentials, then resume it."}
	atSender    = mailStage{"the sender", statusAway, statusSignIn, "Check that the server lets this account send as `from`, then resume the backend."}
	atRecipient = mailStage{"a recipient", statusNotNow, statusRefused, "Read its reply, correct the address, then retry."}
	atContent   = mailStage{"the mail", statusNotNow, statusRefused, "Read its reply, correct the message or the step, then retry."}
)

const (
	smtpClosing     = 421
	smtpSignInFirst = 530
	smtpPolicy      = "5.7." // how the enhanced codes of security and policy begin
)

// stopped explains an error after which the mail has certainly not been taken.
func (m *mailer) stopped(ctx context.Context, stage mailStage, err error) Result {
	answer, answered := errors.AsType[*textproto.Error](err)
	if !answered {
		return Result{Failure: m.cutOff(ctx, err)}
	}
	result := Result{
		Status: stage.hard, Fix: stage.fix, Cause: fmt.Sprintf("The backend refused %s with SMTP code %d.", stage.what, answer.Code),
		ContentType: "text/plain; charset=utf-8", Body: fmt.Appendf(nil, "%d %s", answer.Code, answer.Msg),
	}
	switch {
	case answer.Code/100 == 4:
		result.Cause = fmt.Sprintf("The backend put %s off with SMTP code %d.", stage.what, answer.Code)
		result.Status, result.Fix = stage.passing, "This should pass. If it does not, look in the mail server's log."
		if answer.Code == smtpClosing {
			result.Status = statusAway
		}
	case answer.Code == smtpSignInFirst:
		result.Status, result.Fix = statusSignIn, "The server wants a sign-in, or encryption: give the backend basic or starttls, and reload the configuration."
	case stage == atRecipient && strings.HasPrefix(answer.Msg, smtpPolicy):
		result.Status, result.Fix = statusForbidden, "Check that the server relays mail from this machine or account to that address."
	}
	return result
}

func (m *mailer) cutOff(ctx context.Context, err error) *Failure {
	if ctx.Err() != nil { // err only says that the socket was closed
		err = errTimeout
	}
	failure := m.peer.unreachable(err)
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain || errors.Is(err, errTimeout) {
		failure.Fix = "Check that it is running, and that the scheme of url suits the port: smtps:// for 465, smtp:// for 25 and 587."
	}
	return failure
}
