// Package rtil tests the call of Oracle Retail clients.
package rtil

import (
	"net/http"
	"strings"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

const (
	path    = "/rtil-web/invokeApp"
	calcTax = "?invocationType=CALC_TAX&invocationKey="
	on      = "rtil: {CALC_TAX: {flow: tax, load_step: load}}\n"
)

// flows call a backend that refuses the key "refused", and never answers the key "slow".
func flows(t *testing.T) (string, *hubtest.Backend) {
	backend := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, call hubtest.Call) {
		switch {
		case strings.Contains(call.Body, "refused"):
			hubtest.Reply(w, http.StatusUnprocessableEntity, "no such\r\nstore")
		case strings.Contains(call.Body, "slow"):
			<-r.Context().Done()
		default:
			hubtest.Reply(w, http.StatusOK, "[1]")
		}
	})
	return `
backends: {retail: {url: ` + backend.URL + `}}
flows:
  tax: {id: .invocationKey, on_failure: return, deadline: 150s, steps: [{name: load, backend: retail, ok_if: length == 1}]}
  hurried: {on_failure: return, deadline: 200ms, steps: [{name: load, backend: retail}]}
`, backend
}

// want checks a whole answer or, where the text ends in …, its beginning.
func want(t *testing.T, got hubtest.Response, status int, text string) {
	t.Helper()
	start, open := strings.CutSuffix(text, "…")
	body := string(got.Body)
	if got.Status != status || (body != text && (!open || !strings.HasPrefix(body, start))) || strings.ContainsAny(body, "\r\n") ||
		!strings.HasPrefix(got.Header.Get("Content-Type"), "text/plain") {
		t.Errorf("the answer is %d %q, want %d %q", got.Status, body, status, text)
	}
}

func TestAnswersArePlainText(t *testing.T) {
	t.Parallel()
	config, backend := flows(t)
	hub := hubtest.Start(t, config)
	want(t, hub.Do(http.MethodGet, path+calcTax+"1", ""), http.StatusNotFound, "E|the RTIL call is turned off…")
	hub.Reload(config + "rtil: {CALC_TAX: {flow: tax, load_step: load}, HURRY: {flow: hurried}}")
	want(t, hub.Do(http.MethodPost, path+calcTax+"007", ""), http.StatusOK, "S|")
	if body := backend.Calls()[0].Body; body != `{"invocationKey":"007","invocationType":"CALC_TAX"}` {
		t.Errorf("the message is %s", body)
	}
	want(t, hub.Do(http.MethodPost, path, calcTax[1:]+"2", "Content-Type", "application/x-www-form-urlencoded"), http.StatusOK, "S|")
	for query, text := range map[string]string{
		"":                                 "E|invocationKey not present",
		calcTax:                            "E|invocationKey not present",
		"?invocationKey=1":                 "E|invocationType must be one of: CALC_TAX, HURRY",
		calcTax + "1&invocationKey=2":      "E|invocationType and invocationKey may each…",
		calcTax + "%ff":                    "E|invocationKey is not one line…",
		calcTax + "1%0AS|":                 "E|invocationKey is not one line…",
		calcTax + "%zz":                    "E|the parameters cannot be read…",
		calcTax + strings.Repeat("9", 600): "E|…",
		calcTax + "refused":                "E|backend retail answered 422…",
		"?invocationType=HURRY&invocationKey=slow": "E|…",
	} {
		want(t, hub.Do(http.MethodGet, path+query, ""), http.StatusOK, text)
	}
}

func TestNoPageOrLinkCheckerCanMakeTheCall(t *testing.T) {
	t.Parallel()
	config, backend := flows(t)
	hub := hubtest.Start(t, config+on)
	for _, headers := range [][]string{
		{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"},
		{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "image"},
		{"Sec-Fetch-Site", "none", "Sec-Fetch-Dest", "document"}, // a link in a mail, or where it redirects to
		{"Referer", "http://shop.example/"},
		{"Host", "shop.example"},
	} {
		for _, target := range []string{path, "/rtil-web/anything/invokeApp"} {
			want(t, hub.Do(http.MethodGet, target+calcTax+"1", "", headers...), http.StatusForbidden, "E|a hub without tokens…")
		}
	}
	want(t, hub.Do(http.MethodHead, path+calcTax+"1", ""), http.StatusMethodNotAllowed, "")
	backend.WantPaths()
}

func TestASendTokenMayBeInThePathAndIsNeverShown(t *testing.T) {
	t.Parallel()
	config, backend := flows(t)
	collector := hubtest.NewBackend(t, func(http.ResponseWriter, *http.Request, hubtest.Call) {})
	hub := hubtest.New(t, config+on+`
tokens:
  rms: {secret: hush/rms, role: send, flows: [tax]}
  other: {secret: hush-other, role: send, flows: [hurried]}
  audit: {secret: hush-audit, role: read}
  ops: {secret: hush-ops, role: operate}`)
	hub.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL, "MILLRACE_LOG_LEVEL=debug"}
	hub.Start()
	for token, status := range map[string]int{
		"": http.StatusUnauthorized, "hush-wrong/": http.StatusUnauthorized,
		"hush-other/": http.StatusForbidden, "hush-audit/": http.StatusForbidden, "hush-ops/": http.StatusForbidden,
	} {
		want(t, hub.Do(http.MethodGet, "/rtil-web/"+token+"invokeApp"+calcTax+"1", ""), status, "E|…")
	}
	backend.WantPaths()
	want(t, hub.Do(http.MethodGet, "/rtil-web/hush%2Frms/invokeApp"+calcTax+"1", ""), http.StatusOK, "S|")
	hub.Token = "hush-ops"
	want(t, hub.Do(http.MethodGet, path+calcTax+"2", ""), http.StatusOK, "S|")
	if first := hubtest.List[wire.Event](hub, "/v1/events?type=message.accepted")[0]; first.Actor != "rms" {
		t.Errorf("the first call is on record as %+v", first)
	}
	collector.AwaitCalls(1)
	shown := string(hub.Do(http.MethodGet, "/v1/export?bodies=true", "").Body) + string(hub.Do(http.MethodGet, "/metrics", "").Body)
	hub.Stop()
	for _, call := range append(collector.Calls(), backend.Calls()...) {
		shown += call.Body
	}
	if hubtest.WantText(t, hub.Output(), "/rtil-web/{token}/invokeApp"); strings.Contains(shown+hub.Output(), "hush") {
		t.Error("a token is shown")
	}
}
