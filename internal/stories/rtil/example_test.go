package rtil

import (
	"net/http"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"

	"millrace/internal/hubtest"
	"millrace/internal/pgtest"
	"millrace/internal/wire"
)

func exampleFile(t *testing.T, name string) string {
	content, err := os.ReadFile("../../../examples/rtil/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestTheExample(t *testing.T) {
	t.Parallel()
	url, tax := pgtest.Database(t), hubtest.NewTaxEngine(t, nil)
	retail, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer retail.Close(t.Context())
	run := func(sql string) {
		if _, err := retail.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
	wantResults := func(want string) {
		t.Helper()
		var got string
		err := retail.QueryRow(t.Context(), `SELECT string_agg(request || ' ' || total, ', ' ORDER BY request) FROM tax_results`).Scan(&got)
		if err != nil || got != want {
			t.Fatalf("the results are %q, want %q: %v", got, want, err)
		}
	}
	run(exampleFile(t, "tables.sql"))
	hub := hubtest.New(t, exampleFile(t, "millrace.yaml"))
	hub.Env = []string{"RETAIL_URL=" + url, "TAX_URL=" + tax.URL}
	hub.Start()
	call := func(key, text string) {
		t.Helper()
		want(t, hub.Do(http.MethodGet, path+calcTax+key, ""), http.StatusOK, text)
	}

	call("", "E|invocationKey not present")
	for range 8 { // more pings than would halt a backend that answers 404
		call("-1", "E|0L10N_ROUTE_INFO_NOT_FOUND@1-1")
	}
	call("1234'--", "E|0L10N_ROUTE_INFO_NOT_FOUND@11234'--")
	call("1234", "S|")
	call("1234", "S|")
	tax.WantPaths("/calculate")

	call("1235", "E|backend retail refused the data…")
	tax.WantDocuments("active", "cancelled")
	wantResults("1234 24.15")
	run(`ALTER TABLE tax_results ALTER total TYPE numeric(15, 2)`)
	call("1235", "S|")
	tax.WantDocuments("active", "cancelled", "active")

	run(`DROP TABLE tax_request_lines`)
	call("-1", "E|backend retail cannot run the statement…") // the ping must not pass
	if inbox := hubtest.List[wire.Entry](hub, "/v1/inbox"); len(inbox) > 0 {
		t.Errorf("the inbox has %+v", inbox)
	}
}
