package api

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"millrace/domain"
	"millrace/handlers/intake"
	"millrace/internal/document"
	"millrace/internal/wire"
)

const maxWait = time.Hour

func (s *Server) send(c *call) error {
	r := c.request
	flow, contentType := r.PathValue("flow"), r.Header.Get("Content-Type")
	if !c.token.flows.Allow(flow) {
		return problem(http.StatusForbidden, "token %s may send only to: %s", c.token.name, strings.Join(c.token.flows, ", "))
	}
	if err := s.service.CheckFlow(flow); err != nil {
		return err
	}
	if !document.Supported(contentType) && !document.HoldsEvents(contentType, r.Header) {
		return problem(http.StatusUnsupportedMediaType, "the hub cannot read Content-Type %q: use application/json, application/x-ndjson, application/xml, text/csv or a CloudEvent", contentType)
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return problem(http.StatusUnsupportedMediaType, "the hub cannot read Content-Encoding %q: send the body uncompressed", encoding)
	}
	body, release, err := s.room.read(c)
	if err != nil {
		return err
	}
	request := intake.Request{ContentType: contentType, Body: body, Header: r.Header, Actor: c.token.name, Taken: release}
	request.Traceparent, request.Tracestate = intake.TraceOf(r.Header)
	defer release()
	sent, err := s.service.Send(r.Context(), flow, request, preferredWait(r.Header))
	c.receipts = sent.Messages
	if refusal, ok := errors.AsType[*wire.Problem](err); ok {
		c.receipts = refusal.Messages
	}
	switch {
	case err != nil:
		return err
	case sent.State == domain.Completed:
		return reply(c, http.StatusOK, jsonType, sent)
	default:
		return reply(c, http.StatusAccepted, jsonType, sent)
	}
}

// preferredWait reads RFC 7240's wait. A preference that cannot be read is ignored, as it says.
func preferredWait(header http.Header) time.Duration {
	for _, line := range header["Prefer"] {
		for preference := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == ',' || r == ';' }) {
			name, value, _ := strings.Cut(preference, "=")
			seconds, err := strconv.ParseFloat(strings.Trim(value, `" `), 64)
			if strings.EqualFold(strings.TrimSpace(name), "wait") && err == nil && seconds > 0 {
				return time.Duration(min(seconds, maxWait.Seconds()) * float64(time.Second))
			}
		}
	}
	return 0
}
