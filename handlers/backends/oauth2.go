package backends

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/singleflight"

	"millrace/internal/config"
)

// accessToken is a token as calls use it.
type accessToken struct {
	header  string
	renewAt time.Time // zero if it does not expire
	secrets redactor
}

// tokenSource keeps a backend's OAuth2 token. Concurrent calls share one request for a new one.
type tokenSource struct {
	grant    clientcredentials.Config
	client   *http.Client
	timeout  time.Duration
	endpoint peer
	current  atomic.Pointer[accessToken]
	flight   singleflight.Group
}

func newTokenSource(backend *config.Backend, transport *http.Transport, secrets redactor) *tokenSource {
	params := url.Values{}
	for name, value := range backend.OAuth2.Params {
		params.Set(name, value.Reveal())
	}
	return &tokenSource{
		grant: clientcredentials.Config{
			ClientID:       backend.OAuth2.ClientID,
			ClientSecret:   backend.OAuth2.ClientSecret.Reveal(),
			TokenURL:       backend.OAuth2.TokenURL.Reveal(),
			Scopes:         backend.OAuth2.Scopes,
			EndpointParams: params,
		},
		client: &http.Client{
			Transport:     transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		timeout:  backend.Timeout,
		endpoint: peer{"the token endpoint " + withoutQuery(backend.TokenAddress()), "oauth2.token_url", secrets},
	}
}

// usable returns the current token, unless it is about to expire or is the one just refused.
func (s *tokenSource) usable(refused *accessToken) *accessToken {
	token := s.current.Load()
	if token == nil || token == refused || !token.renewAt.IsZero() && time.Now().After(token.renewAt) {
		return nil
	}
	return token
}

// get returns a token other than refused, which may be nil.
func (s *tokenSource) get(ctx context.Context, refused *accessToken) (*accessToken, *Failure) {
	if token := s.usable(refused); token != nil {
		return token, nil
	}
	// Once the refused token is gone, a request that is already under way cannot hand it out again.
	s.current.CompareAndSwap(refused, nil)
	select {
	case outcome := <-s.flight.DoChan("", func() (any, error) { return s.fetch() }):
		if outcome.Err != nil {
			return nil, s.failure(outcome.Err)
		}
		return outcome.Val.(*accessToken), nil
	case <-ctx.Done():
		if !errors.Is(context.Cause(ctx), errTimeout) {
			return nil, cancelled(false)
		}
		return nil, s.failure(context.DeadlineExceeded)
	}
}

// fetch has a time limit of its own, so that one call giving up does not fail the others that wait.
func (s *tokenSource) fetch() (*accessToken, error) {
	if token := s.usable(nil); token != nil {
		return token, nil
	}
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), oauth2.HTTPClient, s.client), s.timeout)
	defer cancel()
	granted, err := s.grant.Token(ctx)
	if err != nil {
		return nil, err
	}
	token := &accessToken{
		header:  granted.Type() + " " + granted.AccessToken,
		secrets: newRedactor([]string{granted.AccessToken}),
	}
	if !httpguts.ValidHeaderFieldValue(token.header) {
		return nil, errors.New("its token holds a control character")
	}
	if !granted.Expiry.IsZero() {
		token.renewAt = granted.Expiry.Add(-min(30*time.Second, time.Until(granted.Expiry)/4))
	}
	s.current.Store(token)
	return token, nil
}

// standardErrorCode matches the codes of RFC 6749. Anything else in a refusal could echo the secret.
var standardErrorCode = regexp.MustCompile(`^(invalid_(request|client|grant|scope)|unauthorized_client|unsupported_grant_type)$`)

func (s *tokenSource) failure(err error) *Failure {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		return s.endpoint.unreachable(err)
	}
	status := refusal.Response.StatusCode
	switch status {
	case http.StatusOK, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden:
		if refusal.ErrorCode == "temporarily_unavailable" || refusal.ErrorCode == "server_error" {
			break
		}
		answer := fmt.Sprint(status)
		if standardErrorCode.MatchString(refusal.ErrorCode) {
			answer += " " + refusal.ErrorCode
		}
		return &Failure{
			Kind:  FailureCredentials,
			Cause: fmt.Sprintf("The credentials were refused by %s (%s).", s.endpoint.name, answer),
			Fix:   "Correct client_id, client_secret or scopes under oauth2, then resume the backend.",
		}
	}
	return &Failure{
		Kind:  FailureConnect,
		Cause: fmt.Sprintf("No token came from %s: it answered %d.", s.endpoint.name, status),
		Fix:   "Check that it is running, and that oauth2.token_url is right.",
	}
}
