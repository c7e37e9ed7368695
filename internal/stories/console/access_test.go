package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/handlers/access"
	"millrace/handlers/console"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const (
	sendSecret    = "send-0123456789abcdef0123"
	readSecret    = "read-0123456789abcdef0123"
	operateSecret = "operate-0123456789abcdef0"

	otherTokens = "tokens:\n  shop: {secret: " + sendSecret + ", role: send, flows: [orders]}\n  audit: {secret: " + readSecret + ", role: read}\n"
	allTokens   = otherTokens + "  ops: {secret: " + operateSecret + ", role: operate}\n"
)

func (s *shop) signIn(secret string) (cookie string) {
	s.t.Helper()
	session := s.post("/sign-in", url.Values{"token": {secret}}).want(s.t, http.StatusSeeOther).Cookies[0]
	if !session.HttpOnly || session.SameSite != http.SameSiteLaxMode || strings.Contains(session.Value, secret) {
		s.t.Errorf("the cookie is %s", session)
	}
	return session.Name + "=" + session.Value
}

func TestEveryRouteWithEveryRole(t *testing.T) {
	t.Parallel()
	s := openShop(t, allTokens)
	s.Token = operateSecret
	failed := s.failedOrder("Lucia")
	s.order("Lucia", 3, "tea")
	s.Act("/v1/backends/tax/suspend", "")
	hubtest.AwaitItem(s.Hub, "/v1/inbox", func(e wire.Entry) bool { return e.Kind == domain.KindGap })
	reader, operator := s.signIn(readSecret), s.signIn(operateSecret)
	fill := strings.NewReplacer("{number}", fmt.Sprint(failed), "{$}", "", "{file}", "console.css")
	const query = "?flow=orders&name=Lucia&kind=rejected&at=1&q=Lucia"
	public := map[string]bool{"GET /console/{file}": true, "POST /sign-in": true, "POST /sign-out": true}

	routes := console.New(nil, nil, console.Options{}).Routes()
	for _, route := range routes {
		if public[route.Pattern] {
			continue
		}
		method, path, _ := strings.Cut(fill.Replace(route.Pattern), " ")
		try := func(headers ...string) answer { return s.request(method, path+query, nil, headers...) }
		t.Log(route.Pattern)
		try().want(t, http.StatusUnauthorized, "Sign in")
		try("Cookie", operator+"0").want(t, http.StatusUnauthorized)
		try("Authorization", "Bearer "+sendSecret).want(t, http.StatusForbidden)
		if method == http.MethodPost {
			try("Cookie", reader).want(t, http.StatusForbidden, "role read")
			try("Cookie", operator, "Sec-Fetch-Site", "same-site").want(t, http.StatusForbidden, "another site")
			try("Cookie", operator, "Origin", "http://127.0.0.1:1").want(t, http.StatusForbidden, "another site")
			continue
		}
		page := try("Cookie", operator).want(t, http.StatusOK)
		hubtest.WantText(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "style-src 'self';", "frame-ancestors 'none'")
		if strings.Contains(page.Source, "style=") || strings.Contains(page.Source, "<script>") {
			t.Errorf("%s has inline style or script", path)
		}
		if route.Needs == access.ToOperate {
			try("Cookie", reader).want(t, http.StatusForbidden, "Sign out")
		} else if read := try("Cookie", reader).want(t, http.StatusOK).Source; strings.Count(read, `method="post"`) != 1 || strings.Contains(read, "…</a>") {
			t.Errorf("%s offers a reader more than signing out: %s", path, read)
		}
	}
	s.WantNoEvents("message.retried", "message.discarded", "message.resolved", "group.gap_skipped", "group.paused", "flow.paused")

	for _, route := range routes {
		if method, path, _ := strings.Cut(fill.Replace(route.Pattern), " "); method == http.MethodPost && !public[route.Pattern] {
			status := s.post(path+query, nil, "Cookie", operator).Status
			if status == http.StatusUnauthorized || status == http.StatusForbidden || status >= http.StatusInternalServerError {
				t.Errorf("%s answers an operator %d", route.Pattern, status)
			}
		}
	}
	if actor := s.EventsOf("group.paused")[0].Actor; actor != "ops" {
		t.Errorf("the pause is on record for %q", actor)
	}
}

func TestASignInEndsWithItsToken(t *testing.T) {
	t.Parallel()
	s := openShop(t, allTokens)
	s.post("/sign-in", url.Values{"token": {"wrong"}}).want(t, http.StatusUnauthorized, "not one of this hub's tokens")
	s.post("/sign-in", url.Values{"token": {sendSecret}}).want(t, http.StatusForbidden, "may only send")
	for next, want := range map[string]string{s.get("/groups?state=blocked").field("next"): "/groups?state=blocked", "//localhost": "/", `/a/../\localhost`: "/"} {
		if got := s.post("/sign-in", url.Values{"token": {readSecret}, "next": {next}}).Header.Get("Location"); got != want {
			t.Errorf("signing in for %s leads to %s, want %s", next, got, want)
		}
	}
	reader, operator := s.signIn(readSecret), s.signIn(operateSecret)
	s.get("/v1/flows", "Cookie", operator).want(t, http.StatusUnauthorized)
	if !s.Reload(s.config + otherTokens) {
		t.Fatal("the reload was refused")
	}
	s.get("/", "Cookie", operator).want(t, http.StatusUnauthorized)
	s.get("/", "Cookie", reader).want(t, http.StatusOK)
}

func TestAnOpenConsoleAnswersOnlyItsOwnPages(t *testing.T) {
	t.Parallel()
	s := openShop(t, "")
	s.get("/").want(t, http.StatusOK, "Nothing needs attention", "millrace send orders FILE")
	s.get("/", "Host", "hub.example").want(t, http.StatusForbidden, "only to localhost")
	s.post("/flows/pause?name=orders", nil, "Sec-Fetch-Site", "cross-site").want(t, http.StatusForbidden)
	s.WantNoEvents("flow.paused")
}
