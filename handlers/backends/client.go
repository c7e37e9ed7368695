package backends

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"sync"
	"time"

	"millrace/internal/config"
)

// Client calls one backend, of any kind. It is safe for concurrent use.
type Client interface {
	Call(ctx context.Context, request *Request) Result
	// Check tries the link without changing anything at the backend.
	Check(ctx context.Context) *Failure
	// Address is the backend's URL with its secrets hidden.
	Address() string
	// Close lets calls in progress finish, and then drops the connections.
	Close()
}

// driver speaks one kind other than HTTP. Its contexts carry the time-out, its results are cleared of secrets
// afterwards, and it is closed once, after its last call.
type driver interface {
	call(ctx context.Context, request *Request) Result
	check(ctx context.Context) *Failure
	close()
}

// drivers make a kind's driver, without connecting.
var drivers = map[config.BackendKind]func(*config.Backend, peer) (driver, error){
	config.KindLookups: newItself,
	config.KindMail:    newMailer,
	config.KindSQL:     newDatabase,
	config.KindKafka:   newKafka,
	config.KindNATS:    newNATS,
	config.KindFolder:  newDrop,
	config.KindSFTP:    newDrop,
}

// Open prepares calls to a backend. It does not connect.
func Open(backend *config.Backend) (Client, error) {
	if backend.Kind == config.KindHTTP {
		return New(backend)
	}
	base, err := url.Parse(backend.URL.Reveal())
	if err != nil { // a folder's path need not be a URL
		base = &url.URL{}
	}
	secrets := secretsOf(backend, base)
	for _, secret := range backend.Credentials {
		secrets = append(secrets, secret.Reveal())
	}
	d := &driven{address: backend.Address(), timeout: backend.Timeout, secrets: newRedactor(secrets)}
	if d.driver, err = drivers[backend.Kind](backend, peer{withoutQuery(d.address), "url", d.secrets}); err != nil {
		return nil, fmt.Errorf("backend %q: %s", backend.Name, d.secrets.redact([]byte(err.Error())))
	}
	return d, nil
}

// driven does for a driver what every kind needs.
type driven struct {
	driver  driver
	address string
	timeout time.Duration
	secrets redactor

	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

func (d *driven) Address() string { return d.address }

func (d *driven) Call(ctx context.Context, request *Request) Result {
	return d.guard(ctx, request.Timeout, func(ctx context.Context) Result { return d.driver.call(ctx, request) })
}

func (d *driven) Check(ctx context.Context) *Failure {
	return d.guard(ctx, 0, func(ctx context.Context) Result { return Result{Failure: d.driver.check(ctx)} }).Failure
}

func (d *driven) guard(ctx context.Context, timeout time.Duration, do func(context.Context) Result) Result {
	if ctx.Err() != nil || !d.enter() {
		return Result{Failure: cancelled(false)}
	}
	defer d.running.Done()
	limited, cancel := context.WithTimeoutCause(ctx, cmp.Or(timeout, d.timeout), errTimeout)
	defer cancel()
	result := do(limited)
	result.Body, result.Cause = d.secrets.redact(result.Body), string(d.secrets.redact([]byte(result.Cause)))
	switch failure := result.Failure; {
	case failure == nil:
	case ctx.Err() != nil:
		result.Failure = cancelled(failure.Sent)
	default:
		failure.Cause = string(d.secrets.redact([]byte(failure.Cause)))
	}
	return result
}

func (d *driven) enter() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed {
		d.running.Add(1)
	}
	return !d.closed
}

func (d *driven) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed {
		d.closed = true
		go func() {
			d.running.Wait()
			d.driver.close()
		}()
	}
}
