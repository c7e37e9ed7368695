package taxengine

import (
	"fmt"
	"net/http"
)

// problem is an error that the caller sees, as RFC 9457 lays it out.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Field  string `json:"field,omitempty"`
}

func (p *problem) Error() string { return p.Detail }

func newProblem(status int, format string, args ...any) *problem {
	return &problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// refuse is the 422 for a field that is wrong, or that asks for something not modelled.
func refuse(field, format string, args ...any) *problem {
	p := newProblem(http.StatusUnprocessableEntity, "%s %s", field, fmt.Sprintf(format, args...))
	p.Field = field
	return p
}
