package console_test

import (
	"fmt"
	"net/http"
	"testing"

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

// BenchmarkPages times pages beside a million inbox entries, and a million messages parked in 100,000 groups.
func BenchmarkPages(b *testing.B) {
	const million, perRequest, groups = 1_000_000, 50_000, 100_000
	h := hubtest.Start(b, fmt.Sprintf(crowdedConfig, hubtest.NewBackend(b, nil).URL))
	lines := make([]string, perRequest)
	var failed, parked wire.Receipt
	for from := 0; from < million; from += perRequest {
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
	for _, path := range []string{
		"/", "/inbox", "/inbox/entries", "/inbox/entries?kind=expression", "/inbox/entries?kind=conflict", "/inbox/retry?kind=expression",
		"/messages", "/messages?state=pending", "/messages?state=failed", "/messages?state=completed", "/messages?state=failed&flow=waiting",
		"/messages?state=pending&flow=failing", messagePage(failed.Number), messagePage(parked.Number), "/search?q=77", "/search?q=c77",
		"/groups", "/groups?state=blocked", "/groups?state=waiting", "/group?flow=waiting&name=c77", "/backends", "/pools", "/nodes",
		"/audit", "/audit?show=all", "/audit?show=all&type=pool.resized", "/audit?type=pool.resized",
		fmt.Sprint("/audit/past?at=", parked.Number), fmt.Sprint("/audit/past?view=groups&at=", parked.Number), fmt.Sprint("/audit/past?view=backends&at=", parked.Number),
	} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				if page, err := h.Try(http.MethodGet, path, ""); err != nil || page.Status != http.StatusOK {
					b.Fatalf("%d %v: %s", page.Status, err, page.Body)
				}
			}
		})
	}
}
