package console_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"millrace/handlers/console"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const crowdedConfig = `
backends:
  erp: {url: %q}
flows:
  failing: {id: .nr, capacity: 2000000, steps: [{name: post, backend: erp, when: '.missing + 1 > 0'}]}
  waiting: {id: .nr, capacity: 2000000, group: .customer, order: {by: .place, mode: sequence, gap_timeout: 24h}, steps: [{name: post, backend: erp}]}
`

var crowd = flag.Int("entries", 1_000_000, "how many inbox entries BenchmarkPages makes; a multiple of 20")

// BenchmarkPages times every page beside a million inbox entries, and as many messages parked in groups of ten.
func BenchmarkPages(b *testing.B) {
	perRequest, groups := *crowd/20, *crowd/10
	h := hubtest.Start(b, fmt.Sprintf(crowdedConfig, hubtest.NewBackend(b, nil).URL))
	lines := make([]string, perRequest)
	var failed, parked wire.Receipt
	for from := 0; from < *crowd; from += perRequest {
		for i := range lines {
			nr := from + i
			lines[i] = fmt.Sprintf(`{"nr":%d,"customer":"c%d","place":%d}`, nr, nr%groups, 2+nr/groups)
		}
		failed, parked = h.SendAll("failing", lines...)[0], h.SendAll("waiting", lines...)[0]
		hubtest.AwaitItem(h, "/v1/flows", func(f wire.Flow) bool { return f.Failed == int64(from+perRequest) })
	}
	rare := h.Post("failing", `{"nr": 0}`)
	hubtest.Decode[wire.Problem](b, rare, http.StatusConflict)
	hubtest.AwaitItem(h, "/v1/flows", func(f wire.Flow) bool { return f.Conflicts == 1 })
	message, group := messagePage(failed.Number), "?flow=waiting&name=c77"
	paths := []string{
		"/", "/inbox", "/inbox/entries", "/inbox/entries?kind=expression", "/inbox/entries?kind=conflict", "/inbox/retry?kind=expression",
		"/messages", "/messages?state=pending", "/messages?state=failed", "/messages?state=completed", "/messages?state=failed&flow=waiting",
		"/messages?state=pending&flow=failing", message, messagePage(parked.Number), "/search?q=77", "/search?q=c77",
		"/groups", "/groups?state=blocked", "/groups?state=waiting", "/group" + group, "/backends", "/pools", "/nodes",
		"/audit", "/audit?show=all", "/audit?show=all&type=pool.resized", "/audit?type=pool.resized",
		fmt.Sprint("/audit/past?at=", parked.Number), fmt.Sprint("/audit/past?view=groups&at=", parked.Number), fmt.Sprint("/audit/past?view=backends&at=", parked.Number),
		fmt.Sprint("/inbox/entries?cursor=", failed.Number), fmt.Sprint("/messages?cursor=", failed.Number/2), fmt.Sprint("/audit/past?at=", failed.Number/2),
		"/audit/past?at=" + time.Now().UTC().Format("2006-01-02T15:04:05"), "/audit?show=all&flow=failing", "/audit?show=all&actor=nobody",
		"/search?q=" + h.Message(failed.Number).TraceID, "/inbox?flow=failing", "/groups?flow=failing", "/inbox/discard?kind=expression",
		message + "/edit", message + "/retry", message + "/resolve", message + "/discard", message + "/cancel", message + "/erase",
		"/group/skip" + group, "/group/reset" + group, "/group/pause" + group,
		"/flows/pause?name=waiting", "/backends/suspend?name=erp", "/sources/suspend?name=any", "/console/console.css",
	}
	wantEveryPage(b, paths)
	for _, path := range paths {
		b.Run(path, func(b *testing.B) {
			var slowest time.Duration
			for b.Loop() {
				began := time.Now()
				if page, err := h.Try(http.MethodGet, path, ""); err != nil || page.Status != http.StatusOK {
					b.Fatalf("%d %v: %s", page.Status, err, page.Body)
				}
				slowest = max(slowest, time.Since(began))
			}
			b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
		})
	}
}

func wantEveryPage(b *testing.B, paths []string) {
	mux, missing := http.NewServeMux(), map[string]bool{}
	for _, route := range console.New(nil, nil, console.Options{}).Routes() {
		if strings.HasPrefix(route.Pattern, http.MethodGet) {
			mux.Handle(route.Pattern, http.NotFoundHandler())
			missing[route.Pattern] = true
		}
	}
	for _, path := range paths {
		_, pattern := mux.Handler(httptest.NewRequestWithContext(b.Context(), http.MethodGet, path, nil))
		delete(missing, pattern)
	}
	for pattern := range missing {
		b.Errorf("%s is not timed", pattern)
	}
}
