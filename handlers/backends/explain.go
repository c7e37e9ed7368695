package backends

import (
	"fmt"
	"net/http"
	"strings"
)

// Explain says in plain words what a status other than 2xx means, and what to do about it.
func Explain(status int) (cause, fix string) {
	meaning, fix := meaningOf(status)
	answer := strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
	return fmt.Sprintf("The backend answered %s: %s.", answer, meaning), fix
}

func meaningOf(status int) (meaning, fix string) {
	switch status {
	case http.StatusUnauthorized:
		return "it refused the credentials", "Correct the backend's credentials, then resume it."
	case http.StatusForbidden:
		return "these credentials are not allowed to do this", "Grant the account the right, or check any list of allowed addresses."
	case http.StatusNotFound, http.StatusGone:
		return "the address is wrong, or what it names does not exist", "Check the backend's url and the step's path."
	case http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return "this address does not take this method", "Check the step's method and path, and the backend's url."
	case http.StatusProxyAuthRequired:
		return "a proxy on the way wants credentials", "Put them in HTTP_PROXY or HTTPS_PROXY, or list the host in NO_PROXY."
	case http.StatusRequestTimeout:
		return "the request was too slow to arrive", "Check the network between the hub and the backend."
	case http.StatusConflict:
		return "the request conflicts with what it already holds",
			"Read its reply. If that means the work is already done, class it as ok with on_status or classify."
	case http.StatusRequestEntityTooLarge:
		return "the request is too large for it", "Send less with the step's body, or raise the backend's limit."
	case http.StatusNotAcceptable, http.StatusUnsupportedMediaType:
		return "it does not take this format", "Check the step's body, and the Content-Type and Accept headers."
	case http.StatusTooManyRequests:
		return "it is getting too many calls", "Set rate or max_calls on the backend to stay within its limit."
	case http.StatusServiceUnavailable:
		return "it is overloaded or down for maintenance", "Wait for it to return. If it is overloaded, lower max_calls or rate."
	case http.StatusBadGateway, http.StatusGatewayTimeout:
		return "a gateway got no proper answer from the server behind it", "Check that server, and the gateway's own time-out."
	}
	switch status / 100 {
	case 3:
		return "it points to another address, and redirects are not followed",
			"Put the final address in the backend's url. Often https:// or a last slash is missing."
	case 4:
		return "it refused the data", "Read its reply, correct the message or the step, then retry."
	case 5:
		return "it failed while handling the request", "Look in the backend's log, and retry once the fault is mended."
	default:
		return "that does not count as a success for this call", "Read its reply, and check on_status, classify and ok_if."
	}
}
