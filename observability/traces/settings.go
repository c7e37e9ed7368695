// Package traces derives each message's trace from the log, and exports it over OTLP.
//
// A span is a function of its message's own events and nothing else, and is
// made once it has ended. So a crash loses none, and what is exported again
// after one is the same. Every span is a child of the message's first, which
// goes out at once: the tree is connected however long the message takes.
package traces

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"millrace/domain"
)

// Settings are what the OTEL_* variables ask for. OpenTelemetry's own clients read
// the address, headers, certificates, compression and timeout.
type Settings struct {
	Enabled bool
	Sampler domain.Sampler
	grpc    bool
}

// ReadSettings refuses what OpenTelemetry's libraries would pass over, sending spans nowhere or all of them.
func ReadSettings(getenv func(string) string) (settings Settings, err error) {
	get := func(name string) string { return strings.TrimSpace(getenv("OTEL_" + name)) }
	word := func(name string) string { return strings.ToLower(get(name)) }
	endpoint := cmp.Or(get("EXPORTER_OTLP_TRACES_ENDPOINT"), get("EXPORTER_OTLP_ENDPOINT"))
	if endpoint == "" || word("SDK_DISABLED") == "true" || word("TRACES_EXPORTER") == "none" {
		return settings, nil
	}
	if exporter := word("TRACES_EXPORTER"); exporter != "" && exporter != "otlp" {
		return settings, fmt.Errorf("OTEL_TRACES_EXPORTER is %q: write otlp or none", exporter)
	}
	if address, err := url.Parse(endpoint); err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
		// The value is not quoted: it may hold a password.
		return settings, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT, or its TRACES form, is not a URL: write it as http://HOST:PORT or https://HOST:PORT, for gRPC too")
	}
	switch protocol := cmp.Or(word("EXPORTER_OTLP_TRACES_PROTOCOL"), word("EXPORTER_OTLP_PROTOCOL")); protocol {
	case "", "http/protobuf", "http/json":
	case "grpc":
		settings.grpc = true
	default:
		return settings, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q: write http/protobuf, http/json or grpc", protocol)
	}
	settings.Enabled = true
	settings.Sampler, err = samplerOf(cmp.Or(word("TRACES_SAMPLER"), "parentbased_always_on"), get("TRACES_SAMPLER_ARG"))
	return settings, err
}

func samplerOf(name, argument string) (domain.Sampler, error) {
	switch own, followsSender := strings.CutPrefix(name, "parentbased_"); own {
	case "always_on":
		return domain.NewSampler(1, followsSender), nil
	case "always_off":
		return domain.NewSampler(0, followsSender), nil
	case "traceidratio":
		if share, err := strconv.ParseFloat(cmp.Or(argument, "1"), 64); err == nil && share >= 0 && share <= 1 {
			return domain.NewSampler(share, followsSender), nil
		}
		return domain.Sampler{}, fmt.Errorf("OTEL_TRACES_SAMPLER_ARG is %q: write a share from 0 to 1, such as 0.1", argument)
	default:
		return domain.Sampler{}, fmt.Errorf("OTEL_TRACES_SAMPLER is %q: write always_on, always_off or traceidratio, with or without parentbased_ in front", name)
	}
}

// client retries for a few seconds, heeding Retry-After; longer outages are its user's business.
func (s Settings) client() otlptrace.Client {
	const first, longest, inAll = 200 * time.Millisecond, time.Second, 2 * time.Second
	if !s.grpc {
		return otlptracehttp.NewClient(otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: true, InitialInterval: first, MaxInterval: longest, MaxElapsedTime: inAll}))
	}
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = longestPause // gRPC's own is two minutes
	return otlptracegrpc.NewClient(
		otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig{Enabled: true, InitialInterval: first, MaxInterval: longest, MaxElapsedTime: inAll}),
		otlptracegrpc.WithDialOption(grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second})))
}

func resourceOf(ctx context.Context, service string) (*resource.Resource, error) {
	described, err := resource.New(ctx, resource.WithAttributes(semconv.ServiceName(service)), resource.WithHost(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("read OTEL_RESOURCE_ATTRIBUTES, which is written as KEY=VALUE,KEY=VALUE: %w", err)
	}
	return described, nil
}
