package access

import (
	"net/http"
	"net/url"

	"millrace/internal/config"
)

// guardOpenHub keeps web pages from reaching a hub without tokens through the
// user's browser, be it across sites or by pointing their own name at loopback.
func guardOpenHub(r *http.Request) error {
	if !config.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
		return refuse(http.StatusForbidden, "a hub without tokens answers only to localhost and loopback addresses: use one of those, or configure tokens")
	}
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	followedLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
	foreignSite := (site == "cross-site" || site == "same-site") && !followedLink
	if foreignSite || (origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host) {
		return refuse(http.StatusForbidden, "a hub without tokens refuses requests from other sites' pages: configure tokens, and call it from a server")
	}
	return nil
}
