package operations

import (
	"errors"
	"fmt"
	"net/http"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"millrace/handlers/intake"
	"millrace/internal/config"
	"millrace/internal/wire"
)

// verify checks a request's Standard Webhooks signature, and makes its webhook-id the request's key.
func verify(flow string, signature config.Signature, request *intake.Request) error {
	var err error
	for _, secret := range signature.Secrets {
		var webhook *standardwebhooks.Webhook
		if webhook, err = standardwebhooks.NewWebhook(secret.Reveal()); err == nil {
			err = webhook.Verify(request.Body, request.Header)
		}
		if err == nil {
			// The sender's own key is not signed, so a replay could bring a new one.
			request.Header = request.Header.Clone()
			request.Header.Set(intake.KeyHeader, request.Header.Get(standardwebhooks.HeaderWebhookID))
			return nil
		}
	}
	cause := "the signature does not match: check the secret, and that nothing changes the body on its way"
	switch {
	case errors.Is(err, standardwebhooks.ErrRequiredHeaders):
		cause = "this one is not: send the headers webhook-id, webhook-timestamp and webhook-signature"
	case errors.Is(err, standardwebhooks.ErrInvalidHeaders):
		cause = "webhook-timestamp is not a number: give the seconds since 1970"
	case errors.Is(err, standardwebhooks.ErrMessageTooOld), errors.Is(err, standardwebhooks.ErrMessageTooNew):
		cause = "webhook-timestamp is more than five minutes from the hub's time: sign each attempt afresh, and check both clocks"
	}
	return &wire.Problem{Status: http.StatusUnauthorized, Detail: fmt.Sprintf("flow %s takes only requests that are signed as Standard Webhooks, and %s", flow, cause)}
}
