// Package domain holds Millrace's events and the rules for order, retry,
// suspension and compensation.
//
// It is pure: no I/O, clock or goroutine. State changes only through
// [State.Apply], from committed events in log order. The Decide methods read
// the state and return the events that should follow; they change nothing.
package domain
