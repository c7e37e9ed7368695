package api

import (
	"net/http"
	"reflect"
	"slices"
	"strings"

	"millrace/internal/export"
)

// endpoint is a handler with what the API's description says of it. Its
// types are those of the function that it was made from.
type endpoint struct {
	handle       func(*call) error
	body, answer reflect.Type // nil for none in JSON
	parameters   []string     // keys of parameterDocs
	takes, gives []string     // other content types
}

// looking makes an endpoint of a function that gives the body of a 200.
func looking[T any](answer func(*call) (T, error), parameters ...[]string) endpoint {
	return endpoint{handle: answering(answer), answer: reflect.TypeFor[T](), parameters: slices.Concat(parameters...)}
}

// withBody says which body the handler reads.
func withBody[T any](e endpoint) endpoint {
	e.body = reflect.TypeFor[T]()
	return e
}

// successes are the statuses that are not problems.
func (e endpoint) successes() map[int]string {
	if e.takes == nil {
		return map[int]string{http.StatusOK: "Done."}
	}
	return map[int]string{
		http.StatusOK:       "The message that the caller waited for is completed.",
		http.StatusAccepted: "Committed. There is a receipt for each message, in input order.",
	}
}

func exportTypes() (types []string) {
	for _, format := range export.Formats() {
		name, _, _ := strings.Cut(export.Encoder{Format: format}.ContentType(), ";")
		types = append(types, name)
	}
	return types
}
