package access

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const tokens = `
tokens:
  shop: {secret: secret-of-send, role: send, flows: [orders]}
  audit: {secret: secret-of-read, role: read}
  ops: {secret: secret-of-operate, role: operate}
`

// routes gives each request the roles, besides operate, that may make it.
var routes = map[string][]string{
	"POST /v1/flows/orders/messages":        {"send"},
	"POST /v1/flows/payroll/messages":       nil,
	"GET /v1/messages":                      {"send", "read"},
	"GET /v1/messages/999":                  {"send", "read"},
	"POST /v1/messages/999/cancel":          {"send"},
	"POST /v1/messages/999/retry":           nil,
	"POST /v1/messages/999/discard":         nil,
	"POST /v1/messages/999/resolve":         nil,
	"GET /v1/inbox":                         {"read"},
	"GET /v1/inbox/causes":                  {"read"},
	"POST /v1/inbox/retry":                  nil,
	"POST /v1/inbox/discard":                nil,
	"GET /v1/flows":                         {"read"},
	"PATCH /v1/flows/orders":                nil,
	"POST /v1/flows/orders/pause":           nil,
	"POST /v1/flows/orders/resume":          nil,
	"GET /v1/groups":                        {"read"},
	"POST /v1/flows/orders/groups/a/skip":   nil,
	"POST /v1/flows/orders/groups/a/pause":  nil,
	"POST /v1/flows/orders/groups/a/resume": nil,
	"POST /v1/flows/orders/groups/a/reset":  nil,
	"GET /v1/backends":                      {"read"},
	"POST /v1/backends/erp/suspend":         nil,
	"POST /v1/backends/erp/resume":          nil,
	"GET /v1/pools":                         {"read"},
	"PATCH /v1/pools/default":               nil,
	"GET /v1/events":                        {"read"},
	"GET /v1/export":                        {"read"},
	"GET /v1/subscriptions":                 {"read"},
	"GET /v1/config":                        {"read"},
	"GET /v1/export":                        {"read"},
	"GET /v1/subscriptions":                 {"read"},
	"GET /no/such/path":                     {"send", "read"},
}

func TestEveryRouteWithEveryRole(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, twoFlows(t)+tokens)
	for route, roles := range routes {
		method, path, _ := strings.Cut(route, " ")
		for _, offered := range []string{"", "Bearer", "Bearer wrong", "Bearer secret-of-operat", "Basic secret-of-operate", "secret-of-operate"} {
			response := hub.Do(method, path, "", "Authorization", offered)
			if wantStatus(t, route+" with "+offered, response, http.StatusUnauthorized); response.Header.Get("WWW-Authenticate") == "" {
				t.Errorf("%s does not say how to sign in", route)
			}
		}
		for _, role := range []string{"send", "read", "operate"} {
			response := hub.Do(method, path, "", "Authorization", "bearer secret-of-"+role)
			switch allowed := role == "operate" || slices.Contains(roles, role); {
			case !allowed:
				wantStatus(t, route+" as "+role, response, http.StatusForbidden)
			case response.Status == http.StatusUnauthorized || response.Status == http.StatusForbidden || response.Status >= 500:
				t.Errorf("%s as %s: %d %s", route, role, response.Status, response.Body)
			}
			if strings.Contains(string(response.Body), "secret-of-") {
				t.Errorf("%s shows a secret: %s", route, response.Body)
			}
		}
	}
	for _, path := range []string{"/healthz", "/readyz"} {
		wantStatus(t, path, hub.Do(http.MethodGet, path, ""), http.StatusOK)
	}
	if strings.Contains(hub.Output(), "secret-of-") {
		t.Error("the hub printed a secret")
	}
}

func TestASenderSeesAndCancelsOnlyItsOwnFlows(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, twoFlows(t)+tokens)
	hub.Token = "secret-of-operate"
	hub.Act("/v1/flows/orders/pause", "")
	hub.Act("/v1/flows/payroll/pause", "")
	const document = `{"id": 1, "group": "a"}`
	foreign := hub.Send("payroll", document)
	hub.Token = "secret-of-send"
	own := hub.Send("orders", document, "Host", "hub.example")
	hubtest.AwaitItem(hub, "/v1/messages", func(m wire.Message) bool { return m.Number == own })
	for query, want := range map[string]int{"": 1, "?id=1": 1, "?group=a": 1, "?state=pending": 1, "?flow=payroll": 0} {
		if listed := hubtest.List[wire.Message](hub, "/v1/messages"+query); len(listed) != want {
			t.Errorf("%q lists %+v", query, listed)
		}
	}
	wantStatus(t, "reading", hub.Do(http.MethodGet, hubtest.MessagePath(foreign, ""), ""), http.StatusNotFound)
	wantStatus(t, "cancelling", hub.Do(http.MethodPost, hubtest.MessagePath(foreign, "/cancel"), ""), http.StatusNotFound)
	hub.Act(hubtest.MessagePath(own, "/cancel"), "")
	if events := hub.AwaitState(own, domain.Cancelled).Events; events[0].Actor != "shop" || events[1].Actor != "shop" {
		t.Errorf("the token's name is not on record: %+v", events)
	}
}

func TestAReloadReplacesTokens(t *testing.T) {
	t.Parallel()
	flows := twoFlows(t)
	hub := hubtest.Start(t, flows)
	for _, c := range []struct {
		tokens string
		want   int
	}{
		{strings.ReplaceAll(tokens, "secret-of", "other"), http.StatusUnauthorized},
		{tokens, http.StatusOK},
		{strings.ReplaceAll(tokens, "secret-of-read", "rotated"), http.StatusUnauthorized},
	} {
		if !hub.Reload(flows + c.tokens) {
			t.Fatal("the reload was refused")
		}
		wantStatus(t, c.tokens, hub.Do(http.MethodGet, "/v1/flows", "", "Authorization", "Bearer secret-of-read"), c.want)
	}
}
