package access

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestWithoutTokensTheHubStaysOnLoopback(t *testing.T) {
	t.Parallel()
	hub := hubtest.New(t, twoFlows(t))
	// A file is no data folder, so even a hub that let the address pass would stop before it listened.
	data := filepath.Join(hub.Folder, "file")
	if err := os.WriteFile(data, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0"} {
		outcome := hubtest.Run(t, hubtest.Command(t, "serve", "--config", hub.ConfigFile, "--data", data, "--listen", address))
		if outcome.ExitCode != 1 || !strings.Contains(outcome.Stderr, "has no tokens") {
			t.Errorf("--listen %s: %+v", address, outcome)
		}
	}
}

func TestAnOpenHubRefusesOtherSitesPages(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t, twoFlows(t))
	routes := describedRoutes(t, hub)
	for _, headers := range [][]string{
		{"Host", "shop.example"},
		{"Host", "localhost.shop.example:8080"},
		{"Host", "127.0.0.1.shop.example"},
		{"Host", "shop.example", "Origin", "http://shop.example", "Sec-Fetch-Site", "same-origin"},
		{"Origin", "https://shop.example"},
		{"Origin", "null"},
		{"Origin", "http://127.0.0.1:1"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "iframe"},
	} {
		for route := range routes {
			method, path, _ := strings.Cut(route, " ")
			wantStatus(t, fmt.Sprint(route, headers), hub.Do(method, path, "", headers...), http.StatusForbidden)
		}
	}
	navigation := []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}
	wantStatus(t, "a form", hub.Do(http.MethodPost, "/v1/flows/orders/pause", "", navigation...), http.StatusForbidden)
	if paused := hubtest.List[wire.Event](hub, "/v1/events?type=flow.paused,group.paused"); len(paused) > 0 {
		t.Errorf("a refused request took effect: %+v", paused)
	}
	for _, headers := range [][]string{
		navigation,
		{"Host", "LOCALHOST:8080"},
		{"Host", "[::1]:8080"},
		{"Origin", hub.URL(), "Sec-Fetch-Site", "same-origin"},
		{"Sec-Fetch-Site", "none"},
	} {
		wantStatus(t, fmt.Sprint(headers), hub.Do(http.MethodGet, "/v1/flows", "", headers...), http.StatusOK)
	}
}
