package backends

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/valyala/fasthttp"
)

// peer is a server as failures speak of it.
type peer struct {
	name    string
	setting string // the key that holds its address
	secrets redactor
}

func withoutQuery(address string) string {
	address, _, _ = strings.Cut(address, "?")
	return address
}

func cancelled(sent bool) *Failure {
	return &Failure{
		Kind:  FailureCancelled,
		Sent:  sent,
		Cause: "The hub gave up the call before it had ended.",
		Fix:   "Nothing is wrong with the backend.",
	}
}

// failure explains an error of the transport, or of reading a reply.
func (h *HTTP) failure(ctx context.Context, err error, seen progress, request *Request) *Failure {
	backend := peer{withoutQuery(h.address), "url", h.secrets}
	var failure *Failure
	switch {
	case errors.Is(err, fasthttp.ErrBodyTooLarge):
		failure = &Failure{
			Kind:  FailureTooLarge,
			Cause: fmt.Sprintf("The reply from %s is larger than %d MiB.", backend.name, MaxReply>>20),
			Fix:   "Have the backend answer with less, or check that the step calls the right path.",
		}
	case ctx.Err() != nil:
		failure = cancelled(false)
	case !seen.connected:
		failure = backend.unreachable(err)
	case refusedOurCertificate(err):
		// In TLS 1.3 the refusal comes after the client has begun to write, but the server has read none of it.
		failure = backend.unreachable(err)
		seen.copies--
	case seen.timedOut:
		failure = &Failure{
			Kind:  FailureTimeout,
			Cause: fmt.Sprintf("No whole reply came from %s within %s.", backend.name, cmp.Or(request.Timeout, h.timeout)),
			Fix:   "Find out why the backend is slow. If it needs longer, raise its timeout.",
		}
	default:
		failure = &Failure{
			Kind:  FailureBroken,
			Cause: fmt.Sprintf("The connection to %s broke before a whole reply came: %s.", backend.name, backend.detail(err)),
			Fix:   "Look in the backend's log, and in that of any proxy on the way. Check that url has the right scheme and port.",
		}
	}
	failure.Sent = seen.copies > 0
	return failure
}

// unreachable explains why no usable connection was made.
func (p peer) unreachable(err error) *Failure {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "proxyconnect" {
		p.name, p.setting = "the proxy for "+p.name, "HTTP_PROXY, HTTPS_PROXY and NO_PROXY"
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return &Failure{
			Kind:  FailureName,
			Cause: fmt.Sprintf("The host name of %s was not found: %s.", p.name, lookup.Err),
			Fix:   fmt.Sprintf("Check the spelling of %s, and this machine's DNS.", p.setting),
		}
	}
	if failure := p.certificateFailure(err); failure != nil {
		return failure
	}
	failure := &Failure{
		Kind:  FailureConnect,
		Cause: fmt.Sprintf("Could not reach %s: %s.", p.name, p.detail(err)),
		Fix:   fmt.Sprintf("Check that it is running, that no firewall is in the way, and the host and port of %s.", p.setting),
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		failure.Cause = fmt.Sprintf("Could not reach %s: it does not speak TLS on that port.", p.name)
		failure.Fix = fmt.Sprintf("Correct the port of %s, or use http:// if the server has no TLS.", p.setting)
	}
	return failure
}

func (p peer) certificateFailure(err error) *Failure {
	if refusedOurCertificate(err) {
		return &Failure{
			Kind:  FailureCertificate,
			Cause: fmt.Sprintf("A client certificate is missing, or was refused, at %s.", p.name),
			Fix:   "Set tls.cert and tls.key to a valid certificate that the server trusts.",
		}
	}
	verification, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return nil
	}
	problem, fix := "is not signed by a trusted authority", "If its authority is a private one, give that as tls.ca."
	if _, ok := errors.AsType[x509.HostnameError](verification.Err); ok {
		problem, fix = "is for another host name", fmt.Sprintf("In %s, use the name that the certificate was issued for.", p.setting)
	} else if invalid, ok := errors.AsType[x509.CertificateInvalidError](verification.Err); ok && invalid.Reason == x509.Expired {
		problem, fix = "has expired, or is not valid yet", "Have it renewed, and check this machine's clock."
	}
	return &Failure{Kind: FailureCertificate, Cause: fmt.Sprintf("The certificate of %s %s.", p.name, problem), Fix: fix}
}

// refusedOurCertificate goes by the text, because crypto/tls does not export the type of the alerts it receives.
func refusedOurCertificate(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error" && strings.Contains(op.Err.Error(), "certificate")
}

// detail leaves out port numbers that change with each call, so that failures with one cause read the same.
func (p peer) detail(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() || errors.Is(err, errTimeout) {
		return "it did not answer in time"
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "it was closed from the other side"
	}
	if strings.Contains(err.Error(), "response headers") { // the rest of the text quotes the reply
		return "its reply is not valid HTTP"
	}
	return p.secrets.describe(err)
}
