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

// forSenders are the routes that a send token may use.
var forSenders = []string{
	"POST /v1/flows/{flow}/messages", "GET /v1/messages", "GET /v1/messages/{number}", "POST /v1/messages/{number}/cancel", "GET /openapi.json",
}

// describedRoutes gives a request for each route of the API's description, with the roles besides
// operate that may make it. The roles follow from the rules, and the description must agree.
func describedRoutes(t *testing.T, hub *hubtest.Hub) map[string][]string {
	type operation struct{ Security []struct{ Token []string } }
	response := hub.Do(http.MethodGet, "/openapi.json", "", "Authorization", "Bearer secret-of-read")
	filled := strings.NewReplacer("{flow}", "orders", "{group}", "a", "{number}", "999", "{name}", "erp")
	routes := map[string][]string{"GET /no/such/path": {"send", "read"}}
	for path, operations := range hubtest.Decode[struct {
		Paths map[string]map[string]operation
	}](t, response, http.StatusOK).Paths {
		for method, operation := range operations {
			route := strings.ToUpper(method) + " " + path
			if route == "GET /healthz" || route == "GET /readyz" {
				continue
			}
			var roles, described []string
			if slices.Contains(forSenders, route) {
				roles = append(roles, "send")
			}
			if method == "get" {
				roles = append(roles, "read")
			}
			for _, alternative := range operation.Security {
				described = append(described, alternative.Token...)
			}
			if !slices.Equal(described, slices.Concat(roles, []string{"operate"})) {
				t.Errorf("%s is said to be for %v, want operate and %v", route, described, roles)
			}
			routes[filled.Replace(route)] = roles
		}
	}
	for _, route := range forSenders {
		if routes[filled.Replace(route)] == nil {
			t.Errorf("%s is not described", route)
		}
	}
	return routes
}

func TestEveryRouteWithEveryRole(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, twoFlows(t)+tokens)
	routes := describedRoutes(t, hub)
	routes["POST /v1/flows/payroll/messages"] = nil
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
