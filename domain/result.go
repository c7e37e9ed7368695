package domain

import (
	"time"
)

// Result is what a worker saw of a call.
type Result struct {
	Class       Class
	Sent        bool // request bytes may have reached the backend
	Status      int  // zero without a whole reply
	ContentType string
	Body        []byte // the reply, or the error of an expression
	RetryAfter  time.Duration
	Cause, Fix  string
	Started     Time
	Took        time.Duration

	Batch int // how many messages shared the call, if it was a batch

	Split       *int   // instead of a call: how many chunks a for_each step has
	Chosen      string // instead of a call: the backend that the step is to call
	Skipped     bool   // the step's condition was false
	Expression  bool   // an expression failed
	Unaccepted  bool   // the backend said yes, but its reply did not pass
	Overridden  bool   // on_status or classify chose the class
	Interrupted bool   // the hub cut the call short, for a deadline or to stop
	Resent      bool   // the reply is to a second copy, sent after the connection broke under the first
}

// Unknown reports whether the call may have taken effect without saying so.
func (r *Result) Unknown() bool {
	switch r.Status {
	case 0:
		return r.Sent
	case statusInternalServerError, statusBadGateway, statusGatewayTimeout:
		return true
	default:
		return r.Resent
	}
}

// DefaultClass classes a status when the configuration does not.
func DefaultClass(status int, afterUnknown bool) Class {
	switch status {
	case statusUnauthorized:
		return ClassHalt
	case statusTooManyRequests, statusBadGateway, statusServiceUnavailable, statusGatewayTimeout:
		return ClassSuspend
	case statusForbidden, statusRequestTimeout:
		return ClassRetry
	case statusConflict:
		if afterUnknown { // the first call may still be running
			return ClassRetry
		}
	}
	switch status / 100 {
	case 2:
		return ClassOK
	case 3:
		return ClassSuspend
	case 4:
		return ClassFail
	default:
		return ClassRetry
	}
}
