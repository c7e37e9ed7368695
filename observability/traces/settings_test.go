package traces

import (
	"testing"

	sdk "go.opentelemetry.io/otel/sdk/trace"

	"millrace/domain"
)

func TestTracingIsOnOnlyWithAnEndpoint(t *testing.T) {
	const url = "http://127.0.0.1:1"
	for _, c := range []struct {
		env  map[string]string
		want bool
	}{
		{map[string]string{"OTEL_TRACES_EXPORTER": "otlp"}, false},
		{map[string]string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": url}, true},
		{map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_TRACES_EXPORTER": "none"}, false},
		{map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_SDK_DISABLED": "True"}, false},
	} {
		if got, err := ReadSettings(func(name string) string { return c.env[name] }); err != nil || got.Enabled != c.want {
			t.Errorf("%v gives %+v, %v", c.env, got, err)
		}
	}
}

func TestARatioKeepsTheTracesThatOpenTelemetryKeeps(t *testing.T) {
	ours, err := samplerOf("traceidratio", "0.3")
	if err != nil {
		t.Fatal(err)
	}
	for i := range 256 {
		m := &domain.Message{Number: 17, Arrival: domain.Arrival{Seed: domain.Seed{byte(i)}}}
		theirs := sdk.TraceIDRatioBased(0.3).ShouldSample(sdk.SamplingParameters{TraceID: m.Trace()}).Decision == sdk.RecordAndSample
		m.Envelope = &domain.Envelope{Traceparent: "00-" + m.TraceID() + "-00f067aa0ba902b7-00"}
		if ours.Keeps(&m.Arrival) != theirs {
			t.Errorf("OpenTelemetry keeps trace %s: %t", m.TraceID(), theirs)
		}
	}
	for _, share := range []string{"10%", "1.5", "NaN"} {
		if _, err := samplerOf("traceidratio", share); err == nil {
			t.Errorf("the share %s is taken", share)
		}
	}
}
