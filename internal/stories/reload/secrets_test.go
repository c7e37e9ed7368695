package reload_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestNoSecretIsRecordedOrShown(t *testing.T) {
	t.Parallel()
	const secret = "s3cr3t" // every secret below has it
	// It echoes all that it was sent, with the status that the path ends in.
	echo := hubtest.NewBackend(t, func(w http.ResponseWriter, r *http.Request, call hubtest.Call) {
		if call.Path == "/token" {
			hubtest.Reply(w, http.StatusOK, `{"access_token":"access-s3cr3t-0001","token_type":"bearer"}`)
			return
		}
		_, password, _ := r.BasicAuth()
		status := map[string]int{"200": 200, "401": 401, "422": 422, "503": 503}[call.Path[len(call.Path)-3:]]
		hubtest.Reply(w, status, fmt.Sprintf("%q", fmt.Sprint(r.URL, call.Header, password, call.Body)))
	})
	away, _ := hubtest.Away(t, echo)
	withUser := func(url string) string { return strings.Replace(url, "//", "//hub:url-s3cr3t-0002@", 1) }
	backends := map[string]string{
		"header": fmt.Sprintf(`url: %q, headers: {Authorization: "Bearer ${ERP_TOKEN}", X-Api-Key: literal-s3cr3t-0003}`, echo.URL),
		"basic":  fmt.Sprintf(`url: %q, basic: {username: hub, password: "${file:password}"}`, echo.URL),
		"url":    fmt.Sprintf(`url: "%s/${HOOK_SECRET}?api_key=query-s3cr3t-0004"`, withUser(echo.URL)),
		"oauth2": fmt.Sprintf(`url: %q, oauth2: {token_url: "%[1]s/token", client_id: hub, client_secret: client-s3cr3t-0005}`, echo.URL),
		"away":   fmt.Sprintf(`url: "%s/${HOOK_SECRET}?api_key=query-s3cr3t-0004"`, withUser(away)),
	}
	config, flows := "tokens: {ops: {secret: operator-s3cr3t-0006, role: operate}}\nbackends:\n", "flows:\n"
	for name, keys := range backends {
		config += fmt.Sprintf("  %s: {%s, suspend: {after: 1, wait: 1h}}\n", name, keys)
		flows += fmt.Sprintf(`  %s: {steps: [{name: call, backend: %[1]s, path: '/\(.status)', compensate: {path: /422}}]}`+"\n", name)
	}
	hub := hubtest.New(t, config+flows)
	hub.Token, hub.Env = "operator-s3cr3t-0006", []string{"ERP_TOKEN=bearer-s3cr3t-0007", "HOOK_SECRET=path-s3cr3t-0008"}
	hub.WriteFile("password", "file-s3cr3t-0009\n")
	hub.Start()

	var shown strings.Builder
	look := func(path string) { shown.Write(hub.Do(http.MethodGet, path, "").Body) }
	for name := range backends {
		if name != "away" {
			completed, refused := hub.Send(name, `{"status":200}`), hub.Send(name, `{"status":422}`)
			hub.AwaitState(completed, domain.Completed)
			hub.Act(hubtest.MessagePath(completed, "/cancel"), "")
			hub.AwaitEntry(completed, domain.KindCleanup)
			hub.AwaitEntry(refused, domain.KindRejected)
			look(hubtest.MessagePath(completed, ""))
			look(hubtest.MessagePath(refused, ""))
		}
		stopped := hub.Send(name, `{"status":401}`)
		hub.AwaitReason(stopped, domain.WaitBackend)
		look(hubtest.MessagePath(stopped, ""))
	}
	for _, path := range []string{"config", "inbox", "inbox/causes", "backends", "events?limit=1000"} {
		look("/v1/" + path)
	}
	for _, mistake := range [][2]string{{"http://hub:", "htp://hub:"}, {"literal-s3cr3t-0003", `"literal-s3cr3t\n"`}, {"client-s3cr3t-0005", "[client-s3cr3t-0005"}} {
		if hub.Reload(strings.ReplaceAll(config, mistake[0], mistake[1]) + flows) {
			t.Errorf("the hub took %q", mistake[1])
		}
	}
	hub.Stop()

	for place, text := range map[string]string{"the API": shown.String(), "the output": hub.Output(), "the database": dump(t, hub.Database)} {
		for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte("hub:file-s3cr3t-0009")), base64.StdEncoding.EncodeToString([]byte("hub:url-s3cr3t-0002"))} {
			if at := strings.Index(text, form); at >= 0 {
				t.Errorf("%s has a secret: %q", place, text[max(at-150, 0):min(at+50, len(text))])
			}
		}
		if place != "the output" {
			hubtest.WantText(t, text, "X-Api-Key:[[hidden]]")
		}
	}
}

// dump reads every value of every table.
func dump(t *testing.T, database string) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	connection, err := pgx.Connect(t.Context(), database)
	must(err)
	defer connection.Close(t.Context())
	rows, _ := connection.Query(t.Context(), "SELECT tablename FROM pg_tables WHERE schemaname = 'millrace'")
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(err)
	_, err = connection.Exec(t.Context(), "SET bytea_output = 'escape'")
	must(err)
	var text strings.Builder
	for _, table := range tables {
		_, err := connection.PgConn().CopyTo(t.Context(), &text, "COPY (TABLE "+pgx.Identifier{"millrace", table}.Sanitize()+") TO STDOUT")
		must(err)
	}
	return text.String()
}
