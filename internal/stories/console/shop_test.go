package console_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

const shopConfig = `
backends:
  tax: {url: %q}
  erp: {url: %q}
flows:
  orders:
    id: .ref
    group: .customer
    order: {by: .nr, mode: sequence, gap_timeout: 50ms}
    steps:
      - {name: tax, backend: tax, path: /calculate, compensate: {path: /cancel}}
      - {name: invoice, backend: erp, path: /invoices}
`

// shop is a hub whose ERP refuses an unknown product, quoting the order, and can lock the hub out.
type shop struct {
	*hubtest.Hub
	t         *testing.T
	config    string // without what the test added
	erp       *hubtest.Backend
	lockedOut atomic.Bool
	stocked   atomic.Bool // it knows every product now
}

func openShop(t *testing.T, moreConfig string) *shop {
	t.Helper()
	s := &shop{t: t}
	s.erp = hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		switch {
		case s.lockedOut.Load():
			hubtest.Reply(w, http.StatusUnauthorized, `{}`)
		case strings.Contains(call.Body, "unknown") && !s.stocked.Load():
			hubtest.Reply(w, http.StatusUnprocessableEntity, `{"error": "no such product", "order": `+call.Body+`}`)
		default:
			hubtest.Reply(w, http.StatusCreated, `{}`)
		}
	})
	s.config = fmt.Sprintf(shopConfig, hubtest.NewBackend(t, nil).URL, s.erp.URL)
	s.Hub = hubtest.New(t, s.config+moreConfig)
	s.Args = []string{"--trace-url", "http://localhost:16686/trace/{trace_id}"}
	s.Start()
	return s
}

// amount has more digits than a float holds, and a zero at its end.
const amount = "12345678901234567890.10"

func (s *shop) order(customer string, nr int, product string) domain.Number {
	s.t.Helper()
	return s.Send("orders", fmt.Sprintf(`{"ref":"%s-%d","customer":%[1]q,"nr":%[2]d,"product":%q,"amount":%s}`, customer, nr, product, amount))
}

func (s *shop) failedOrder(customer string) domain.Number {
	s.t.Helper()
	number := s.order(customer, 1, "unknown")
	s.AwaitEntry(number, domain.KindRejected)
	return number
}

// answer is a page, or the redirect that leads to one.
type answer struct {
	Status  int
	Header  http.Header
	Cookies []*http.Cookie
	Source  string
}

func (a answer) want(t *testing.T, status int, parts ...string) answer {
	t.Helper()
	if a.Status != status {
		t.Fatalf("the status is %d, want %d: %s", a.Status, status, a.Source)
	}
	hubtest.WantText(t, html.UnescapeString(a.Source), parts...)
	return a
}

// field reads the value of a form's hidden field.
func (a answer) field(name string) string {
	_, rest, _ := strings.Cut(a.Source, `name="`+name+`" value="`)
	value, _, _ := strings.Cut(rest, `"`)
	return html.UnescapeString(value)
}

// request is what a browser without script would send. Headers are names and values in turn.
func (s *shop) request(method, path string, form url.Values, headers ...string) answer {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL()+path, strings.NewReader(form.Encode()))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	source, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return answer{response.StatusCode, response.Header, response.Cookies(), string(source)}
}

func (s *shop) get(path string, headers ...string) answer {
	s.t.Helper()
	return s.request(http.MethodGet, path, nil, headers...)
}

func (s *shop) post(path string, form url.Values, headers ...string) answer {
	s.t.Helper()
	return s.request(http.MethodPost, path, form, headers...)
}

// await returns a page once it says something.
func (s *shop) await(path, text string) (page answer) {
	s.t.Helper()
	hubtest.Eventually(s.t, path+" says "+text, func() bool {
		page = s.get(path).want(s.t, http.StatusOK)
		return strings.Contains(html.UnescapeString(page.Source), text)
	})
	return page
}

func messagePage(number domain.Number) string { return fmt.Sprint("/messages/", number) }
