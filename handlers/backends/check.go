package backends

import (
	"context"
	"net/http"
)

// Check tries the link without changing anything at the backend: it connects, signs in and sends HEAD to the backend's
// URL. Only steps know the real paths and methods, so an answer such as 404 or 405 passes.
func (h *HTTP) Check(ctx context.Context) *Failure {
	result := h.Call(ctx, &Request{Method: http.MethodHead, Key: "millrace-doctor"})
	if result.Failure != nil {
		return result.Failure
	}
	failure := &Failure{Sent: true}
	switch result.Status {
	case http.StatusUnauthorized:
		failure.Kind = FailureCredentials
	case http.StatusProxyAuthRequired, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		failure.Kind = FailureConnect
	default:
		return nil
	}
	failure.Cause, failure.Fix = Explain(result.Status)
	return failure
}
