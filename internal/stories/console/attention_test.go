package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestTheOverviewTellsOfAnOutdatedNodeAndALostOne(t *testing.T) {
	t.Parallel()
	s := openShop(t, "")
	if strings.Contains(s.get("/").want(t, http.StatusOK, "Nothing needs attention").Source, "that answered") {
		t.Error("a lone node speaks of others")
	}
	other := &shop{t: t, Hub: s.Beside(s.config)}
	other.Start()
	hubtest.AwaitBalance(s.Hub, other.Hub)
	for _, node := range []*shop{s, other} {
		for _, path := range []string{"/", "/pools"} {
			node.get(path).want(t, http.StatusOK, fmt.Sprintf("(%s), one of 2", node.Listed().Address))
		}
	}

	if !other.Reload(s.config + "  more: {steps: [{name: post, backend: erp}]}\n") {
		t.Fatal("the reload was refused")
	}
	other.await("/", fmt.Sprintf("(%s) is outdated", s.Listed().Address)).want(t, http.StatusOK, "Give it the same configuration")
	other.Kill()
	s.await("/", "A node was lost")
}

func TestTheOverviewTellsOfNoticesThatAreRefused(t *testing.T) {
	t.Parallel()
	s, _ := openWith(t, ` {orders: {steps: [{name: book, backend: bank, path: /refused}]}}
notify: {night: {backend: bank, path: /refused, max_errors: 1}}`)
	s.AwaitEntry(s.Send("orders", "{}"), domain.KindRejected)
	s.await("/", "1 notice to night cannot be delivered")
}
