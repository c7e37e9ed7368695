package backends

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/proxy"
)

// proxyFor names the proxy for a backend, by the standard variables. Tests replace it, since loopback never has one.
var proxyFor = http.ProxyFromEnvironment

// route is the way to a backend.
type route struct {
	address string      // host and port
	secure  *tls.Config // nil for plain HTTP
	proxy   *url.URL
}

func newRoute(base *url.URL, settings *tls.Config) (route, error) {
	r := route{address: hostAndPort(base)}
	if base.Scheme == "https" {
		r.secure = settings
		r.secure.ServerName = base.Hostname()
	}
	var err error
	if r.proxy, err = proxyFor(&http.Request{URL: base}); err != nil { // err would quote the proxy's password
		return r, errors.New("HTTP_PROXY or HTTPS_PROXY is not an address like http://proxy.example.com:3128")
	}
	return r, nil
}

func hostAndPort(address *url.URL) string {
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), map[string]string{"https": "443"}[address.Scheme], "80"))
}

func (r route) socks() bool { return r.proxy.Scheme == "socks5" || r.proxy.Scheme == "socks5h" }

// forwarded reports whether requests go to a proxy as they are, rather than through a tunnel.
func (r route) forwarded() bool { return r.proxy != nil && r.secure == nil && !r.socks() }

// proxyLogin is the Proxy-Authorization header, or empty.
func (r route) proxyLogin() string {
	if r.proxy.User == nil {
		return ""
	}
	password, _ := r.proxy.User.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(r.proxy.User.Username()+":"+password))
}

func (r route) dial(ctx context.Context, deadline time.Time) (net.Conn, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var (
		conn net.Conn
		err  error
	)
	if r.proxy == nil {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", r.address)
	} else if conn, err = r.dialProxy(ctx); err != nil {
		err = &net.OpError{Op: "proxyconnect", Net: "tcp", Err: err}
	}
	if err != nil || r.secure == nil {
		return conn, err
	}
	secured := tls.Client(conn, r.secure)
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return secured, nil
}

func (r route) dialProxy(ctx context.Context) (net.Conn, error) {
	var dialer proxy.ContextDialer = new(net.Dialer)
	switch {
	case r.socks():
		socks, err := proxy.FromURL(r.proxy, proxy.Direct)
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", r.address)
	case r.proxy.Scheme == "https":
		dialer = new(tls.Dialer)
	}
	conn, err := dialer.DialContext(ctx, "tcp", hostAndPort(r.proxy))
	if err != nil || r.forwarded() {
		return conn, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	if err = r.tunnel(conn); !stop() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (r route) tunnel(conn net.Conn) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: r.address}, Host: r.address, Header: http.Header{}}
	if login := r.proxyLogin(); login != "" {
		request.Header.Set("Proxy-Authorization", login)
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// Nothing follows the answer until the client has spoken, so the reader takes no byte of the tunnel's.
	answer, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // its body is the tunnel
	if err == nil && answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("it refused to open a tunnel, with status %d", answer.StatusCode)
	}
	return err
}
