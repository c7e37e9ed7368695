package formats

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func replyXML(body string) hubtest.Answer {
	return func(w http.ResponseWriter, _ *http.Request, _ hubtest.Call) {
		w.Header().Set(contentType, "text/xml; charset=iso-8859-1")
		fmt.Fprint(w, body)
	}
}

func TestXMLGoesBothWays(t *testing.T) {
	t.Parallel()
	tax := hubtest.NewBackend(t, replyXML("<t:Taxes xmlns:t='urn:t'><t:Tax name='Servi\xe7o &amp; co'>0.50</t:Tax></t:Taxes>"))
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, fmt.Sprintf(`
backends: {tax: {url: %s}, erp: {url: %s}}
flows:
  orders:
    arrays: [Tax]
    steps:
      - {name: tax, backend: tax, ok_if: '.Taxes.Tax | length == 1'}
      - name: erp
        backend: erp
        headers: {Content-Type: '"text/xml; charset=utf-8"'}
        template: <Order note="\(.note)"><?each $steps.tax.Taxes.Tax[]?><Tax of="\(."@name")">\(."#text")</Tax><?end?></Order>
`, tax.URL, erp.URL))

	hub.Send("orders", `{"note": "\"/><Paid>\\(1)\n"}`)
	wantBodies(t, erp, `<Order note="&#34;/&gt;&lt;Paid&gt;\(1)&#xA;"><Tax of="Serviço &amp; co">0.50</Tax></Order>`)
	if got := erp.Calls()[0].Header.Values(contentType); len(got) != 1 || got[0] != "text/xml; charset=utf-8" {
		t.Errorf("the content type is %q", got)
	}
	entry := hub.AwaitEntry(hub.Send("orders", `{"note": "a\u000b"}`), domain.KindExpression)
	hubtest.WantText(t, entry.Cause, "template", "U+000B")
	erp.WantPaths("/")
}

func TestCheckNamesTheLineOfEachMistake(t *testing.T) {
	t.Parallel()
	hub := &hubtest.Hub{Folder: t.TempDir()}
	err := os.WriteFile(filepath.Join(hub.Folder, "hub.yaml"), []byte(`backends: {a: {url: "http://127.0.0.1"}, slow: {url: "http://127.0.0.1", timeout: 1m}}
flows:
  orders:
    deadline: 30s
    csv: {delimiter: tab}
    steps:
      - name: one
        backend: {choose: .to, among: [a, slow, slwo]}
        template: |
          <a>
            <b>\(.x)</c>
          </a>
      - name: two
        backend: {choose: $steps.three, among: [a]}
        body: .
        template: <a>\($steps.two)</a>
signatures: {order: {secret: "not base64"}}
`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	hubtest.WantText(t, run(t, hub, 1, "check", "--config", "hub.yaml"),
		`hub.yaml:4: flows.orders.deadline: 30s is not longer than the timeout of backend "slow"`,
		"hub.yaml:5: flows.orders.csv.delimiter",
		`hub.yaml:8: flows.orders.steps[0].backend.among[2]: there is no backend named "slwo"`,
		"hub.yaml:11: flows.orders.steps[0].template: line 2 of the template: <b> of line 2 is still open",
		"hub.yaml:14: flows.orders.steps[1].backend.choose: reads $steps.three",
		"hub.yaml:16: flows.orders.steps[1].template: reads $steps.two", "does not go with body",
		"hub.yaml:17: signatures.order: names no flow", "is not a Standard Webhooks secret")
}

func TestConfirmationsExample(t *testing.T) {
	t.Parallel()
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(hubtest.Root(), "examples", "confirmations", name))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	wholesale, retail := hubtest.NewBackend(t, replyXML("OK")), hubtest.NewBackend(t, replyXML(`<Receipt status="refused"/>`))
	hub := hubtest.New(t, read("millrace.yaml"))
	hub.Env = []string{"WHOLESALE_URL=" + wholesale.URL, "RETAIL_URL=" + retail.URL}
	hub.Start()
	send := func(order string) domain.Number {
		return wantStatuses(t, hub.Post("confirmations", order, contentType, "application/xml"), wire.Accepted)[0].Number
	}

	hub.AwaitState(send(read("wholesale.xml")), domain.Completed)
	call := wholesale.WantPaths("/confirmations")[0]
	want := `<?xml version="1.0" encoding="UTF-8"?><c:Confirmation xmlns:c="urn:example:confirmation:1" reference="` + call.Key() + `">
  <c:Order>00417</c:Order>
  <c:Customer id="C-12">Brandão &amp; Filhos</c:Customer>
  <c:Item sku="TEA-250">
    <c:Quantity>3</c:Quantity>
    <c:Amount>59.70</c:Amount>
  </c:Item>
  <c:Item sku="CUP-01">
    <c:Quantity>12</c:Quantity>
    <c:Amount>1.20</c:Amount>
  </c:Item>
  <c:Note>Pallets &lt; 1.2 m</c:Note>
</c:Confirmation>`
	if call.Body != want || call.Header.Get(contentType) != "application/xml; charset=utf-8" {
		t.Errorf("wholesale got %v\n%s", call.Header, call.Body)
	}

	hub.AwaitEntry(send(read("retail.xml")), domain.KindRejected)
	calls := retail.WantPaths("/confirmations", "/withdrawals")
	hubtest.WantText(t, calls[1].Body, "<c:Withdrawal", calls[0].Key())

	export := strings.NewReplacer("Wholesale", "Export", "00417", "00419").Replace(read("wholesale.xml"))
	hubtest.WantText(t, hub.AwaitEntry(send(export), domain.KindExpression).Cause, `"export", which is not among wholesale, retail`)

	hub.WriteFile("order.xml", read("retail.xml"))
	hubtest.WantText(t, run(t, hub, 0, "try", "confirmations", "order.xml", "--config", hub.ConfigFile),
		"Step confirm, at backend retail", "<c:Amount>19.90</c:Amount>", "To undo step confirm, at backend retail")
}
