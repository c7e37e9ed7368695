package sources

import (
	"cmp"
	"net/http"

	"millrace/handlers/intake"
)

func headerOf(metadata map[string]string) http.Header {
	header := make(http.Header, len(metadata))
	for name, value := range metadata {
		header.Add(name, value)
	}
	return header
}

// setHeader lets the headers of a row or of a broker's record say what they would in an HTTP request.
func (r *Record) setHeader(header http.Header) {
	r.Header, r.ContentType = header, cmp.Or(r.ContentType, header.Get("Content-Type"))
	r.Traceparent, r.Tracestate = intake.TraceOf(header)
	if key := header.Get(intake.KeyHeader); key != "" { // its publisher may have sent it twice
		r.Key = "key:" + key
	}
}
